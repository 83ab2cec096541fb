"""Charts of how user groups are served."""

from collections.abc import Iterator
from typing import Any

import altair as alt
from markupsafe import Markup

from recaudit.gate.phrases import group_name
from recaudit.render.html import wording
from recaudit.render.html.charts.drawing import (
    BLUE,
    DASHED,
    GREY,
    INK,
    LEAST_SPAN,
    MUTED,
    ROW,
    VERMILION,
    WIDTH,
    chart_of,
    fitted,
    fitted_apart,
    line_position,
    scale_over,
    svg,
)
from recaudit.render.html.summary import Grouping, groupings_of, natural_place
from recaudit.report.changes import Cause, Change
from recaudit.report.rows import Group, MetricRow
from recaudit.report.schema import Report

MOST_CHANGES = 16

NEW_LINE = "\n"


def metric_by_group(report: Report, metric: str, worst: Group | None) -> Markup:
    lines = [_value_line(report.metric(metric), worst)]
    lines += _searched_lines(report, metric, worst)
    for grouping in groupings_of(report, metric):
        lines += [{"heading": _heading(grouping)}, *(_value_line(row, worst) for row in grouping.rows)]
    return _dot_plot(
        lines,
        f"{wording.metric_name(metric)} by group. The table of groups has the figures.",
        report.metric(metric),
    )


def _searched_lines(report: Report, metric: str, worst: Group | None) -> list[dict[str, Any]]:
    """A cell that the search found has no row, but its check or its finding has its value."""
    if not worst or any(entry.group == worst for entry in report.groups):
        return []
    checks = (check for rule in report.rules if rule.metric == metric for check in rule.checks)
    known: list[tuple[Any, Any]] = [
        (each.after, each.users) for each in checks if each.group == worst and each.after is not None
    ]
    known += [
        (each.evidence.get("value"), each.evidence.get("n"))
        for each in report.findings
        if (each.metric, each.group) == (metric, worst)
    ]
    if not known or known[0][0] is None:
        return []
    row = MetricRow(name=metric, subject="users", group=worst, value=known[0][0], n=known[0][1] or 0)
    return [{"heading": "Found by the search"}, _value_line(row, worst) | {"label": group_name(worst)}]


def side_by_side(rows: list[MetricRow], marked: Group | None = None) -> Markup:
    """One metric for each segment or arm."""
    lines = [_value_line(row, marked) for row in rows]
    in_words = " ".join(f"{wording.short(line['label'], 40)}: {line['figure']}." for line in lines)
    return _dot_plot(lines, f"{wording.metric_name(rows[0].name)}. {in_words}", rows[0])


def change_by_group(changes: list[Change]) -> Markup:
    """One metric before and after, for everyone and for the groups that moved most."""
    moved_most = sorted(changes, key=lambda change: (bool(change.group), -abs(change.change or 0)))
    by_keys: dict[tuple[str, ...], list[Change]] = {}
    for change in changes:
        if change in moved_most[:MOST_CHANGES]:
            by_keys.setdefault(tuple(change.group), []).append(change)
    lines: list[dict[str, Any]] = []
    for keys, rows in by_keys.items():
        lines += [{"heading": fitted(wording.grouping_name(keys), WIDTH - 30)}] if keys else []
        lines += map(_change_line, sorted(rows, key=lambda row: natural_place(row.group)))
    return _dot_plot(lines, f"{wording.metric_name(changes[0].name)} before and after, by group.", changes[0])


def _heading(grouping: Grouping) -> str:
    name, shown = wording.grouping_name(grouping.keys), len(grouping.rows)
    if shown == grouping.measured:
        return fitted(name, WIDTH - 30)
    return f"{fitted(name, 190)}: worst {shown - 1} and best of {grouping.measured:,}"


def _line(row: MetricRow | Change, marked: bool) -> dict[str, Any]:
    size = f"{row.n:,}"
    return {
        "label": wording.group_label(row.group),
        "size": size,
        "colour": VERMILION if marked else BLUE if row.group else INK,
        "shape": "diamond" if marked else "circle",
    }


def _value_line(row: MetricRow, worst: Group | None) -> dict[str, Any]:
    low, high = row.interval or (None, None)
    figure = wording.number(row.value, row.name)
    return _line(row, row.group == worst) | {"figure": figure, "value": row.value, "low": low, "high": high}


def _change_line(row: Change) -> dict[str, Any]:
    ends = {"before": row.before, "low": row.before, "value": row.after, "high": row.after}
    return _line(row, False) | ends | {"figure": wording.change(row.change, row.name)}


def _dot_plot(lines: list[dict[str, Any]], description: str, kind: MetricRow | Change) -> Markup:
    """Each line is a heading, or a group: its name and size, a dot on a stroke, and a figure."""
    left, right = 140, 56
    lines = [line | {"line": number} for number, line in enumerate(_labelled(lines, left))]
    y = line_position(len(lines))
    headings = chart_of([line for line in lines if "heading" in line]).encode(y=y)
    rows = chart_of([line for line in lines if "value" in line]).encode(y=y)
    ends = [line.get(end) for line in lines for end in ("low", "value", "high")]
    scale = scale_over(
        [0, *ends], LEAST_SPAN / (100 if kind.name in wording.SMALL_SHARES else 1), padding=10, nice=False
    )
    units = "~%" if wording.is_share(kind.name) else "~f"
    x = alt.X("value:Q", title=None, axis=alt.Axis(format=units, tickCount=3, labelFlush=False), scale=scale)
    colour = alt.Color("colour:N", scale=None)
    sizes: dict[str, Any] = {"align": "right", "color": MUTED}
    layers = [
        chart_of([{"value": 0}]).mark_rule(color=GREY).encode(x=x),
        rows.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q", color=colour),
        rows.mark_point(stroke=MUTED, fill="white", opacity=1, size=60, strokeWidth=1.5).encode(x="before:Q"),
        rows.mark_point(filled=True, opacity=1, size=70).encode(
            x=x, color=colour, shape=alt.Shape("shape:N", scale=None)
        ),
        headings.mark_text(align="left", fontWeight="bold", dy=3).encode(
            x=alt.value(-left), text="heading:N"
        ),
        chart_of([line for line in lines if "label" in line])
        .mark_text(align="left")
        .encode(x=alt.value(-left), y=y, text="label:N"),
        rows.mark_text(**sizes).encode(x=alt.value(-10), text="size:N"),
        chart_of([{}]).mark_text(text=kind.subject, **sizes).encode(x=alt.value(-10), y=alt.value(-6)),
        rows.mark_text(align="right").encode(x=alt.value(WIDTH - left - 1), text="figure:N"),
    ]
    return svg(layers, description, height=ROW * len(lines), left=left, right=right, top=14, bottom=24)


def _labelled(lines: list[dict[str, Any]], left: int) -> Iterator[dict[str, Any]]:
    """A name that has no room beside its dot gets the line above it."""
    names = fitted_apart([line.get("label", "") for line in lines], WIDTH)
    for line, name in zip(lines, names, strict=True):
        if "label" in line and fitted(line["label"], left - 16 - 7 * len(line["size"])) != line["label"]:
            yield {"label": name}
            yield line | {"label": ""}
        else:
            yield line


def liked_and_shown(categories: list[dict[str, Any]]) -> Markup:
    ordered = sorted(categories, key=lambda category: -category["liked_share"])
    shares = [(entry["category"], entry["liked_share"], entry["list_share"]) for entry in ordered]
    return paired_bars(shares, ("Liked", "Shown"), "Each category's share of liked items and of shown items.")


def cause_shares(cause: Cause) -> Markup:
    moved = [(entry.name, entry.before, entry.after) for entry in cause.categories]
    sides = ("Other users", "These users") if cause.against == "other_users" else ("Before", "After")
    return paired_bars(moved, sides, "Each category's share of the places on lists.")


def served_and_mirror(shares: list[tuple[str, float, float]]) -> Markup:
    return paired_bars(shares, ("Mirror", "Lists"), "What the mirror would serve, against what lists do.")


def served_pairs(pairs: list[tuple[list[str], float, float]]) -> Markup:
    """If any pair's names do not fit on one line, each name gets its own."""
    is_short = all(fitted(name := " and ".join(names), WIDTH) == name for names, *_ in pairs)
    joint = " and " if is_short else f"{NEW_LINE}and "
    return served_and_mirror([(joint.join(names), mirror, served) for names, mirror, served in pairs])


def paired_bars(shares: list[tuple[str, float, float]], sides: tuple[str, str], description: str) -> Markup:
    """Two labelled bars for each name: grey for what users do, blue for what the model does."""
    beside = 112
    is_beside = all(fitted(name, beside - 8) == name for name, *_ in shares)
    left, lift, spread = (beside, 0.0, 0.2) if is_beside else (0, 0.28, 0.14)
    parts = [name.split(NEW_LINE, 1) for name, *_ in shares]
    is_tall = any(len(each) > 1 for each in parts)
    if is_tall:
        lift, spread = 0.16, 0.1
        names = [
            {"line": line - lift - 0.22 * (len(each) - 1 - place), "name": fitted(text, WIDTH)}
            for line, each in enumerate(parts)
            for place, text in enumerate(each)
        ]
    else:
        labels = fitted_apart([name for name, *_ in shares], WIDTH)
        names = [{"line": line - lift, "name": name} for line, name in enumerate(labels)]
    middle = 0.16 if is_tall else lift / 2
    values = [
        {"line": line + shift, "side": side, "share": share, "figure": wording.number(share, "coverage")}
        for line, (_, *both) in enumerate(shares)
        for side, share, shift in zip(sides, both, (middle - spread, middle + spread), strict=True)
    ]
    y, row = line_position(len(shares)), 68 if is_tall else 34 if is_beside and len(shares) > 6 else 50
    bars = chart_of(values).encode(y=y, x=alt.X("share:Q", axis=None, scale=alt.Scale(nice=False)))
    colour = alt.Color("side:N", scale=alt.Scale(domain=list(sides), range=[GREY, BLUE]))
    layers = [
        bars.mark_bar(orient="horizontal", size=row * spread * 1.8).encode(color=colour),
        bars.mark_text(align="left", dx=5, color=MUTED).encode(text="figure:N"),
        chart_of(names).mark_text(align="left").encode(y=y, x=alt.value(-left), text="name:N"),
    ]
    in_words = " ".join(
        f"{wording.short(name.replace(NEW_LINE, ' '), 90)}: {first:.0%} against {second:.0%}."
        for name, first, second in shares
    )
    height = row * len(shares)
    return svg(layers, f"{description} {in_words}", height=height, left=left, right=66, top=28, bottom=4)


def mix_of_lists(bins: list[dict[str, Any]]) -> Markup:
    top = max(1.0, *(max(entry["liked_mix"], entry["list_mix"]) for entry in bins))
    scale = alt.Scale(domain=[0, top])
    x = alt.X("liked_mix:Q", title="Mix of a user's likes", scale=scale)
    y = alt.Y("list_mix:Q", title="Mix of their list", scale=scale)
    equal = chart_of([{"liked_mix": end, "list_mix": end} for end in (0, top)])
    users = chart_of(bins).encode(x=x, y=y)
    layers = [
        equal.mark_line(color=GREY, strokeDash=DASHED, strokeWidth=1.5).encode(x=x, y=y),
        users.mark_line(color=BLUE, strokeWidth=1.5),
        users.mark_circle(color=BLUE, opacity=1).encode(
            size=alt.Size("users:Q", legend=None, scale=alt.Scale(range=[16, 260]))
        ),
    ]
    return svg(layers, "The mix of users' lists against the mix of their likes.", height=230, top=14)

"""Draws a trend."""

from math import ceil
from typing import Any

import altair as alt
from markupsafe import Markup

from recaudit.render.html import wording
from recaudit.render.html.charts import drawing
from recaudit.render.html.charts.drawing import chart_of

HEIGHT = 180
LEFT, RIGHT = 44, 24
PLOT = drawing.WIDTH - LEFT - RIGHT
TOP = 28
LONGEST_LABEL = 170
LINE_HEIGHT = 15
MOST_MARKERS = 30
# The page's key has the same colours and shapes, in the same order.
STYLES = [
    (drawing.INK, "circle"),
    (drawing.BLUE, "square"),
    (drawing.ORANGE, "triangle-up"),
    (drawing.GREEN, "diamond"),
    (drawing.PURPLE, "triangle-down"),
]


def trend_chart(
    metric: str,
    versions: list[str],
    points: list[dict[str, Any]],
    limits: list[dict[str, Any]],
    alerted: list[int],
    failed: list[int],
    links: list[str],
) -> Markup:
    """Versions stand at equal steps. A version with no value breaks its line."""
    count = len(versions)
    x = alt.X("place:Q", axis=None, scale=alt.Scale(domain=[-0.5, count - 0.5], nice=False))
    points = [
        point | dict(zip(("colour", "shape"), STYLES[point["series"]], strict=True)) for point in points
    ]
    y = alt.Y(
        "value:Q",
        title=None,
        axis=alt.Axis(format="~%" if wording.is_share(metric) else "~f"),
        scale=drawing.scale_over(
            (row.get(end) for row in points + limits for end in ("low", "value", "high")), nice=True
        ),
    )
    colour = alt.Color("colour:N", scale=None)
    lines = chart_of(points).encode(x=x, color=colour, detail="series:N")
    spaced = ceil(count / MOST_MARKERS)
    markers = chart_of([point for point in points if (count - 1 - point["place"]) % spaced == 0])
    alerts = [{"place": place - 0.4, "end": place + 0.4} for place in alerted]
    failures = [{"place": place} for place in failed]
    labels, bottom = _labels(versions, x)
    layers = [
        chart_of(alerts).mark_rect(color=drawing.VERMILION, opacity=0.14).encode(x=x, x2="end:Q"),
        lines.mark_area(opacity=0.13).encode(y=alt.Y("low:Q", stack=None), y2="high:Q"),
        chart_of(limits)
        .mark_rule(color=drawing.VERMILION, strokeDash=drawing.DASHED, strokeWidth=1.5)
        .encode(y=y),
        lines.mark_line(strokeWidth=1.75).encode(y=y),
        markers.mark_point(filled=True, opacity=1, size=42).encode(
            x=x, y=y, color=colour, shape=alt.Shape("shape:N", scale=None)
        ),
        chart_of(limits)
        .mark_text(align="left", dy=-8, color="#a83a00")
        .encode(x=alt.value(2), y=y, text="label:N"),
        chart_of(failures)
        .mark_point(shape="cross", angle=45, filled=True, opacity=1, size=70, color=drawing.VERMILION)
        .encode(x=x, y=alt.value(-20)),
        labels,
    ]
    description = f"{wording.metric_name(metric)} over {count} versions. The key below has the latest values."
    drawn = drawing.svg(layers, description, height=HEIGHT, left=LEFT, right=RIGHT, top=TOP, bottom=bottom)
    # The whole column of a version leads to its report. The page of versions has these links for keyboards.
    column = Markup(
        '<a href="{}" tabindex="-1"><title>{}</title>'
        '<rect x="{:.2f}" width="{:.2f}" height="{}" fill="transparent"/></a>'
    )
    step, height = PLOT / count, TOP + HEIGHT + bottom
    columns = (
        column.format(link, wording.short(version), LEFT + place * step, step, height)
        for place, (link, version) in enumerate(zip(links, versions, strict=True))
    )
    return Markup(drawn.removesuffix("</svg>")) + Markup().join(columns) + Markup("</svg>")


def _labels(versions: list[str], x: alt.X) -> tuple[alt.Chart, int]:
    """Their layer and its height. Names that do not fit side by side are turned upright, not cut."""
    labels = drawing.fitted_apart(versions, LONGEST_LABEL)
    longest = ceil(max(map(drawing.width_of, labels)))
    is_level = len(labels) * (longest + 6) <= PLOT
    step = 1 if is_level else ceil(len(labels) * LINE_HEIGHT / PLOT)
    shown = [{"place": place, "label": labels[place]} for place in range(len(labels) - 1, -1, -step)][::-1]
    turned: dict[str, Any] = {} if is_level else {"angle": 270, "align": "right"}
    text = chart_of(shown).mark_text(color=drawing.MUTED, **turned)
    layer = text.encode(x=x, y=alt.value(HEIGHT + (14 if is_level else 8)), text="label:N")
    return layer, 24 if is_level else longest + 16

"""How pages name metrics and groups, and write numbers."""

from collections.abc import Iterable
from datetime import UTC, datetime

from recaudit.gate.judging.results import LARGEST_RELATIVE, is_from_near_zero
from recaudit.gate.phrases import given_name, group_name, group_of, metric_label, percent
from recaudit.gate.rescoring import ON_NEW_HOLDOUT
from recaudit.metrics.registry import METRICS
from recaudit.report.rows import Group
from recaudit.report.rules import RuleResult

NO_VALUE = "–"
LONGEST_TEXT = 150
SMALL_SHARES = ("click_rate",)

MEANINGS = {
    "stale_share": "Users who have been active since the baseline still get its lists.",
    "list_fill": "Lists come short, repeat items, or hold items that are not in the catalogue.",
    "reversed_share": "The baseline's items now come in the opposite order.",
    "exposure_growth": "That is how many times its earlier share of the places it now has.",
}
_BUILT_IN_GROUPINGS = {"@popularity": "taste for popular items", "@activity": "activity"}


def words(name: str) -> str:
    """An identifier as the start of a sentence."""
    return capitalized(name.replace("_", " "))


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def metric_name(name: str) -> str:
    return metric_label(name)


def is_share(metric: str) -> bool:
    return metric in METRICS and METRICS[metric].is_share


def number(value: float | None, metric: str = "") -> str:
    """A metric's value. A partial share is never rounded to none or all."""
    if value is None:
        return NO_VALUE
    if metric in SMALL_SHARES:
        return _typeset(f"{value:z.2%}")
    if is_share(metric) and 0 <= value <= 1:
        return percent(value).replace("under ", "<").replace("over ", ">")
    return _typeset(f"{value:z.1%}" if is_share(metric) else f"{value:z.3f}")


def change(value: float | None, metric: str = "") -> str:
    """A difference between two values of a metric. Shares differ by percentage points."""
    if not value:
        return NO_VALUE if value is None else "0"
    digits = 2 if metric in SMALL_SHARES else 1
    return _typeset(f"{100 * value:+.{digits}f} pt" if is_share(metric) else f"{value:+.3f}")


def span(interval: Iterable[float] | None, metric: str = "") -> str:
    return " to ".join(number(end, metric) for end in interval) if interval else NO_VALUE


def bound(kind: str, limit: float, metric: str) -> str:
    """A policy's limit, with as many digits as its author gave."""
    figure = f"{100 * limit:g}%" if is_share(metric) else f"{limit:g}"
    return f"{'at least' if kind == 'min' else 'at most'} {_typeset(figure)}"


def rule_figure(value: float | None, rule: RuleResult) -> str:
    """A value of what the rule bounds."""
    return _in_points(number(value, _unit(rule)), rule)


def _span_of(rule: RuleResult) -> str:
    return " to ".join(rule_figure(end, rule) for end in rule.interval or ())


def rule_bound(rule: RuleResult) -> str:
    return _in_points(bound(rule.kind, rule.bound, _unit(rule)), rule)


def rule_sentence(rule: RuleResult, of_arms: bool = False) -> str:
    """A rule's result for a reader who has not seen the policy. It names any group that it is about."""
    subject = metric_name(rule.metric) + (
        f" for {short_name(group_of(rule.metric, rule.group))}" if rule.group else ""
    )
    if rule.value is None:
        # Its group may be too small to be named.
        return f"{metric_name(rule.metric)} could not be judged. {short(rule.reason or '', 300)}".strip()
    found = f"is {rule_figure(rule.value, rule)}"
    if rule.kind == "max_gap":
        found += f" away from {short_name(group_name(rule.versus)) if rule.versus else 'the other users'}"
    elif rule.kind == "max_worsening":
        way = "worse" if rule.value > 0 else "better"
        found = f"is {way} than the control" if of_arms and not rule.drift else f"got {way}"
        found += f" by {rule_figure(abs(rule.value), rule)}" * (not is_from_near_zero(rule))
        found += " since the anchor, an older version" * (rule.drift and not rule.anchor_is_baseline)
        if rule.before is not None and rule.after is not None:
            found += f" (from {number(rule.before, rule.metric)} to {number(rule.after, rule.metric)})"
    if rule.result == "inconclusive" and rule.interval and not is_from_near_zero(rule):
        found += f", but that could be anywhere from {rule_range(rule)}"
    meaning = MEANINGS.get(rule.metric) if rule.result == "fail" and rule.kind != "min" else None
    why = (
        rule.reason
        if rule.result == "fail" and (rule.interval is None or rule.reason == ON_NEW_HOLDOUT)
        else None
    )
    return " ".join(
        filter(None, (f"{subject} {found}. The policy asks for {rule_bound(rule)}.", meaning, why))
    )


def rule_value(rule: RuleResult) -> str:
    """For a table. A change says its direction in words, since a negative worsening is a riddle."""
    if rule.value is None or rule.kind != "max_worsening":
        return rule_figure(rule.value, rule)
    if is_from_near_zero(rule):
        return f"{number(rule.before, rule.metric)} to {number(rule.after, rule.metric)}"
    return (
        f"{rule_figure(abs(rule.value), rule)} {'worse' if rule.value > 0 else 'better'}"
        if rule.value
        else "No change"
    )


def rule_range(rule: RuleResult) -> str:
    """The interval of `rule_value`."""
    if rule.kind != "max_worsening":
        return _span_of(rule)
    if is_from_near_zero(rule):
        return "from near zero" if abs(rule.value or 0) > LARGEST_RELATIVE else "too unsure for a range"
    low, high = rule.interval or (0, 0)
    first, last = (rule_figure(abs(end), rule) for end in (low, high))
    if low < 0 < high:
        return f"{first} better to {last} worse"
    return f"{first} to {last} worse" if high > 0 else f"{last} to {first} better" if low else "no change"


def _unit(rule: RuleResult) -> str:
    return "coverage" if rule.relative else rule.metric


def _in_points(figure: str, rule: RuleResult) -> str:
    """A gap or a change between two shares is in percentage points, unless it is relative."""
    return figure if rule.relative or rule.kind in ("min", "max") else figure.replace("%", " pt")


def grouping_name(keys: Iterable[str]) -> str:
    return "By " + " and ".join(_BUILT_IN_GROUPINGS.get(key, key) for key in keys)


def group_label(group: Group) -> str:
    """A group within its grouping, where the keys go without saying."""
    labels = (
        given_name(key, label) or ("(blank)" if label is None else label) for key, label in group.items()
    )
    return ", ".join(labels) or "All users"


def short(value: object, length: int = LONGEST_TEXT) -> str:
    """Uploads may hold text of any length, and a report has a size to keep to."""
    text = str(value)
    return text if len(text) <= length else text[: length - 1] + "…"


def short_name(name: str) -> str:
    """Long names often differ only at the end, so this cuts the middle."""
    half = LONGEST_TEXT // 2
    return name if len(name) <= LONGEST_TEXT else f"{name[:half]}…{name[1 - half :]}"


def direction(metric: str) -> str:
    definition = METRICS[metric]
    if definition.reading:
        return {"parity": "Nearer to 1 is more even.", "neutral": "No direction is better."}[
            definition.reading
        ]
    return {"lower": "Lower", "higher": "Higher", "zero": "Nearer to zero"}[definition.better] + " is better."


def moment(time: datetime | str | None) -> str:
    if time is None:
        return NO_VALUE
    time = (datetime.fromisoformat(time) if isinstance(time, str) else time).astimezone(UTC)
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


def _typeset(figure: str) -> str:
    return figure.replace("-", "−")

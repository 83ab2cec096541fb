"""How sentences name groups and write shares."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from recaudit.metrics.registry import METRICS
from recaudit.report.rows import CHANGED_MOST, NEW_ITEMS, NEW_USERS, Group
from recaudit.report.schema import Report
from recaudit.stats.search.thresholds import is_threshold, threshold_of

_names: ContextVar[Mapping[str, Mapping[str, str]] | None] = ContextVar("group_names", default=None)


@contextmanager
def names_of(report: Report) -> Iterator[None]:
    """Within it, labels go by the names that the report's `options.group_names` gives them."""
    token = _names.set(report.provenance.get("options", {}).get("group_names"))
    try:
        yield
    finally:
        _names.reset(token)


def given_name(key: str, label: str | None) -> str | None:
    return None if label is None else (_names.get() or {}).get(key, {}).get(label)


def _condition(key: str, label: str | None) -> str:
    if name := given_name(key, label):
        return name
    if {key: label} == NEW_USERS:
        return "new users"
    if {key: label} == CHANGED_MOST:
        return "the users whose lists changed most"
    if label is None and key in ("@popularity", "@activity"):
        return "no ratings"
    if threshold := threshold_of(label):
        return f"{key} {'≥' if threshold[0] == '>=' else '<'} {threshold[1]:.15g}"
    if label and is_threshold(label):
        return f"{key} {label.replace('>=', '≥ ').replace('<', '< ')}"
    return f"{key.lstrip('@')} = {'(blank)' if label is None else label}"


def group_name(group: Group) -> str:
    """How a sentence names a group, such as "gender = F"."""
    name = ", ".join(dict.fromkeys(_condition(key, label) for key, label in group.items()))
    return name or "all users"


def items_named(group: Group) -> str:
    return "new items" if group == NEW_ITEMS else f"items with {group_name(group)}"


def group_of(metric: str, group: Group) -> str:
    """`group_name`, where the group may be one of items."""
    is_of_items = metric in METRICS and METRICS[metric].subject == "items"
    return items_named(group) if is_of_items and group == NEW_ITEMS else group_name(group)


def subject_named(metric: str, group: Group) -> str:
    if not group:
        return "all users"
    return items_named(group) if METRICS[metric].subject == "items" else users_named(group)


def users_named(group: Group, opening: bool = False) -> str:
    """Such as "niche users with gender = F", or "Women with age ≥ 50"."""
    if group == CHANGED_MOST:
        return f"{'The' if opening else 'the'} users whose lists changed most"
    names = [name for key, label in group.items() if (name := given_name(key, label))]
    rest = {key: label for key, label in group.items() if not given_name(key, label)}
    kinds = ["new"] * bool(rest.pop("@new", None))
    kinds += [str(rest.pop("@popularity"))] if rest.get("@popularity") else []
    traits = [f"{rest.pop('@activity')} activity"] if rest.get("@activity") else []
    traits += [group_name(rest)] if rest else []
    if len(names) == 1 and not kinds:
        phrase = names[0]
    else:
        phrase = " ".join([*kinds, "users"]) + (f" ({', '.join(names)})" if names else "")
    phrase += f" with {', '.join(traits)}" if traits else ""
    return phrase[0].upper() + phrase[1:] if opening else phrase


def metric_label(name: str) -> str:
    """A metric as a reader knows it, for the start of a sentence."""
    return METRICS[name].label if name in METRICS else name.replace("_", " ").capitalize()


def percent(share: float) -> str:
    """Never rounds a partial share to none or all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if 0.999 < share < 1 else f"{share:z.1%}"

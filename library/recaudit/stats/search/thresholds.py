"""Labels such as `>=50`."""

import re

_THRESHOLD = re.compile(r"(>=|<)(-?\d+(?:\.\d+)?(?:e[+-]\d+)?)")


def threshold_of(label: str | None) -> tuple[str, float] | None:
    """The label's comparison and number, if it is a threshold."""
    match = _THRESHOLD.fullmatch(label or "")
    return (match[1], float(match[2])) if match else None


def is_threshold(label: str | None) -> bool:
    """On a number or, for items, on a date."""
    return bool(threshold_of(label) or re.fullmatch(r"(>=|<)\d{4}-\d\d-\d\d", label or ""))

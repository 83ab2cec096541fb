"""Shares for each two categories, as the cells of a table."""

from typing import Any

SHADES = 6


def heat_rows(
    names: list[str], cells: list[dict[str, Any]], level: str
) -> list[list[tuple[str, int] | None]]:
    """A lower triangle of percentages, each with its shade from 0, the darkest."""
    shares = {
        frozenset((cell["category_a"], cell["category_b"])): cell[level]
        for cell in cells
        if cell["category_a"] in names and cell["category_b"] in names and cell[level] is not None
    }
    # Shaded against the best cell: on a scale up to 100%, a rare level would be one dark block.
    best = max(shares.values(), default=0) or 1
    shaded = {
        pair: (_percentage(share, best), round((SHADES - 1) * share / best)) for pair, share in shares.items()
    }
    return [
        [shaded.get(frozenset((name, other))) for other in names[: n + 1]] for n, name in enumerate(names)
    ]


def _percentage(share: float, best: float) -> str:
    """0 and 100 mean none and all."""
    if best < 0.1 and share:
        return "<0.1" if share < 0.001 else f"{100 * share:.1f}"
    return "<1" if 0 < share < 0.01 else ">99" if 0.99 < share < 1 else f"{100 * share:.0f}"

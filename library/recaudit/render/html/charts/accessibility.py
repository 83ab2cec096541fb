"""Charts of which pairs can be shown together."""

from typing import Any

import altair as alt
from markupsafe import Markup

from recaudit.render.html.charts.drawing import BLUE, GREEN, VERMILION, WIDE, WIDTH, chart_of, fitted, svg
from recaudit.render.html.summary import CategoryMaps

LEVELS = {"exact": "Can be a top 2", "fold_in": "Passes fold-in", "observed": "Real users get it"}


def levels_by_similarity(bins: list[dict[str, Any]]) -> Markup:
    points = [
        {"similarity": (entry["low"] + entry["high"]) / 2, "level": label, "share": entry[level]}
        for level, label in LEVELS.items()
        for entry in bins
        if entry.get(level) is not None
    ]
    styles = zip(LEVELS.values(), (BLUE, VERMILION, GREEN), ("circle", "square", "triangle-up"), strict=True)
    drawn = {point["level"] for point in points}
    labels, colours, shapes = zip(*(style for style in styles if style[0] in drawn), strict=True)
    base = chart_of(points).encode(
        x=alt.X("similarity:Q", title="Similarity of the two items (cosine)"),
        y=alt.Y("share:Q", title="Share of pairs", axis=alt.Axis(format="%"), scale=alt.Scale(domain=[0, 1])),
    )
    base = base.encode(color=alt.Color("level:N", scale=alt.Scale(domain=labels, range=colours)))
    layers = [
        base.mark_line(strokeWidth=2),
        base.mark_point(filled=True, opacity=1, size=45).encode(
            shape=alt.Shape("level:N", scale=alt.Scale(domain=labels, range=shapes))
        ),
    ]
    description = "The share of pairs at each level of accessibility, by the similarity of the two items."
    return svg(layers, description, height=220, top=34, left=62)


def category_map(cells: list[dict[str, Any]], maps: CategoryMaps, level: str) -> Markup:
    """A lower triangle, in which each cell holds its percentage."""
    place = {name: number for number, name in enumerate(maps.names)}
    shares = {
        tuple(sorted((place[cell["category_a"]], place[cell["category_b"]]))): cell[level]
        for cell in cells
        if cell["category_a"] in place and cell["category_b"] in place and cell[level] is not None
    }
    # Shaded against the best cell: on a scale up to 100%, a rare level would be one dark block.
    best = max(shares.values(), default=0) or 1
    tiles = [
        {"column": column, "line": line, "figure": _percentage(share, best), "shade": share / best}
        | {"ink": "white" if share / best < 0.3 else "black"}
        for (column, line), share in shares.items()
    ]
    places = alt.Scale(domain=list(place.values()), paddingInner=0.06)
    x, y = alt.X("column:O", axis=None, scale=places), alt.Y("line:O", axis=None, scale=places)
    grid = chart_of(tiles).encode(x=x, y=y)
    labels = chart_of([{"column": n, "line": n, "name": fitted(name, 94)} for name, n in place.items()])
    shade = alt.Scale(domain=[0, 0.3, 0.65, 1], range=["#0b4775", "#2779b5", "#86bde2", "#eff6fb"])
    height, left = len(place) * (23 if maps.wide else 36), 104
    layers = [
        grid.mark_rect().encode(fill=alt.Fill("shade:Q", scale=shade, legend=None)),
        grid.mark_text(fontSize=11).encode(text="figure:N", color=alt.Color("ink:N", scale=None)),
        labels.mark_text(align="right").encode(x=alt.value(-8), y=y, text="name:N"),
        labels.mark_text(align="right", angle=315).encode(x=x, y=alt.value(height + 10), text="name:N"),
    ]
    description = f"{LEVELS[level]}: the percentage of pairs for each two categories."
    width = WIDE if maps.wide else WIDTH
    return svg(layers, description, height=height, width=width, left=left, right=2, top=2, bottom=82)


def _percentage(share: float, best: float) -> str:
    """0 and 100 mean none and all."""
    if best < 0.1 and share:
        return "<0.1" if share < 0.001 else f"{100 * share:.1f}"
    return "<1" if 0 < share < 0.01 else ">99" if 0.99 < share < 1 else f"{100 * share:.0f}"

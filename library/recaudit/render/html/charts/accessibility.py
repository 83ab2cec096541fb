"""Charts of which pairs can be shown together."""

from typing import Any

import altair as alt
from markupsafe import Markup

from recaudit.render.html.charts.drawing import BLUE, GREEN, VERMILION, chart_of, svg

LEVELS = {"exact": "Can be a top 2", "fold_in": "Fold-in", "observed": "Users' top two"}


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

"""Charts of how attention is shared among items."""

from typing import Any

import altair as alt
from markupsafe import Markup

from recaudit.render.html.charts.drawing import BLUE, DASHED, GREY, chart_of, svg
from recaudit.render.html.charts.groups import paired_bars


def exposure_curve(points: list[dict[str, float]]) -> Markup:
    shares = alt.Axis(format="%")
    x = alt.X("items:Q", title="Share of the catalogue, least shown first", axis=shares)
    y = alt.Y("exposure:Q", title="Share of list places", axis=shares)
    curve = chart_of(points).encode(x=x, y=y)
    equal = chart_of([{"items": end, "exposure": end} for end in (0, 1)]).encode(x=x, y=y)
    layers = [
        equal.mark_line(color=GREY, strokeDash=DASHED, strokeWidth=1.5),
        curve.mark_area(color=BLUE, opacity=0.12),
        curve.mark_line(color=BLUE, strokeWidth=2.5),
    ]
    return svg(layers, "The share of list places that the least shown items get.", height=220, left=62)


def head_and_tail(head: dict[str, Any]) -> Markup:
    rated, listed = head["rating_share"], head["list_share"]
    shares = [("Head (top fifth)", rated, listed), ("Long tail", 1 - rated, 1 - listed)]
    return paired_bars(
        shares, ("Ratings", "List places"), "The share of ratings against that of list places."
    )

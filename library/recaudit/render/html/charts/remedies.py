"""What a remedy gains, against what it costs."""

from typing import Any

import altair as alt
from markupsafe import Markup

from recaudit.render.html import wording
from recaudit.render.html.charts.drawing import BLUE, INK, MUTED, chart_of, scale_over, svg


def trade_off(results: list[dict[str, Any]]) -> Markup:
    """One remedy's path from the model as it is, through each strength."""
    fairness, accuracy = results[0]["fairness"], results[0]["accuracy"]
    steps = [("now", 0.0, fairness["before"])] + [
        (f"{result['strength']:g}", result["accuracy"]["lost"], result["fairness"]["after"])
        for result in results
    ]
    points = [
        {"step": step, "label": label, "lost": lost, "value": value, "colour": BLUE if step else INK}
        for step, (label, lost, value) in enumerate(steps)
        if lost is not None and value is not None
    ]
    across = scale_over((point["lost"] for point in points), padding=14, nice=False)
    up = scale_over([0, *(point["value"] for point in points)], padding=10, nice=False)
    metric = wording.metric_name(fairness["metric"])
    path = chart_of(points).encode(
        x=alt.X(
            "lost:Q",
            title="NDCG lost" if accuracy["metric"] == "ndcg" else "Share of the model's own score lost",
            axis=alt.Axis(format="~%"),
            scale=across,
        ),
        y=alt.Y("value:Q", title=metric, scale=up),
    )
    layers = [
        path.mark_line(color=BLUE, strokeWidth=1.5).encode(order="step:Q"),
        path.mark_circle(size=70, opacity=1).encode(color=alt.Color("colour:N", scale=None)),
        path.properties(data={"values": _apart(points, across["domain"], up["domain"])})
        .mark_text(dx=4, dy=-12, color=MUTED)
        .encode(text="label:N"),
    ]
    description = f"{metric} against accuracy lost, at each strength. The table below has the same figures."
    return svg(layers, description, height=190, top=18, left=64, right=24)


def _apart(points: list[dict[str, Any]], across: list[float], up: list[float]) -> list[dict[str, Any]]:
    """The points whose labels would not run into an earlier one."""
    near = {"lost": 0.09 * (across[1] - across[0]), "value": 0.07 * (up[1] - up[0])}
    labelled: list[dict[str, Any]] = []
    for point in points:
        if all(any(abs(point[axis] - other[axis]) > near[axis] for axis in near) for other in labelled):
            labelled.append(point)
    return labelled

"""Charts as inline SVG. Importing this loads Altair, which takes a while."""

from recaudit.render.html.charts.accessibility import category_map, levels_by_similarity
from recaudit.render.html.charts.exposure import exposure_curve, head_and_tail
from recaudit.render.html.charts.groups import change_by_group, liked_and_shown, metric_by_group, mix_of_lists
from recaudit.render.html.charts.remedies import trade_off

__all__ = [
    "category_map",
    "change_by_group",
    "exposure_curve",
    "head_and_tail",
    "levels_by_similarity",
    "liked_and_shown",
    "metric_by_group",
    "mix_of_lists",
    "trade_off",
]

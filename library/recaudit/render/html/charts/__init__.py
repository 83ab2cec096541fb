"""Charts as inline SVG. Importing this loads Altair, which takes a while."""

from recaudit.render.html.charts.accessibility import levels_by_similarity
from recaudit.render.html.charts.exposure import exposure_curve, head_and_tail
from recaudit.render.html.charts.groups import (
    cause_shares,
    change_by_group,
    liked_and_shown,
    metric_by_group,
    mix_of_lists,
    paired_bars,
    served_and_mirror,
    served_pairs,
    side_by_side,
)
from recaudit.render.html.charts.remedies import trade_off

__all__ = [
    "cause_shares",
    "change_by_group",
    "exposure_curve",
    "head_and_tail",
    "levels_by_similarity",
    "liked_and_shown",
    "metric_by_group",
    "mix_of_lists",
    "paired_bars",
    "served_and_mirror",
    "served_pairs",
    "side_by_side",
    "trade_off",
]

"""What users did with what they were shown. Only a log can say."""

import numpy as np

from recaudit.core.arrays import Floats
from recaudit.metrics.audience import UserBlock
from recaudit.metrics.families.interests import Served
from recaudit.metrics.metric import register


@register
class ClickRate(Served):
    """Share of impressions that were clicked.

    Σ clicks / Σ impressions, over every logged row of the group's users.

    >>> log = {"user_id": ["u", "u", "u", "v"], "item_id": list("abca"), "clicked": [1, 0, 0, 0]}
    >>> audit(impressions=log).metric("click_rate").value
    0.25
    """

    name = "click_rate"
    label = "Click rate"
    is_logged = True
    needs = ("lists", "clicks")
    section = None
    defined_by = ()  # type: ignore[assignment]
    columns = ("clicks", "impressions")
    each_user_needs = counted = "an impression"

    def per_user(self, users: UserBlock) -> dict[str, Floats]:
        shown = np.asarray(users.table.impressions, np.float64)
        return {"clicks": users.clicks.astype(np.float64), "impressions": shown}

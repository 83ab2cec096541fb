"""Tells a repeated request from another one under the same Idempotency-Key."""

import hashlib
import json
from itertools import zip_longest
from typing import Any

from pydantic import BaseModel

from recaudit.gate.policy import STARTER, parse_policy

# The first release hashed these even at their defaults. A newer field counts only when it is set otherwise,
# so a retry that crosses an upgrade still finds its audit.
_ALWAYS_HASHED = frozenset(
    """
    accessibility alpha balance baseline bins candidates center column columns damping data_as_of decimal
    each encoding exclude_seen factors feedback file folds gini_variant group group_by holdout_share
    ignore_own_model inputs item_attributes items iterations k labels learning_rate levels liked_threshold
    list_separator margins max max_gap max_worsening metric min min_group_size min_neighbors model
    multi_vector name names neighbors normalize on_id_mismatch options padding_row policy pool
    popularity_groups read recommender recommenders regularization remedies rivals row_number_ids rows rules
    sample sample_users seed select separator sets severity similarity snapshot store_user_rows strengths
    unit_length uri vectors version weighting
    """.split()  # noqa: SIM905
)
# The word `starter` is hashed as the first release spelled it out, whatever rules it stands for now.
_STARTER_AS_HASHED = parse_policy(
    """
    rules:
      - {metric: stereotyping, each: "*", max: 0.8}
      - {metric: stereotyping, each: "*", max_worsening: 0.1}
      - {metric: delta_gap, each: "*", max_worsening: 0.25}
      - {metric: coverage, max_worsening: 0.05}
      - {metric: gini, max_worsening: 0.03}
      - {metric: stereotyping, each: "*", max_gap: 0.15, severity: warn}
      - {metric: coverage, min: 0.05, severity: warn}
      - {metric: accessibility_exact, max_worsening: 0.05, severity: warn}
    """
)


def request_digest(body: BaseModel) -> str:
    options = getattr(body, "options", None)
    if options and options.policy == parse_policy(STARTER):
        body = body.model_copy(update={"options": options.model_copy(update={"policy": _STARTER_AS_HASHED})})
    hashed = _hashed(body.model_dump(mode="json"), body.model_dump(mode="json", exclude_defaults=True))
    return hashlib.sha256(json.dumps(hashed, sort_keys=True).encode()).hexdigest()


def _hashed(whole: Any, chosen: Any) -> Any:
    """`chosen` is `whole` less its defaults, or None if all of it is one."""
    if isinstance(whole, dict):
        chosen = chosen or {}
        return {
            name: _hashed(value, chosen.get(name))
            for name, value in whole.items()
            if name in chosen or name in _ALWAYS_HASHED
        }
    if isinstance(whole, list):
        return [_hashed(value, part) for value, part in zip_longest(whole, chosen or ())]
    return whole

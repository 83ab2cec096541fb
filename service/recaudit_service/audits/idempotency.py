"""Tells a repeated request from another one under the same Idempotency-Key."""

import hashlib
import json
from itertools import zip_longest
from typing import Any

from pydantic import BaseModel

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


def request_digest(body: BaseModel) -> str:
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

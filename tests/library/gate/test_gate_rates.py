"""The `gate` benchmark, on one small platform."""

import pytest

from benchmarks._harms import generated_platform
from benchmarks.gate import FIRST_SEED, trials


@pytest.mark.slow
def test_honest_retrains_pass_harms_fail_and_shuffled_columns_are_not_blamed():
    results = list(trials(generated_platform(3000, FIRST_SEED), "ALS", FIRST_SEED, retrains=1, every=4))
    assert len(results) == 12 and [(each.case, each.target) for each in results if not each.right] == []

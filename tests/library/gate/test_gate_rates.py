"""The `gate` benchmark, on one small platform."""

import pytest

from benchmarks._harms import generated_platform
from benchmarks._incidents import by_time, one_holdout, random_times
from benchmarks.gate import FIRST_SEED, trials


@pytest.mark.slow
def test_honest_retrains_pass_harms_fail_and_shuffled_columns_are_not_blamed():
    results = list(trials(generated_platform(3000, FIRST_SEED), "ALS", FIRST_SEED, retrains=1, every=4))
    assert len(results) == 12 and [(each.case, each.target) for each in results if not each.right] == []


@pytest.mark.slow
def test_everyday_incidents_fail_by_their_cause_and_honest_changes_pass():
    platform = generated_platform(3000, FIRST_SEED)
    cases = [
        *one_holdout(platform, FIRST_SEED, quick=True),
        *by_time(platform, *random_times(platform, FIRST_SEED, 1), FIRST_SEED),
    ]
    assert len(cases) == 14 and [each.name for each in cases if not each.right] == []

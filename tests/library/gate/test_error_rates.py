"""Seeded simulations of coverage, false alarms and power. With `-s` they print the figures in the docs."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import recaudit
from recaudit.gate.comparison import Audited, compare
from recaudit.gate.comparison.users import SharedUsers, paired_change, typical_jump
from recaudit.gate.comparison.users import paired_sums as sums_of
from recaudit.gate.policy import parse_policy
from recaudit.metrics.registry import user_metrics
from recaudit.metrics.summaries import summarize
from recaudit.report.changes import Comparison
from recaudit.report.schema import Report
from recaudit.studies.synthetic import demo_inputs
from tests.support.soak import SOAK

SIZES = (20, 50, 500)
POPULATION = 50_000
RUNS = 1000
GROUPS = [({"region": str(n)}, np.arange(500 * n, 500 * (n + 1))) for n in range(10)]


def paired_sums(name, before, after, groups):
    metric = user_metrics()[name]
    users = SharedUsers(
        *(dict(zip(metric.columns, side.T, strict=True)) for side in (before, after)), groups, len(before)
    )
    return sums_of(users, [metric])


def populations():
    """Per-user values by name, each with the metric that summarises them."""
    random, size = np.random.default_rng(0), POPULATION
    liked, rated = random.uniform(0.3, 0.8, size), random.lognormal(-3, 0.7, size)
    found = {
        "symmetric mean": ("novelty", [random.normal(5, 1, size)]),
        "skewed mean": ("miscalibration", [random.exponential(0.1, size)]),
        "ratio of skewed means": ("delta_gap", [rated * random.lognormal(0.3, 0.4, size), rated]),
        "stereotyping": ("stereotyping", [random.beta(4, 3, size), liked]),
        "stereotyping, 3% of lists mixed": ("stereotyping", [(random.random(size) < 0.03) * liked, liked]),
        "share of ten places, 1%": ("precision", [random.binomial(10, 0.01, size) / 10]),
    }
    for rate in (0.002, 0.009, 0.05, 0.3):
        found[f"all-or-nothing share, {rate:.1%}"] = ("recall", [1.0 * (random.random(size) < rate)])
    return {label: (name, np.column_stack(columns)) for label, (name, columns) in found.items()}


POPULATIONS = populations()


def coverages(label, truth, interval_of, population=POPULATION):
    random, rates = np.random.default_rng(1), []
    for size in SIZES:
        lows, highs = np.transpose(
            [interval_of(users) for users in random.integers(population, size=(RUNS, size))]
        )
        rates.append(float(np.mean((lows <= truth) & (truth <= highs))))
    print(f"\n{label}: {rates}")
    return rates


@pytest.mark.slow
@pytest.mark.parametrize("label", POPULATIONS)
def test_intervals_cover_at_least_93_percent(label):
    name, values = POPULATIONS[label]
    estimate = user_metrics()[name].estimate
    assert (
        min(coverages(label, estimate(*values.T).value, lambda users: estimate(*values[users].T).interval))
        >= 0.93
    )


@pytest.mark.slow
@pytest.mark.parametrize("label", ["ratio of skewed means", "stereotyping", "share of ten places, 1%"])
def test_paired_intervals_cover_at_least_93_percent(label):
    name, before = POPULATIONS[label]
    random, after = np.random.default_rng(2), before.copy()
    # Half of the users get another list, which makes a rare share's changes rarer still.
    moved = random.random(POPULATION) < 0.5
    after[moved, 0] = 0.8 * random.permutation(before[:, 0])[moved]
    jump = typical_jump(name, paired_sums(name, before, after, [])[1])

    def change(users):
        return next(
            paired_change(
                user_metrics()[name],
                {},
                *paired_sums(name, before[users], after[users], [({}, np.arange(len(before[users])))]),
                jump,
            )
        )

    assert (
        min(coverages(f"change in {label}", change(slice(None)).change, lambda users: change(users).interval))
        >= 0.93
    )


def reported(values):
    return Report(data={}, metrics=summarize(pd.DataFrame({"miscalibration": values}), GROUPS, 20))


@pytest.mark.slow
@pytest.mark.parametrize("bound", [{"max": 0.1}, {"max_gap": 0}])
def test_ten_groups_that_sit_on_a_bound_fail_it_in_at_most_5_percent_of_runs(bound):
    random, policy = (
        np.random.default_rng(3),
        parse_policy({"rules": [{"metric": "miscalibration", "each": "region"} | bound]}),
    )
    verdicts = [
        recaudit.judge(reported(random.exponential(0.1, 5000)), policy).verdict for _ in range(RUNS // 2)
    ]
    print(f"\nfalse alarms at {bound}: {verdicts.count('fail')} of {len(verdicts)}")
    assert verdicts.count("fail") <= 0.05 * len(verdicts)


# In theory the rule catches 99.9% and 91.5%. Under one seed in a thousand would miss these bounds.
@pytest.mark.slow
@pytest.mark.parametrize(("correlation", "least"), [(0.5, 97), (0, 81)])
@pytest.mark.parametrize("seed", range(10 if SOAK else 2))
def test_a_quarter_deviation_beyond_the_tolerance_in_one_group_of_ten_is_caught(correlation, least, seed):
    random, deviation, tolerance, name, runs = np.random.default_rng(seed), 0.1, 0.02, "miscalibration", 100
    policy = parse_policy({"rules": [{"metric": name, "each": "region", "max_worsening": tolerance}]})
    # A change rule takes only its groups from the report's own rows.
    report, caught = reported(random.random(5000)), 0
    for _ in range(runs):
        old, noise = random.normal(0, deviation, (2, 5000, 1))
        new = correlation * old + np.sqrt(1 - correlation**2) * noise
        new[:500] += tolerance + deviation / 4
        sums = paired_sums(name, old, new, [(group, np.arange(len(old))[users]) for group, users in GROUPS])
        jump = typical_jump(name, sums[1])
        changes = [next(paired_change(user_metrics()[name], group, *sums, jump)) for group, _ in GROUPS]
        (rule,) = recaudit.judge(
            report.model_copy(update={"comparison": Comparison(changes=changes)}), policy
        ).rules
        caught += rule.result == "fail" and rule.group == {"region": "0"}
    print(f"\ncaught at correlation {correlation}: {caught} of {runs}")
    assert caught >= least


def check_retraining(label, inputs, accessibility, folder):
    audits = []
    for seed in range(6 if SOAK else 3):
        options, kept = {"seed": seed, "accessibility": accessibility}, folder / str(seed)
        audits.append(Audited.in_folder(recaudit.audit(**inputs, options=options, output_dir=kept), kept))
    reports = [
        recaudit.judge(new.report.model_copy(update={"comparison": compare(new, old)}), "starter")
        for new, old in permutations(audits, 2)
    ]
    failed = sum(
        any(rule.kind == "max_worsening" and rule.result == "fail" for rule in report.rules)
        for report in reports
    )
    passed = sum(report.verdict == "pass" for report in reports)
    print(f"\nretrained on {label}: {failed} failed and {passed} passed of {len(reports)}")
    assert failed <= 0.05 * len(reports) and passed >= 0.75 * len(reports)


@pytest.mark.slow
def test_retraining_with_another_seed_passes_the_starter_policy(tmp_path):
    inputs = demo_inputs(users=1000)
    check_retraining(
        "generated ratings", {role: inputs[role] for role in ("ratings", "items")}, {"items": 100}, tmp_path
    )


def test_retraining_on_movielens_passes_the_starter_policy(real_data, tmp_path):
    folder = real_data / "ml-latest-small"
    inputs = {"ratings": folder / "ratings.csv", "items": folder / "movies.csv"}
    check_retraining("MovieLens", inputs, {"levels": []}, tmp_path)

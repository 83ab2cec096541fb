"""The same lists give one report as a snapshot, as a log, as a segment, and in any number of partitions."""

import numpy as np
import pandas as pd
import pytest

import recaudit
from recaudit.metrics.metric import UserMetric, register
from recaudit.metrics.registry import METRICS
from recaudit.metrics.tallies import TALLIES, Tally, register_tally
from recaudit.report.rows import MetricRow
from tests.library.pipeline.test_segments import files_of, two_markets
from tests.support.partitions import ITEMS, shop

SPELLINGS = np.array(["Sweden", "Sweden", "Sweden", "SWEDEN", "Sweden.", "Norway", "Norway", "norway", None])


def untidy(seed):
    """Lists are short, repeat items and hold unknown ones. Ratings repeat, and labels vary in spelling."""
    random = np.random.default_rng(seed)
    inputs = {role: frame for role, frame in shop(seed, users=200).items() if "embeddings" not in role}
    everyone = np.unique(np.concatenate([inputs[role].user_id for role in ("ratings", "holdout")]))
    sizes = random.integers(1, 9, len(everyone))
    lists = pd.DataFrame(
        {"user_id": everyone.repeat(sizes), "item_id": random.integers(ITEMS, size=sizes.sum())}
    )
    lists["rank"] = lists.groupby("user_id").cumcount() + 1
    inputs["recommendations"] = lists.sample(frac=1, random_state=seed)
    countries = pd.DataFrame({"user_id": everyone, "country": random.choice(SPELLINGS, len(everyone))})
    inputs["users"] = countries.merge(inputs["users"], how="left")
    if seed % 2:
        inputs = {
            role: frame.assign(
                **{name: "x" + frame[name].astype(str) for name in frame if name.endswith("_id")}
            )
            for role, frame in inputs.items()
        }
    options = {
        "group_by": ["country", {"column": "age", "bins": [18, 40, 80]}, ["club", "@activity"]],
        "min_group_size": 5,
        "k": 6,
        "watch_categories": ["Jazz", "Opera"],
        "accessibility": {"items": 12},
    }
    return inputs, options | ({"sample_users": 80} if seed % 3 == 2 else {})


def as_log(inputs):
    others = {role: frame for role, frame in inputs.items() if role != "recommendations"}
    lists = inputs["recommendations"]
    return others | {
        "impressions": lists.rename(columns={"rank": "position"}).assign(request_id=lists.user_id)
    }


def as_one_segment(inputs):
    return {
        role: frame.assign(market=np.resize(["SE", "SE", "se"], len(frame))) for role, frame in inputs.items()
    }


def facts(report, scope=None):
    """Each row of the scope, as an audit of its own files would have it."""
    scope = (scope or {}).items()
    return {
        (row.name, frozenset(row.group.items() - scope), part): value
        for row in report.metrics
        if (scope <= row.group.items() if scope else "market" not in row.group)
        for part, value in enumerate([row.value, row.n, row.reason, *(row.interval or ())])
    }


def warnings(report):
    return sorted((warning.code, warning.count) for warning in report.warnings)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 4))])
def test_every_kind_of_audit_gives_the_same_rows_intervals_and_warnings(seed, monkeypatch):
    inputs, options = untidy(seed)
    expected, split = recaudit.audit(**inputs, options=options), options | {"split_by": "market"}
    assert {"merged_labels", "unknown_items", "duplicate_list_items", "short_lists"} <= dict(
        warnings(expected)
    ).keys()
    log, segment = as_log(inputs), as_one_segment(inputs)
    for rows in (10**6, 700 + 400 * seed):
        monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", str(rows))
        for given, settings in (
            (inputs, options),
            (log, options),
            (segment, split),
            (as_log(segment), split),
        ):
            report = recaudit.audit(**given, options=settings)
            # A report may lack a metric only by saying why.
            skipped = {each.section for each in report.skipped}
            wanted = {key: value for key, value in facts(expected).items() if key[0] not in skipped}
            assert len(wanted) > 0.9 * len(facts(expected))
            assert facts(report) == pytest.approx(wanted, abs=1e-9)
            assert report.accessibility == expected.accessibility
            # The market's own spellings are merged too.
            assert warnings(report) == sorted(
                warnings(expected) + [("merged_labels", 1)] * (settings is split)
            )
            if settings is split:
                assert facts(report, {"market": "SE"}) == pytest.approx(wanted, abs=1e-9)


def test_a_label_is_one_group_and_one_arm_however_a_log_spells_it():
    inputs, options = untidy(0)
    log = as_log(inputs)
    log["impressions"] = log["impressions"].merge(inputs["users"][["user_id", "country"]])
    log["users"] = log["users"].drop(columns="country")
    sizes = [
        {size.group["country"]: size.size for size in report.groups if "country" in size.group}
        for report in (recaudit.audit(**given, options=options) for given in (inputs, log))
    ]
    assert sizes[0] == sizes[1] and sizes[0].keys() == {"Sweden", "Norway", None}
    arms = recaudit.audit(
        **log, options={"experiment": {"column": "country", "control": "norway"}}
    ).experiment.arms
    assert [(arm.name, arm.users) for arm in arms] == [
        ("norway", sizes[0]["Norway"]),
        ("Sweden", sizes[0]["Sweden"]),
    ]


@pytest.mark.slow
def test_arms_are_compared_alike_in_any_number_of_partitions(monkeypatch):
    inputs, _ = untidy(0)
    arms, changes = {"column": "country", "control": "Norway"}, []
    options = {"experiment": arms, "accept_doubts": ["arms_unbalanced"]}
    for rows in (10**6, 900):
        monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", str(rows))
        found = recaudit.audit(**as_log(inputs), options=options).experiment.changes
        changes.append(
            {(each.name, str(each.group)): (each.n, each.change, *(each.interval or ())) for each in found}
        )
    assert len(changes[0]["coverage", "{'country': 'Sweden'}"]) == 4
    assert all(changes[1][key] == pytest.approx(change) for key, change in changes[0].items())


class Length(UserMetric):
    """Mean number of items on a list."""

    name, label, better = "toy_length", "Length", "higher"

    def per_user(self, users):
        return (users.lists >= 0).sum(axis=1) * 1.0


class Places(Tally):
    name = "toy_places"

    def count(self, users):
        return int((users.lists >= 0).sum())

    def conclude(self, sums, audience, options, notes, measures):
        measures.metrics.append(
            MetricRow(name="toy_length", subject="items", group={"toy": "places"}, value=sums, n=1)
        )


@pytest.fixture
def toys():
    register(Length)
    register_tally(Places)
    yield
    del METRICS[Length.name], TALLIES[Places.name]


@pytest.mark.slow
@pytest.mark.usefixtures("toys")
@pytest.mark.parametrize("rows", [10**6, 1500])
def test_a_new_metric_and_a_new_tally_appear_in_every_kind_of_audit(rows, monkeypatch):
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", str(rows))
    inputs, _ = untidy(0)
    arms = {"experiment": {"column": "country", "control": "Norway"}}
    for given, options, scope in (
        (inputs, {}, {}),
        (as_log(inputs), {}, {}),
        (inputs, {"split_by": "country"}, {"country": "Sweden"}),
        (as_log(inputs), {"split_by": "country"}, {"country": "Sweden"}),
        (as_log(inputs), arms, {"country": "Sweden"}),
    ):
        report = recaudit.audit(**given, options=options)
        mean = report.metric("toy_length", scope)
        assert report.metric("toy_length", scope | {"toy": "places"}).value == pytest.approx(
            mean.value * mean.n
        )
        assert mean.n > 50


@pytest.mark.slow
@pytest.mark.parametrize("model", ["lists", "vectors"])
def test_each_segment_is_remedied_as_its_own_files_would_be(model):
    inputs, remedy = two_markets(model), {"name": "category_calibration", "strengths": [0.5]}
    options = {"k": 5, "min_group_size": 5, "remedies": [remedy], "accessibility": {"levels": []}}
    split, own = options | {"split_by": "market"}, files_of(inputs, "SE")

    def remedied(report, scope):
        (result,) = report.remedies["results"]
        return {row["name"]: row["value"] for row in result["metrics"] if row["group"] == scope}

    alone = remedied(recaudit.audit(**own, options=options), {})
    assert remedied(recaudit.audit(**inputs, options=split), {"market": "SE"}) == pytest.approx(alone)
    together = recaudit.rerank(**inputs, options=split, remedy=remedy["name"], strength=0.5)
    swedish = together[together.market == "SE"].drop(columns="market").reset_index(drop=True)
    pd.testing.assert_frame_equal(
        swedish, recaudit.rerank(**own, options=options, remedy=remedy["name"], strength=0.5)
    )

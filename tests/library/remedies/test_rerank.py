import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from recaudit import InputError, audit, rerank
from recaudit_service.cli import main
from tests.support.partitions import shop

pytestmark = pytest.mark.slow

OPTIONS = {"k": 5, "group_by": ["club"], "min_group_size": 5, "accessibility": {"items": 3}}
VECTORS = ("user_embeddings", "item_embeddings")


def without(*roles):
    return {role: frame for role, frame in shop(1).items() if role not in roles}


def assert_as_promised(report, remedied):
    (result,) = report.remedies["results"]
    assert result["fairness"]["after"] != result["fairness"]["before"]
    for row in result["metrics"]:
        found = remedied.metric(row["name"], row["group"])
        assert found.n == row["n"] and found.value == pytest.approx(row["value"], abs=1e-12), row
        assert list(found.interval or []) == pytest.approx(row["interval"] or [], abs=1e-12)


@pytest.mark.parametrize(
    ("remedy", "dropped", "more"),
    [
        ({"name": "multi_vector", "vectors": 3}, ["recommendations"], {"similarity": "cosine"}),
        ({"name": "category_calibration", "candidates": 12}, VECTORS, {"sample_users": 80}),
        (
            {"name": "popularity_calibration"},
            ["recommendations", "holdout"],
            {"holdout_share": 0.2, "accept_doubts": ["model_saw_holdout"]},
        ),
        # A stand-in is never measured on users who are only in a holdout, but uploaded lists for them are.
        (
            {"name": "category_calibration"},
            ["recommendations", "holdout", *VECTORS],
            {"recommender": "random"},
        ),
    ],
)
def test_auditing_the_lists_gives_the_figures_that_the_report_promised(remedy, dropped, more):
    inputs, options = without(*dropped), OPTIONS | more | {"remedies": [remedy | {"strengths": [0.7]}]}
    lists = rerank(remedy=remedy["name"], strength=0.7, options=options, **inputs)
    remedied = audit(**inputs | {"recommendations": lists}, options=OPTIONS | more)
    assert_as_promised(audit(**inputs, options=options), remedied)


@pytest.mark.parametrize("similarity", ["dot", "cosine"])
def test_the_new_vectors_give_the_same_lists_by_a_plain_inner_product(tmp_path, similarity):
    inputs, options = without("recommendations"), OPTIONS | {"similarity": similarity}
    lists = rerank(remedy="multi_vector", strength=1, options=options, embeddings_dir=tmp_path, **inputs)
    vectors = {role: tmp_path / f"{role}.parquet" for role in VECTORS}
    audit(**inputs | vectors, options=OPTIONS | {"multi_vector": True}, output_dir=tmp_path / "audit")
    served = pd.read_parquet(tmp_path / "audit/users.parquet").set_index("user_id")["items"].map(list)
    assert served[served.map(len) > 0].to_dict() == lists.groupby("user_id").item_id.agg(list).to_dict()


@pytest.mark.parametrize(
    ("remedy", "suffix"), [("multi_vector", "parquet"), ("popularity_calibration", "csv")]
)
def test_the_command_writes_the_same_lists_a_partition_at_a_time(tmp_path, monkeypatch, remedy, suffix):
    inputs, output = without("recommendations"), tmp_path / f"lists.{suffix}"
    whole = rerank(remedy=remedy, strength=0.5, options=OPTIONS, **inputs)
    flags = ["--remedy", remedy, "--strength", "0.5", "--output", output, "--options", json.dumps(OPTIONS)]
    for role, frame in inputs.items():
        frame.to_parquet(tmp_path / f"{role}.parquet")
        flags += [f"--{role.replace('_', '-')}", tmp_path / f"{role}.parquet"]
    flags += ["--embeddings-dir", tmp_path / "new"] * (remedy == "multi_vector")
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "1500")
    result = CliRunner().invoke(main, ["rerank", *map(str, flags)])
    assert result.exit_code == 0 and "partitions" in result.stderr, result.output
    written = (pd.read_csv if suffix == "csv" else pd.read_parquet)(output).astype(int)
    assert np.array_equal(written.sort_values(["user_id", "rank"]), whole.astype(int))
    if remedy == "multi_vector":
        assert pd.read_parquet(tmp_path / "new/item_embeddings.parquet").item_id.is_unique


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"remedy": "magic"}, "must be one of multi_vector"),
        ({"strength": 0}, "greater than 0"),
        ({"items": None}, "categories"),
        ({"ratings": None}, "Needs ratings"),
        ({"rating": 1}, "not an input role"),
        ({"options": {"k": 50}}, "longer than k"),
        ({"remedy": "multi_vector"}, "no recommendations"),
        ({"embeddings_dir": "unused"}, "has no embeddings"),
        ({"output": "lists.xlsx"}, r"\.parquet or \.csv"),
    ],
)
def test_a_refusal_leaves_an_earlier_file_as_it_was(tmp_path, change, words):
    (output := tmp_path / "lists.csv").write_text("earlier")
    with pytest.raises(InputError, match=words):
        rerank(**shop(1) | {"remedy": "category_calibration", "strength": 1, "output": output} | change)
    assert list(tmp_path.iterdir()) == [output] and output.read_text() == "earlier"


def test_an_input_is_never_overwritten(tmp_path):
    inputs, path = shop(1), tmp_path / "lists.csv"
    inputs.pop("recommendations").to_csv(path, index=False)
    with pytest.raises(InputError, match="is an input"):
        rerank(remedy="category_calibration", strength=1, output=path, recommendations=path, **inputs)

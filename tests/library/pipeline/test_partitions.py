"""Any number of partitions gives the report, the tables and the errors of one."""

import errno
import tempfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from recaudit import InputError, audit
from recaudit.pipeline.engines import spare_memory, spool
from recaudit.stats.moments import Frequencies, Halves, Moments, Quantiles
from tests.support.partitions import assert_same_audit, random_case, shop
from tests.support.soak import SOAK


@pytest.fixture
def split(monkeypatch):
    def audit_split(rows=400, **arguments):
        with monkeypatch.context() as patch:
            patch.setenv("RECAUDIT_PARTITION_ROWS", str(rows))
            return audit(**arguments)

    return audit_split


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12 if SOAK else 6))
def test_any_number_of_partitions_gives_the_audit_of_one(seed, split, tmp_path, monkeypatch):
    monkeypatch.setattr(spare_memory, "spare_bytes", lambda: (0, 20_000, 2**30)[seed % 3])
    inputs, options, rows = random_case(seed, tmp_path)
    audit(**inputs, options=options, output_dir=tmp_path / "whole")
    split(rows, **inputs, options=options, output_dir=tmp_path / "split")
    assert_same_audit(tmp_path / "split", tmp_path / "whole")


@pytest.mark.slow
def test_partitions_may_be_empty(split, tmp_path):
    inputs = shop(0, users=4)
    options = {"group_by": ["club"], "min_group_size": 1, "remedies": True, "accessibility": {"items": 4}}
    audit(**inputs, options=options, output_dir=tmp_path / "whole")
    split(40, **inputs, options=options, output_dir=tmp_path / "split")
    assert_same_audit(tmp_path / "split", tmp_path / "whole")


def test_tables_of_several_row_groups_are_compared_as_those_of_one(split):
    options = {"policy": "starter", "accessibility": {"levels": []}}
    whole, parted = (
        run(**shop(1), options=options, baseline=run(**shop(0), options=options)).comparison.changes
        for run in (audit, split)
    )
    assert any(each.paired for each in whole)
    assert [each.change for each in parted] == pytest.approx([each.change for each in whole], abs=1e-6)


@pytest.mark.parametrize("role", ["recommendations", "impressions", "ratings"])
def test_lists_of_categories_are_read_across_row_groups(role, tmp_path):
    items = pa.array([f"i{n % 7}" for n in range(60)]).dictionary_encode()
    lists = pa.table({"user_id": range(20), "items": pa.ListArray.from_arrays(range(0, 61, 3), items)})
    catalog = pa.table({"item_id": [f"i{n}" for n in range(20)], "categories": lists["items"]})
    for name, table in (("lists", lists), ("items", catalog)):
        parquet.write_table(table, tmp_path / f"{name}.parquet", row_group_size=8)
    report = audit(**{role: tmp_path / "lists.parquet"}, items=tmp_path / "items.parquet")
    assert report.metrics == audit(**{role: lists.to_pydict()}, items=catalog.to_pydict()).metrics


def _changed(role, change):
    return lambda inputs: inputs | {role: change(inputs[role].copy())}


def _late(column, value):
    def change(frame):
        frame[column] = frame[column].astype(object if isinstance(value, str) else float)
        frame.loc[len(frame) - 3, column] = value
        return frame

    return change


FAULTS = {
    "missing_id": _changed("ratings", _late("user_id", np.nan)),
    "invalid_number": _changed("ratings", _late("rating", np.inf)),
    "id_mismatch": _changed("recommendations", lambda lists: lists.assign(user_id=lists.user_id + 10**6)),
    "id_mismatch of items": _changed("items", lambda items: items.assign(item_id=items.item_id + 10**6)),
    "conflicting_values": _changed("users", lambda users: pd.concat([users, users[:1].assign(club="other")])),
    "duplicate_ids": _changed(
        "recommendations",
        lambda lists: pd.concat([each := lists.groupby("user_id").item_id.agg(list).reset_index(), each[:1]]),
    ),
    "swapped_inputs": lambda inputs: (
        inputs
        | {
            "user_embeddings": inputs["item_embeddings"].rename(columns={"item_id": "id"}),
            "item_embeddings": inputs["user_embeddings"].rename(columns={"user_id": "id"}),
        }
    ),
    "parts_differ": _changed(
        "ratings", lambda ratings: [ratings[:900], ratings[900:].drop(columns="rating")]
    ),
    "several_lists": _changed(
        "recommendations", lambda lists: [lists.assign(model="als"), lists.assign(model="bpr")]
    ),
    "empty_input": _changed("holdout", lambda holdout: holdout[:0]),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_bad_input_gets_the_error_that_one_partition_gives(fault, split):
    arguments = FAULTS[fault](shop(1, users=100)) | {"options": {"group_by": ["club"]}}
    with pytest.raises(InputError) as whole:
        audit(**arguments)
    with pytest.raises(InputError) as parts:
        split(**arguments)
    assert whole.value.code == fault.split()[0]
    assert (parts.value.code, parts.value.message) == (whole.value.code, whole.value.message)


def test_a_full_disk_is_a_clear_error_and_leaves_nothing(split, tmp_path, monkeypatch):
    write_values, written = spool.write_values, []

    def write_until_full(*arguments):
        if len(written) > 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        written.append(write_values(*arguments))

    monkeypatch.setattr(spare_memory, "spare_bytes", lambda: 0)
    monkeypatch.setattr(spool, "write_values", write_until_full)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(InputError, match=r"disk is full.*TMPDIR"):
        split(**shop(0, users=100))
    assert written and not list(tmp_path.iterdir())


def test_a_stand_in_that_cannot_fit_says_so(monkeypatch):
    monkeypatch.setenv("RECAUDIT_MAX_JOB_MEMORY_BYTES", "10000")
    with pytest.raises(InputError, match="all ratings in one process"):
        audit(ratings=shop(0, users=100)["ratings"])


def test_summaries_of_parts_add_up_to_that_of_the_whole():
    random = np.random.default_rng(0)
    values, keys = (
        random.gamma(1, size=50_000).round(1) + 1000,
        random.integers(2**64, size=50_000, dtype="u8"),
    )
    cuts = [0, 7, 7, 300, 20_000]

    def summed(kind, column):
        first, *rest = map(kind.of, np.split(column, cuts))
        return sum(rest, first)

    assert vars(summed(Moments, values)) == pytest.approx(vars(Moments.of(values)), rel=1e-9)
    assert summed(Quantiles, values).median == np.median(values)
    assert summed(Frequencies, values).quantile(1 / 3) == np.quantile(values, 1 / 3)
    halves = summed(Halves, keys)
    assert halves.cut == np.sort(keys)[25_000] and len(halves.middle) < 2500

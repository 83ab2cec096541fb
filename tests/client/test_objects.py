"""What the client writes for an object in memory is read as the object itself is."""

import io
import sys
from contextlib import nullcontext
from unittest import mock

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import dataset
from scipy import sparse

from recaudit_client import InputError
from recaudit_client.inputs import as_files
from tests.support.reading import Reader, cells_of, lists_of, vectors_of

RATINGS = pd.DataFrame({"user_id": ["a", "a", "b"], "item_id": [7, 8, 2**53 + 1], "rating": [5, 0.1, 3]})
VECTORS = np.arange(6, dtype=np.float32).reshape(3, 2) / 7
TIMES = pd.to_datetime(["2024-01-02 03:04:05", "2024-01-01 00:00:00", "2023-01-01 00:00:00"])
CASES = {
    "frame": {"ratings": RATINGS},
    "one row": {"ratings": RATINGS[:1]},
    "filtered": {"ratings": RATINGS[1:]},
    "parts": {"ratings": [RATINGS[:1], RATINGS[1:].reset_index(drop=True)]},
    "no names": {"ratings": RATINGS.set_axis(range(3), axis=1)},
    "two levels": {"ratings": RATINGS.set_index(["user_id", "item_id"])},
    "mixed ids": {"ratings": RATINGS.assign(item_id=[7, "x", 2**64])},
    "times": {"ratings": RATINGS.assign(timestamp=TIMES)},
    "categories": {"ratings": RATINGS.astype({"user_id": "category", "item_id": "Int64"})},
    "gaps": {"ratings": RATINGS, "users": pd.DataFrame({"user_id": ["a", "b"], "age": pd.array([3, None])})},
    "polars": {"ratings": pl.from_pandas(RATINGS)},
    "lazy": {"ratings": pl.from_pandas(RATINGS).lazy()},
    "arrow": {"ratings": pa.table(RATINGS)},
    "dataset": {"ratings": dataset.dataset(pa.table(RATINGS))},
    "duckdb": {"ratings": duckdb.sql("select 'a' as user_id, 7 as item_id")},
    "records": {"ratings": RATINGS.to_dict("records")},
    "record array": {"ratings": RATINGS.to_records(index=False)},
    "tuples": {"ratings": list(RATINGS.itertuples(index=False))},
    "sparse": {
        "ratings": sparse.coo_matrix(np.eye(3)),
        "item_ids": np.array(["x", "y", "z"]),
        "user_ids": range(3),
    },
    "array": {"item_embeddings": VECTORS, "item_ids": pd.Series([5, 3, 4])},
    "lists": {"item_embeddings": VECTORS.tolist(), "item_ids": ["x", "y", "z"], "item_biases": [1, 2, 3]},
    "by id": {"item_embeddings": dict(zip(np.array([5.0, 3, 4]), VECTORS, strict=True))},
    "vector column": {"item_embeddings": pd.DataFrame({"item_id": [5, 3, 4], "vector": list(VECTORS)})},
    "lists by user": {"recommendations": {np.int64(1): np.array([7, 8]), 2: range(2)}},
    "series": {
        "recommendations": pd.Series([[7, 8], [9]], pd.Index(["a", "b"], name="user_id"), name="items")
    },
}


def contents(snapshot):
    return (
        list(snapshot.user_ids),
        snapshot.ratings is not None and cells_of(snapshot),
        snapshot.lists is not None and lists_of(snapshot),
        snapshot.item_vectors is not None and vectors_of(snapshot),
        [warning.code for warning in snapshot.warnings],
    )


@pytest.mark.parametrize("has_arrow", [True, False], ids=["with pyarrow", "without"])
@pytest.mark.parametrize("case", CASES)
def test_the_service_reads_what_a_local_audit_would(tmp_path, case, has_arrow):
    is_arrows = case in ("arrow", "dataset", "duckdb")
    with nullcontext() if has_arrow or is_arrows else mock.patch.dict(sys.modules, pyarrow=None):
        files = {role: as_files(role, value, tmp_path) for role, value in CASES[case].items()}
    paths = {role: [file.path for file in parts] for role, parts in files.items()}
    assert contents(Reader(tmp_path)(**paths)) == contents(Reader(tmp_path)(**CASES[case]))


@pytest.mark.parametrize("value", [b"a,b", io.StringIO("a,b"), 7, "no-such-file.csv"])
def test_what_is_no_table_is_refused(tmp_path, value):
    with pytest.raises(InputError, match="ratings"):
        as_files("ratings", value, tmp_path)

"""The quick ways through long columns give what plain ones do."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from recaudit import audit
from recaudit.core.arrays import Sparse
from recaudit.data import products
from recaudit.inputs.columns import id_columns, ids
from recaudit.metrics.signatures import ShareSums
from recaudit.stats.lineup import Lineup
from recaudit.stats.moments import Moments
from recaudit.stats.search import moments
from tests.support.partitions import assert_same_audit, shop
from tests.support.reading import Reader, cells_of


@pytest.mark.parametrize("few_rows", [0, ids.FEW_ROWS])
def test_ratings_merge_as_in_pandas_for_short_and_long_profiles(few_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(ids, "FEW_ROWS", few_rows)
    random = np.random.default_rng(0)
    users = random.permutation(np.repeat(np.arange(9) * 3, [1, 1, 2, 31, 32, 33, 256, 257, 900]))
    items = np.where(users < 6, 5, random.integers(400, size=len(users)))
    frame = pd.DataFrame({"user_id": users, "item_id": items, "rating": random.integers(1, 6, len(users))})
    expected = frame.astype({"user_id": str, "item_id": str}).groupby(["user_id", "item_id"]).rating.mean()
    snapshot = Reader(tmp_path)(ratings=frame)
    assert cells_of(snapshot) == pytest.approx(expected.to_dict())
    assert snapshot.ratings.has_canonical_format


def test_lists_in_order_are_read_as_shuffled_ones_are(tmp_path):
    random, read = np.random.default_rng(0), Reader(tmp_path)
    rows = [(user, random.integers(-1, 12), rank) for rank in range(8) for user in range(rank, 30)]
    frame = pd.DataFrame(rows, columns=["user_id", "item_id", "rank"])
    ordered, shuffled = (
        read({"k": 5}, recommendations=each) for each in (frame, frame.sample(frac=1, random_state=0))
    )
    assert ordered.lists.shape == (30, 5) and (ordered.lists == shuffled.lists).all()
    dropped = [each.reading["recommendations"]["rows_dropped"] for each in (ordered, shuffled)]
    assert dropped[0] == dropped[1] and dropped[0].keys() == {"padding", "past_k", "duplicate_list_items"}


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([2**31 - 1, 0], pa.int64(), np.int32),
        ([2**31, 0], pa.uint32(), np.int64),
        ([2**63 - 1, 0], pa.uint64(), np.int64),
        ([2**63, 0], pa.uint64(), None),
        ([5, -1], pa.int8(), None),
    ],
)
def test_integer_ids_lose_nothing(values, kind, expected):
    integers = id_columns.as_integers(pa.chunked_array([values[:1], [], values[1:]], kind))
    assert integers is None if expected is None else (integers.dtype, list(integers)) == (expected, values)


@pytest.mark.parametrize("step", [1, 7, 2**20, 2**47])
def test_integer_ids_are_numbered_as_they_come_however_far_apart(step):
    integers = np.random.default_rng(0).integers(60_000, size=100_000) * step
    codes, distinct = pd.factorize(integers)
    found = ids.IntegerIds(integers)
    assert (found.codes == codes).all() and found.distinct.to_pylist() == distinct.tolist()


@pytest.mark.parametrize("largest_dense", [0, 100])
def test_pairs_are_counted_as_by_a_product(largest_dense, monkeypatch):
    monkeypatch.setattr(products, "LARGEST_DENSE_POOL", largest_dense)
    sets, pool = np.random.default_rng(0).random((200, 30)) < 0.3, np.arange(1, 30, 3)
    members = sets[:, pool].astype(int)
    assert (products.together(Sparse(sets * 1.0), pool).toarray() == np.triu(members.T @ members, 1)).all()


@pytest.mark.parametrize("largest_dense", [0, 100])
@pytest.mark.parametrize("diagonal", [0, 1])
def test_columns_are_multiplied_as_by_a_product(largest_dense, diagonal, monkeypatch):
    monkeypatch.setattr(products, "LARGEST_DENSE_PRODUCT", largest_dense)
    random = np.random.default_rng(0)
    values = random.integers(2**16, size=(200, 30)) * (random.random((200, 30)) < 0.1)
    found = products.column_products(Sparse(values), diagonal)
    assert (found.toarray() == np.triu(values.T @ values, diagonal)).all()


def test_a_measure_has_no_products_for_a_user_who_lacks_one_of_its_values():
    first, second = np.array([[2, 3, np.nan], [5, np.nan, 7]])
    assert moments.products([[first], [], [first, second]], 3).tolist() == [
        [1, 2, 4, 1, 1, 2, 5, 4, 10, 25],
        [1, 3, 9, 1, 0, 0, 0, 0, 0, 0],
        [0, 0, 0, 1, 0, 0, 0, 0, 0, 0],
    ]
    assert moments.products([[first[:0]], []], 0).shape == (0, 4)


@pytest.mark.parametrize("width", [1, 20, 100])
def test_categories_are_summed_as_by_products(width):
    random = np.random.default_rng(0)
    sets = random.random((50, 300)) < random.choice([0, 0.01, 0.3], (50, 1))
    members = random.random((300, width)) < random.choice([0, 0.1, 1], (300, 1))
    sizes, known = np.maximum(members.sum(1, keepdims=True), 1), sets @ (members.any(1) * 1)
    found = products.category_sums(Sparse(sets * 1.0), Sparse(members * 1.0))
    assert (found.counts.toarray() == sets @ (members * 1)).all() and (found.known == known).all()
    np.testing.assert_allclose(found.shares.toarray() * known[:, None], sets @ (members / sizes))
    np.testing.assert_allclose(found.squares, np.square(sets @ (members / np.sqrt(sizes))).sum(1))


def test_shared_entries_are_those_of_a_product():
    random = np.random.default_rng(0)
    few, many = random.random((2, 400, 40)) < random.choice([0, 0.03, 0.5, 1], (2, 400, 1))
    assert products.shared_entries(Sparse(few * 1.0), Sparse(many * 1.0)) == (few & many).sum()


def test_a_lineup_gives_each_group_the_moments_of_its_complete_users():
    random = np.random.default_rng(0)
    values = np.where(np.arange(3000) % 7, 1e6 + random.exponential(size=3000), np.nan)
    rows = {
        "none": [],
        "all": range(3000),
        "blank": [0, 7],
        "one": [7, 8],
        "some": range(5, 900),
        "end": [14],
    }
    members = {group: np.array(some, np.int64) for group, some in rows.items()}
    lineup = Lineup.of(members).among(~np.isnan(values))
    found = dict(zip(lineup.places, lineup.moments(lineup.take(values)), strict=True))
    assert list(found) == ["all", "one", "some"]
    for group, own_moments in found.items():
        own = values[members[group]][members[group] % 7 > 0]
        assert (lineup.take(values)[lineup.places[group]] == own).all()
        assert vars(own_moments) == pytest.approx(vars(Moments.of(own)))
    for nobody in (Lineup.of({}), Lineup.of({"none": members["none"]}), lineup):
        empty = nobody.among(np.zeros(3000, bool))
        assert empty.moments(empty.take(values)) == []


def test_groups_that_overlap_each_get_their_own_shares():
    random = np.random.default_rng(0)
    shares = random.random((3000, 5)) * (random.random((3000, 5)) < 0.5)
    members = [np.flatnonzero(random.random(3000) < chance) for chance in (1, 0, 0.001, 0.5)]
    for users, sums in zip(members, ShareSums.by_group(Sparse(shares), members), strict=True):
        assert sums.count == len(users)
        np.testing.assert_allclose([sums.totals, sums.squares], [(shares[users] ** n).sum(0) for n in (1, 2)])


@pytest.mark.slow
def test_partitions_of_long_integer_columns_give_the_audit_of_one(tmp_path, monkeypatch):
    """With no repeats, ratings stay as narrow as they were packed, and ids index tables of their own."""
    inputs, options = shop(0), {"group_by": ["club"], "accessibility": {"items": 6}, "remedies": True}
    inputs["ratings"] = (
        inputs["ratings"].drop_duplicates(["user_id", "item_id"]).assign(rating=lambda rows: rows.rating * 25)
    )
    audit(**inputs, options=options, output_dir=tmp_path / "whole")
    monkeypatch.setattr(ids, "FEW_ROWS", 0)
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "9000")
    audit(**inputs, options=options, output_dir=tmp_path / "split")
    assert_same_audit(tmp_path / "split", tmp_path / "whole")
    schema = parquet.read_schema(tmp_path / "split/users.parquet")
    assert schema.field("items").type.value_type == pa.large_string()

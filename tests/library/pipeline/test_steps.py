"""What passes between steps: Arrow and JSON, in bins that make up partitions."""

import json
from collections import Counter
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recaudit.core.arrays import Sparse, highest
from recaudit.core.portable import as_record, from_buffer, to_buffer
from recaudit.pipeline import sizing
from recaudit.pipeline.engines.bins import Division, Gatherer, Piece, hashes_of, in_bins
from recaudit.pipeline.engines.spool import DamagedFile, read_value, write_values
from recaudit.pipeline.options import parse_options
from recaudit.pipeline.planning.plan import View
from recaudit.stats.moments import Moments


def test_values_come_back_as_they_were():
    options = parse_options({"k": 3, "group_by": [{"column": "age", "bins": [1, 2]}], "remedies": True})
    plain = {
        (View(("market",)), None): [Moments(2, 0.1, float("inf")), frozenset("ab"), Counter({("a", "b"): 2})],
        np.uint64(2**64 - 1): (options, datetime(2026, 3, 1, tzinfo=UTC), "\x00é", 2**70),
    }
    assert from_buffer(to_buffer(plain)) == plain
    flags, matrix = np.eye(3, dtype=bool)[:, :2], Sparse(np.eye(3, dtype=np.int8))
    frame, ids = pd.DataFrame({"club": pd.Series(["a", None], dtype="string")}), pd.Index(["b", "a"])
    table = pa.table({"user": range(1000), "label": pa.array(["x", None] * 500).dictionary_encode()})[10:12]
    found = from_buffer(content := to_buffer([flags, matrix, frame, ids, table, flags]))
    assert (
        (found[0] == flags).all()
        and found[0].dtype == bool
        and found[0].flags.writeable
        and found[5] is found[0]
    )
    assert (found[1] != matrix).nnz == 0 and found[1].dtype == np.int8
    assert found[2].club.isna().tolist() == [False, True] and found[3].equals(ids) and found[4].equals(table)
    assert content.size < 6000


@pytest.mark.parametrize("name", ["subprocess:Popen", "recaudit.api:audit", "recaudit_service.__main__:main"])
def test_a_file_cannot_name_code_to_run(name):
    record = as_record(None).replace_schema_metadata({"nodes": json.dumps([[name, "ls"], ["list", [0]]])})
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), record.schema) as writer:
        writer.write_batch(record)
    with pytest.raises(TypeError, match="no record of recaudit's"):
        from_buffer(sink.getvalue())


@pytest.mark.parametrize(
    "harm", [lambda data: data[:-30], lambda data: b"", lambda data: data.replace(b"\x07" * 64, bytes(64))]
)
def test_a_damaged_file_is_never_taken_for_rows(harm, tmp_path):
    write_values([1, np.full(1000, 7, np.uint8)], path := tmp_path / "values.arrow")
    assert read_value(pa.OSFile(str(path)), 1).sum() == 7000
    path.write_bytes(harm(path.read_bytes()))
    with pytest.raises(DamagedFile):
        read_value(pa.OSFile(str(path)), 1)


@pytest.mark.parametrize(("bins", "count"), [(1, 1), (1, 3), (6, 6), (6, 2), (7, 3), (4, 12)])
def test_partitions_hold_each_row_once_and_each_user_whole_and_in_order(bins, count):
    users, division = np.random.default_rng(0).integers(500, size=3000), Division(bins, count)
    tables = [pa.table({"user": users[:1000], "row": range(1000)})]
    tables.append(pa.table({"user": users[1000:].astype(str), "row": range(1000, 3000)}))
    binned = in_bins([Piece("ratings", None, table) for table in tables], bins)
    partitions = [
        [
            row
            for own in division.bins_of(number)
            for piece in binned[own]
            for row in division.own_rows(number, piece.rows)["row"].to_pylist()
        ]
        for number in range(count)
    ]
    assert sorted(row for rows in partitions for row in rows) == list(range(3000))
    assert sum(len(set(users[rows])) for rows in partitions) == len(set(users))
    assert all(pd.Series(rows).groupby(users[rows]).is_monotonic_increasing.all() for rows in partitions)
    assert min(map(len, partitions)) > 3000 / count / 2


def test_ids_that_nearly_match_are_in_one_partition():
    assert len(set(hashes_of(pa.array(["7", "007", "b'7'"]))) | set(hashes_of(pa.array([7])))) == 1


def test_files_that_hold_more_rows_than_their_size_suggests_get_more_partitions(monkeypatch):
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "100")
    assert [Division.of(8, rows).count for rows in (50, 400, 700, 1000, 4000)] == [1, 4, 8, 8, 40]
    assert Division.of(4, 410).count == 4


def test_many_segments_get_half_the_partitions_if_memory_and_the_settings_allow(monkeypatch):
    def count(segments, gib):
        monkeypatch.setattr(sizing, "usable_memory", lambda: gib * 2**30)
        return Division(6, 6).for_segments(segments).count

    assert (count(100, 8), count(3, 8), count(100, 4)) == (3, 6, 6)
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "4000000")
    assert count(100, 8) == 6


@given(st.lists(st.integers(0, 4), max_size=12), st.integers(0, 13))
def test_the_highest_values_are_those_of_a_stable_sort(values, count):
    values = np.array(values)
    assert highest(values, count).tolist() == sorted(np.argsort(-values, kind="stable")[:count])


def test_lists_keep_their_entries_in_their_bins():
    users = np.arange(200)
    lists = pa.array([list(range(user, user + user % 4)) for user in users], pa.list_(pa.int32()))
    rows = pa.table({"user": users, "items": lists, "names": lists.cast(pa.list_(pa.string()))})
    binned = in_bins([Piece("log", None, rows[7:90]), Piece("log", None, rows[90:])], 5)
    assert pa.concat_tables(piece.rows for own in binned for piece in own).sort_by("user").equals(rows[7:])


def test_small_pieces_are_kept_together_and_in_order():
    kept, rows = [], pa.table({"user": np.arange(900) % 50, "row": np.arange(900)})
    gatherer = Gatherer(kept.append, most_bytes=4 * 1600)
    for start in range(0, 900, 100):
        gatherer.add(in_bins([Piece("ratings", None, rows[start : start + 100])], 4))
    gatherer.flush()
    assert [[len(own) for own in binned] for binned in kept] == [[1] * 4] * 3
    for number, (whole,) in enumerate(in_bins([Piece("ratings", None, rows)], 4)):
        assert pa.concat_tables(binned[number][0].rows for binned in kept).equals(whole.rows)

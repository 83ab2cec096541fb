"""What reading a share leaves in storage."""

import numpy as np
import pyarrow as pa
import pytest

from recaudit.pipeline.splitting.runs import (
    Keyed,
    buckets_of,
    each_stretch,
    piece_of,
    pieces_of,
    sorted_by_bucket,
    write_run,
)
from recaudit_service.platform.storage import FolderStorage
from recaudit_workers.jobs.sealed import save_in_parts
from recaudit_workers.jobs.steps import Sliced


@pytest.mark.parametrize("count", [1, 2, 3, 7, 48])
def test_a_share_in_storage_gives_each_partition_the_rows_that_its_runs_do(count, tmp_path):
    random, runs = np.random.default_rng(0), []
    for number, (size, kind) in enumerate([(900, "i4"), (3, "i4"), (500, "i4"), (400, str), (700, "i4")]):
        users = pa.array(random.integers(500, size=size).astype(kind))
        table = pa.table({"user": users, "row": 1000 * number + np.arange(size)})
        (run,) = sorted_by_bucket([Keyed(("ratings", None), table, buckets_of(users))], 48)
        runs.append(write_run(*run, tmp_path / f"run-{number}"))
    storage = FolderStorage(tmp_path / "storage")
    starts = save_in_parts(storage, "share", each_stretch(runs, 48), "seal")

    def rows(pieces):
        return [row for piece in pieces for row in piece.table["row"].to_pylist()]

    assert len(starts) == 4
    for number in range(count):
        expected = rows(
            filter(None, (piece_of(run.file.mapped(), run.starts, number, count) for run in runs))
        )
        local = pieces_of(runs, number, count)["ratings", None]
        stored = Sliced(["share"], [starts], 48, count).load(storage, number, "seal")["ratings", None]
        assert rows(local) == expected and sorted(rows(stored)) == sorted(expected)
        assert len(local) <= 3 and (count != 3 or len(stored) == 3)

"""Rows wait in memory while there is some to spare, and on scratch after that."""

import os
import tempfile

import pytest

from recaudit import audit
from recaudit.pipeline import sizing
from recaudit.pipeline.engines import spare_memory
from tests.support.partitions import shop


class Holder:
    pass


@pytest.fixture
def spare(monkeypatch):
    def leave(size):
        # Earlier tests' tracebacks may still hold some.
        most = size + sum(spare_memory._taken)
        monkeypatch.setattr(spare_memory, "spare_bytes", lambda: most)

    return leave


def test_bytes_are_free_again_when_their_holder_goes(spare):
    spare(2**40)
    first, second = Holder(), Holder()
    assert spare_memory.may_keep(first, 2**39 + 2**38) and not spare_memory.may_keep(second, 2**39)
    del first
    assert spare_memory.may_keep(second, 2**39)


@pytest.mark.parametrize("threads", [1, 2, 5, 64])
@pytest.mark.parametrize("gib", [0.25, 1, 2, 3, 8])
def test_spare_memory_stays_within_the_limit_for_partitions(threads, gib, monkeypatch):
    monkeypatch.setattr(sizing, "usable_memory", lambda: int(gib * 2**30))
    monkeypatch.setattr(sizing, "thread_count", lambda: threads)
    working = min(threads, sizing.partitions_at_once()) * sizing.partition_rows() * sizing.BYTES_PER_ROW
    assert 0 <= sizing.spare_bytes() <= min(working, min(3, gib / 2) * 2**30 - working)
    assert sizing.spare_bytes() or gib < 8 or threads == 64


@pytest.mark.slow
def test_what_fits_is_not_written_and_no_number_changes(spare, tmp_path, monkeypatch):
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "1000")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    inputs, options = shop(0), {"group_by": ["club"], "accessibility": {"items": 4}}

    def audited(size):
        spare(size)
        written = set()

        def note(stage, done):
            written.update(name for _, _, names in os.walk(tmp_path) for name in names)

        report = audit(**inputs, options=options, progress=note)
        return report.metrics, {name for name in written if name.startswith("spool-")}

    before = sum(spare_memory._taken)
    (on_disk, every), (mixed, some), (in_memory, none) = map(audited, (0, 60_000, 2**30))
    assert on_disk == mixed == in_memory
    assert len(every) > len(some) > len(none) == 0
    assert sum(spare_memory._taken) <= before

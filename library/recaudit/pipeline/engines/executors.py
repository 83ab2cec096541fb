"""What Spark's executors run. All that passes between steps is rows of `ROWS`.

A row's `place` holds its task's number and then its own, so sorting by it restores the files' order.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pyarrow as pa

from recaudit.core.errors import InputError
from recaudit.core.kernels.threads import single_threaded_blas
from recaudit.core.portable import from_buffer, to_buffer
from recaudit.pipeline.engines.spool import Spool
from recaudit.pipeline.engines.steps import Step, Workplace

ROWS = "place long, bin long, content binary"
ANSWER = -1
"""In the place of a bin."""
ROW_BITS, PIECE_BITS, TASK_PIECE_BITS = 20, 32, 12
"""A place is a part, a piece of it, and a row. A piece is a Spark task, and a number within that."""
PIECE_BYTES = 2**26
Batches = Iterable[pa.RecordBatch]


class Refusal(NamedTuple):
    code: str
    message: str


@dataclass(frozen=True)
class Task:
    step: bytes
    limits: dict[str, str]
    chunk_bytes: int
    """Answers are cut to this size, so that the driver can fetch as little at a time as it must."""

    def start(self) -> Step[Any]:
        """An executor keeps to the driver's limits, and to the cores of its task."""
        from pyspark import TaskContext

        context = TaskContext.get()
        os.environ.update(self.limits, RECAUDIT_THREADS=str(context.cpus() if context else 1))
        step: Step[Any] = from_buffer(self.step)
        return step

    def run(
        self, step: Step[Any], given: Any, number: int, scratch: Path | None = None
    ) -> Iterator[pa.RecordBatch]:
        places = count(number << ROW_BITS)
        with TemporaryDirectory(prefix="recaudit-", dir=scratch) as folder:
            spool = Spool(Path(folder))
            try:
                with single_threaded_blas():
                    answer = step(given, Workplace(Path(folder), spool.keep))
            except InputError as error:
                answer = Refusal(error.code, error.message)
                spool.clear()
            content = to_buffer(answer)
            for start in range(0, content.size, self.chunk_bytes):
                yield _row(next(places), ANSWER, content[start : start + self.chunk_bytes])
            for own in range(spool.width):
                for value in spool.values_at(own):
                    yield from (
                        []
                        if isinstance(value, list) and not value
                        else [_row(next(places), own, to_buffer(value))]
                    )


def _row(place: int, own_bin: int, content: pa.Buffer) -> pa.RecordBatch:
    return pa.record_batch(
        {"place": [place], "bin": [own_bin], "content": pa.array([memoryview(content)], pa.binary())}
    )


def find_lacking(sizes: dict[str, int], batches: Batches) -> Iterator[pa.RecordBatch]:
    lacking = [
        name
        for name, size in sizes.items()
        if not os.access(name, os.R_OK) or Path(name).stat().st_size != size
    ]
    for _ in batches:
        yield pa.record_batch({"path": pa.array(lacking, pa.string())})


def read_files(task: Task, sent: bytes, batches: Batches) -> Iterator[pa.RecordBatch]:
    step, parts = task.start(), list(from_buffer(sent).items())
    for number, part in (parts[place] for batch in batches for place in batch["id"].to_pylist()):
        sources = [replace(source, data=Path(source.data)) for source in part.sources]
        yield from task.run(step, replace(part, sources=sources), number << PIECE_BITS)


def read_frame(task: Task, number: int, sent: bytes, batches: Batches) -> Iterator[pa.RecordBatch]:
    from pyspark import TaskContext

    step, part, context = task.start(), from_buffer(sent), TaskContext.get()
    first, (source,) = (context.partitionId() if context else 0) << TASK_PIECE_BITS, part.sources
    for piece, table in enumerate(_joined(batches), first):
        named = replace(source, name=f"{source.name} (a part of the DataFrame)", data=table)
        yield from task.run(step, replace(part, sources=[named], piece=piece), number << PIECE_BITS | piece)


def _joined(batches: Batches) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) >= PIECE_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def map_gathered(task: Task, batches: Batches) -> Iterator[pa.RecordBatch]:
    step = task.start()
    for partition, rows in groupby(_contents(batches, "partition"), lambda row: row[0]):
        pieces = chain.from_iterable(from_buffer(content) for _, content in rows if content)
        yield from task.run(step, (partition, pieces), partition)


def map_states(task: Task, batches: Batches) -> Iterator[pa.RecordBatch]:
    step = task.start()
    for place, content in _contents(batches, "place"):
        yield from task.run(step, from_buffer(content), place >> ROW_BITS)


def _contents(batches: Batches, key: str) -> Iterator[tuple[int, bytes]]:
    for batch in batches:
        for number, content in zip(batch[key].to_pylist(), batch["content"], strict=True):
            yield number, content.as_py()

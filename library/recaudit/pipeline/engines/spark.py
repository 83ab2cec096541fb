"""The engine for a cluster. Executors read the files, Spark shuffles the rows, and executors run every step.

It keeps to the DataFrame API, which is all that Spark Connect has. Only answers come back to the driver:
sums, and the users table, a little at a time.
"""

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from importlib.machinery import ModuleSpec
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from recaudit.core.errors import InputError
from recaudit.core.limits import Limits
from recaudit.core.portable import from_buffer, to_buffer
from recaudit.core.progress import Counted, Progress
from recaudit.inputs.formats.sources import Source, Sources, is_spark_frame
from recaudit.pipeline.engines import executors
from recaudit.pipeline.engines.bins import Division
from recaudit.pipeline.engines.executors import ANSWER, ROWS, Refusal, Task
from recaudit.pipeline.engines.local import Engine
from recaudit.pipeline.engines.steps import Answer, Part, Partitions, Step

MOST_FETCHED_BYTES = 2**26
REACH_TASKS = 8
"""So many tasks must all see a file before executors are told to read it."""


@contextmanager
def engine_for(sources: Sources, url: str | None, otherwise: Engine) -> Iterator[tuple[Sources, Engine]]:
    """Spark's, if a source is its DataFrame or there is a `url`. A session opened here is stopped."""
    frames = [part.data for parts in sources.values() for part in parts if is_spark_frame(part.data)]
    if not (frames or url):
        yield sources, otherwise
        return
    session, is_ours = (frames[0].sparkSession, False) if frames else _session(str(url))
    engine = SparkEngine(session, otherwise.scratch)
    try:
        yield {role: list(map(engine.fingerprinted, parts)) for role, parts in sources.items()}, engine
    finally:
        for partitions in engine.made:
            partitions.release()
        if is_ours:
            session.stop()


def _name_main_module() -> None:
    """PySpark takes a process with no main file, as a spawned worker is, for its doctests, and may exit."""
    if not hasattr(main := sys.modules["__main__"], "__file__"):
        main.__spec__ = main.__spec__ or ModuleSpec("__main__", None)


def _session(url: str) -> tuple[Any, bool]:
    _name_main_module()
    try:
        from pyspark.errors import PySparkRuntimeError
        from pyspark.sql import SparkSession
    except ImportError:
        raise InputError(
            "missing_extra", "Spark needs recaudit's `spark` extra: pip install '.[spark]' in a clone."
        ) from None
    if active := SparkSession.getActiveSession():
        return active, False
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    builder = SparkSession.builder.appName("recaudit")
    if url.startswith("sc://"):
        builder = builder.remote(url)
    else:
        builder = builder.master(url).config("spark.ui.showConsoleProgress", False)
    try:
        return builder.getOrCreate(), True
    except PySparkRuntimeError as error:
        message = f"Spark did not start. Install Java 17 or later, or set JAVA_HOME to it. {error}"
    except Exception as error:  # Java's own errors arrive as Py4J's.
        message = f"Spark did not start at {url.partition(';')[0]}: {' '.join(str(error).splitlines()[:2])}"
    raise InputError("spark_unavailable", message)


class SparkEngine(Engine):
    always_splits = True

    def __init__(self, session: Any, scratch: Path | None) -> None:
        super().__init__(scratch)
        self.session, self.made = session, list[SparkPartitions]()
        self._rows: dict[str | None, int] = {}

    def fingerprinted(self, source: Source) -> Source:
        """A DataFrame has no bytes to hash, so its provenance is a hash of its rows in any order."""
        if not is_spark_frame(source.data):
            return source
        rows, digest = source.data.selectExpr(
            "count(*)", "sum(cast(xxhash64(cast(struct(*) as string)) as decimal(38)))"
        ).first()
        sha256 = hashlib.sha256(f"{source.data.schema.json()} {rows} {digest}".encode()).hexdigest()
        self._rows[sha256] = rows
        # No task would start for a DataFrame with no rows, and so none could say what is wrong.
        return Source(source.name, source.data if rows else source.data.toArrow(), sha256)

    def rows_in(self, source: Source) -> int:
        return self._rows[source.sha256] if is_spark_frame(source.data) else super().rows_in(source)

    def collected(self, sources: Sources) -> Sources:
        return {
            role: [
                replace(part, data=part.data.toArrow()) if is_spark_frame(part.data) else part
                for part in parts
            ]
            for role, parts in sources.items()
        }

    def partitions(self, scratch: Path, progress: Progress) -> Partitions:
        self.made.append(SparkPartitions(self.session, scratch, progress, _fetched_bytes(self.session)))
        return self.made[-1]


def _fetched_bytes(session: Any) -> int:
    """How much one job may bring to the driver."""
    setting = session.conf.get("spark.driver.maxResultSize", "1g")
    number, unit = re.findall(r"(\d+)\s*([kmgtp]?)", setting.lower())[0]
    limit = int(number) * 1024 ** " kmgtp".index(unit or " ")
    return min(MOST_FETCHED_BYTES, limit // 4 or MOST_FETCHED_BYTES)


@dataclass
class SparkPartitions:
    """If an executor is lost, Spark works out its partitions again from the steps that made them."""

    session: Any
    scratch: Path
    progress: Progress
    fetched_bytes: int
    _read: list[Any] = field(default_factory=list)
    _states: Any = None
    _count: int = 0
    _are_gathered: bool = False
    _persisted: list[Any] = field(default_factory=list)

    def read(self, step: Step[Answer], parts: list[Part]) -> Iterator[Answer]:
        task, reachable = self._task(step), self._reachable(parts)
        by_path, frames = {}, []
        for number, part in enumerate(parts):
            if is_spark_frame(frame := part.sources[0].data):
                sent = bytes(to_buffer(replace(part, sources=[replace(part.sources[0], data=None)])))
                frames.append(frame.mapInArrow(partial(executors.read_frame, task, number, sent), ROWS))
            elif all(
                isinstance(source.data, Path) and str(source.data.resolve()) in reachable
                for source in part.sources
            ):
                sources = [replace(source, data=str(source.data.resolve())) for source in part.sources]
                by_path[number] = replace(part, sources=sources)
            else:
                rows = task.run(step, part, number << executors.PIECE_BITS, self.scratch)
                frames.append(self.session.createDataFrame(pa.Table.from_batches(rows), ROWS))
        if by_path:
            tasks = self.session.range(len(by_path), numPartitions=len(by_path))
            frames.append(
                tasks.mapInArrow(partial(executors.read_files, task, bytes(to_buffer(by_path))), ROWS)
            )
        results = self._persist(reduce(lambda ours, theirs: ours.union(theirs), frames))
        self._read.append(results.where(f"bin != {ANSWER}").selectExpr(f"{len(self._read)} AS call", "*"))
        return self._answers(results, "reading")

    def divide(self, division: Division) -> None:
        bins, count = division.bins, division.count
        # The inverse of `Division.bins_of`.
        first = f"bin * {count} div {bins}" if count > bins else f"((bin + 1) * {count} - 1) div {bins}"
        last = f"((bin + 1) * {count} - 1) div {bins}"
        rows = reduce(lambda ours, theirs: ours.union(theirs), self._read)
        rows = rows.selectExpr(f"explode(sequence({first}, {last})) AS partition", "call", "place", "content")
        # A partition with no rows has a census too.
        every = self.session.range(count).selectExpr("id", "-1", "0L", "CAST(NULL AS BINARY)")
        self._states = (
            rows.union(every)
            .repartition(count, "partition")
            .sortWithinPartitions("partition", "call", "place")
        )
        self._count, self._are_gathered = count, True

    def map(self, step: Step[Answer], stage: str, advances: bool = False) -> Iterator[Answer]:
        self.progress(stage, Counted(0, self._count))
        work = executors.map_gathered if self._are_gathered else executors.map_states
        results = self._persist(self._states.mapInArrow(partial(work, self._task(step)), ROWS))
        if advances:
            self._states, self._are_gathered = results.where(f"bin != {ANSWER}"), False
        return self._answers(results, stage)

    def release(self) -> None:
        while self._persisted:
            self._persisted.pop().unpersist()

    def _task(self, step: Step[Any]) -> Task:
        limits = {f"RECAUDIT_{name.upper()}": str(value) for name, value in Limits()}
        return Task(bytes(to_buffer(step)), limits, self.fetched_bytes // 4)

    def _persist(self, frame: Any) -> Any:
        from pyspark import StorageLevel

        self._persisted.append(frame.persist(StorageLevel.DISK_ONLY))
        return self._persisted[-1]

    def _reachable(self, parts: list[Part]) -> set[str]:
        """The files that executors see at the same path and size. The driver reads any others for them."""
        paths = [
            source.data.resolve()
            for part in parts
            for source in part.sources
            if isinstance(source.data, Path)
        ]
        if not (sizes := {str(path): path.stat().st_size for path in paths}):
            return set()
        tasks = self.session.range(REACH_TASKS, numPartitions=REACH_TASKS)
        lacking = tasks.mapInArrow(partial(executors.find_lacking, sizes), "path string").distinct()
        return sizes.keys() - set(lacking.toArrow()["path"].to_pylist())

    def _answers(self, results: Any, stage: str) -> Iterator[Any]:
        """In order. Bad input, which Spark would try again, comes as an answer."""
        answers = results.where(f"bin = {ANSWER}")
        sizes = answers.selectExpr("place", "length(content) AS size").toArrow().sort_by("place")
        places, waves = sizes["place"].to_numpy(), np.cumsum(sizes["size"].to_numpy()) // self.fetched_bytes
        # Each wave would otherwise read all the states again.
        answers = self._persist(answers) if waves.any() else answers

        def chunks() -> Iterator[tuple[int, bytes]]:
            for wave in np.split(places, np.flatnonzero(np.diff(waves)) + 1) if len(places) else ():
                rows = answers.where(f"place BETWEEN {wave[0]} AND {wave[-1]}").toArrow().sort_by("place")
                yield from zip(rows["place"].to_pylist(), rows["content"].to_pylist(), strict=True)

        count = len(np.unique(places >> executors.ROW_BITS))
        for done, (_, own) in enumerate(groupby(chunks(), lambda chunk: chunk[0] >> executors.ROW_BITS), 1):
            if isinstance(answer := from_buffer(b"".join(content for _, content in own)), Refusal):
                raise InputError(*answer)
            yield answer
            self.progress(stage, Counted(done, count))

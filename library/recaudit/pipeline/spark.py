"""The engine for a cluster: Spark shuffles the rows, and its executors run the same steps as any engine.

Only sums come back to the driver, and the users table, which passes through a few partitions at a time.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from recaudit.core.errors import InputError
from recaudit.core.kernels.threads import single_threaded_blas
from recaudit.core.limits import Limits
from recaudit.core.progress import Counted, Tick
from recaudit.inputs.formats.sources import Source, Sources, is_spark_frame
from recaudit.inputs.reading import Reading
from recaudit.inputs.role_table import ROLES
from recaudit.pipeline.engines import Engine
from recaudit.pipeline.partitions import Advance, Answer, Loaders, Partitions
from recaudit.pipeline.sizing import check_training_fits, partition_count
from recaudit.pipeline.splitting.batches import Batch, apart
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.packing import Packer
from recaudit.pipeline.splitting.runs import BUCKETS, Pieces, piece_of, sorted_by_bucket
from recaudit.pipeline.splitting.splitter import Splitter, check_spellings

TASKS_A_CORE = 4
BYTES_A_ROW = 24
BUNDLE_BYTES = 2**25


@contextmanager
def engine_for(sources: Sources, url: str | None, otherwise: Engine) -> Iterator[tuple[Sources, Engine]]:
    """Spark's, if a source is its DataFrame or `url` names a master. A session opened here is stopped."""
    frames = [part.data for parts in sources.values() for part in parts if is_spark_frame(part.data)]
    if not (frames or url):
        yield sources, otherwise
        return
    session, is_ours = (frames[0].sparkSession, False) if frames else _session(str(url))
    engine = SparkEngine(session, otherwise.scratch)
    try:
        yield {role: list(map(_fingerprinted, parts)) for role, parts in sources.items()}, engine
    finally:
        engine.cluster.release()
        if is_ours:
            session.stop()


def _session(url: str) -> tuple[Any, bool]:
    try:
        from pyspark.errors import PySparkRuntimeError
        from pyspark.sql import SparkSession
    except ImportError:
        raise InputError(
            "missing_extra", "Spark needs recaudit's `spark` extra: pip install 'recaudit[spark]'."
        ) from None
    if active := SparkSession.getActiveSession():
        return active, False
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    builder = (
        SparkSession.builder.master(url).appName("recaudit").config("spark.ui.showConsoleProgress", False)
    )
    try:
        return builder.getOrCreate(), True
    except PySparkRuntimeError as error:
        message = f"Spark did not start. Install Java 17 or later, or set JAVA_HOME to it. {error}"
    except Exception as error:  # Java's own errors arrive as Py4J's.
        message = f"Spark did not start with the master {url}: {' '.join(str(error).splitlines()[:2])}"
    raise InputError("spark_unavailable", message)


def _fingerprinted(source: Source) -> Source:
    """A DataFrame has no bytes to hash, so its provenance is a hash of its rows in any order."""
    if not is_spark_frame(source.data):
        return source
    rows, digest = source.data.selectExpr(
        "count(*)", "sum(cast(xxhash64(cast(struct(*) as string)) as decimal(38)))"
    ).first()
    described = f"{source.data.schema.json()} {rows} {digest}"
    return replace(source, sha256=hashlib.sha256(described.encode()).hexdigest())


class _Cluster:
    """Keeps what it puts on the executors, to release it from a session that outlives the audit."""

    def __init__(self, context: Any) -> None:
        self.context, self._held = context, list[Any]()
        self.files = ExitStack()

    def shared(self, value: Any) -> Any:
        self._held.append(self.context.broadcast(value))
        return self._held[-1]

    def kept(self, rows: Any) -> Any:
        from pyspark import StorageLevel

        self._held.append(rows.persist(StorageLevel.DISK_ONLY))
        return rows

    def each(self, rows: Any, tick: Tick) -> Iterator[Any]:
        """In order, a few tasks a core at a time. Bad input, which Spark would retry, comes as a value."""
        count, done = rows.getNumPartitions(), 0
        while done < count:
            tick(Counted(done, count))
            wave = range(done, min(count, done + TASKS_A_CORE * self.context.defaultParallelism))
            for answer in self.context.runJob(rows, lambda answers: answers, list(wave)):
                if isinstance(answer, InputError):
                    raise answer
                yield answer
            done = wave.stop
            tick(Counted(done, count))

    def release(self) -> None:
        self.files.close()
        for held in self._held:
            held.destroy() if hasattr(held, "destroy") else held.unpersist()


class SparkEngine(Engine):
    always_splits = True

    def __init__(self, session: Any, scratch: Path | None) -> None:
        super().__init__(scratch)
        self.cluster = _Cluster(session.sparkContext)

    def slices(self, rows: int) -> int:
        """A DataFrame's rows are not in the guess, and all runs must be cut at the same places."""
        return BUCKETS

    def collected(self, sources: Sources) -> Sources:
        if "impressions" in sources:
            sources = {**sources, "impressions": list(map(self._on_scratch, sources["impressions"]))}
        for role in (role for role in sources if ROLES[role].user_rows):
            check_training_fits(sum(part.data.count() for part in sources[role] if is_spark_frame(part.data)))
        return {
            role: [
                replace(part, data=part.data.toArrow()) if is_spark_frame(part.data) else part
                for part in parts
            ]
            for role, parts in sources.items()
        }

    def _on_scratch(self, source: Source) -> Source:
        """A log's DataFrame comes to the driver's disk one of its partitions at a time."""
        if not is_spark_frame(source.data):
            return source
        folder = self.cluster.files.enter_context(TemporaryDirectory(prefix="recaudit-", dir=self.scratch))
        path, frame = Path(folder, "log.parquet"), source.data
        with parquet.ParquetWriter(path, frame.limit(0).toArrow().schema) as writer:
            for row in frame.mapInArrow(_in_bundles, "is_run boolean, content binary").toLocalIterator():
                writer.write_table(_content(row).cast(writer.schema))
        return replace(source, data=path)

    def partitions(self, loaders: Loaders, folder: Path) -> Partitions:
        context = self.cluster.context
        sent = (self.cluster.shared(load()) for load in loaders)
        states = [context.parallelize([0], 1).map(partial(_received, each)) for each in sent]
        return _OnExecutors(self.cluster, context.union(states))

    def split(self, sources: Sources, splitter: Splitter) -> tuple[dict[str, Ledger], Partitions, int]:
        cluster, ledgers, runs = self.cluster, {}, []
        for role, parts in sources.items():
            reading, frames = (
                splitter.readings[role],
                [part.data for part in parts if is_spark_frame(part.data)],
            )
            if not frames:
                ledgers[role] = splitter.split(role, parts)
                continue
            if len(parts) > 1:
                raise InputError(
                    "invalid_input", f"{role} takes one Spark DataFrame. Join its parts with unionByName."
                )
            pack = partial(_pack_batches, splitter.packer, reading, splitter.batch_rows, Limits())
            packed = cluster.kept(frames[0].mapInArrow(pack, "is_run boolean, content binary").rdd)
            ledgers[role] = Ledger()
            for ledger in cluster.each(
                packed.filter(lambda row: not row[0]).map(_content), lambda _: splitter.counted(0)
            ):
                check_spellings(ledgers[role].absorb([ledger]))
            runs.append(packed.filter(itemgetter(0)).map(_content))
        # Files need not be within the executors' reach, so their rows go by way of the driver's disk.
        for run in splitter.runs:
            sent = cluster.shared((run.stream, run.file.mapped(), run.starts))
            runs.append(cluster.context.parallelize([0], 1).map(partial(_received, sent)))
        count = partition_count(sum(ledger.rows for ledger in ledgers.values()))
        pieces = cluster.context.union(runs or [cluster.context.emptyRDD()]).flatMap(partial(_cut, count))
        return ledgers, _OnExecutors(cluster, pieces.partitionBy(count, int).mapPartitions(_gathered)), count


class _OnExecutors:
    """If an executor is lost, Spark works out its partitions again from the steps that made them."""

    def __init__(self, cluster: _Cluster, states: Any) -> None:
        self._cluster, self._states = cluster, states

    def advance(self, step: Advance[Answer], tick: Tick) -> Iterator[Answer]:
        results = self._cluster.kept(self._mapped(step))
        self._states = results.map(itemgetter(0))
        return self._cluster.each(results.map(_answer_of), tick)

    def answers(self, step: Callable[[Any], Answer], tick: Tick) -> Iterator[Answer]:
        return self._cluster.each(self._mapped(step), tick)

    def _mapped(self, step: Callable[[Any], Any]) -> Any:
        return self._states.map(partial(_run, self._cluster.shared(step), Limits()))


def _run(step: Any, limits: Limits, state: Any) -> Any:
    _adopt(limits)
    try:
        with single_threaded_blas():
            return step.value(state)
    except InputError as error:
        return error


def _adopt(limits: Limits) -> None:
    """An executor keeps to the driver's limits, and to the cores of its task."""
    from pyspark import TaskContext

    task = TaskContext.get()
    os.environ.update({f"RECAUDIT_{name.upper()}": str(value) for name, value in limits})
    os.environ["RECAUDIT_THREADS"] = str(task.cpus() if task else 1)


def _pack_batches(
    packer: Packer, reading: Reading, rows: int, limits: Limits, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Runs, then one ledger or the error that stopped them."""
    _adopt(limits)
    ledger = Ledger()
    try:
        for table in _joined(batches, rows * BYTES_A_ROW):
            keyed, found = packer.pack(
                Batch([Source(f"{reading.role} (a part of the DataFrame)", table)], apart(reading))
            )
            ledger.absorb([found])
            yield from (_row(True, run) for run in sorted_by_bucket(keyed))
    except InputError as error:
        yield _row(False, error)
    else:
        for facts in ledger.files.values():
            facts["name"] = reading.role
        yield _row(False, ledger)


def _in_bundles(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return (_row(True, table) for table in _joined(batches, BUNDLE_BYTES))


def _joined(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.Table]:
    held, held_bytes = [], 0
    for batch in batches:
        held.append(batch)
        if (held_bytes := held_bytes + batch.nbytes) >= size:
            yield pa.Table.from_batches(held)
            held, held_bytes = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _row(is_run: bool, content: object) -> pa.RecordBatch:
    return pa.record_batch({"is_run": [is_run], "content": [pickle.dumps(content)]})


def _content(row: Any) -> Any:
    return pickle.loads(row[1])


def _received(sent: Any, _: int) -> Any:
    """Not through `value`, which would keep every run in the worker's memory."""
    return sent.load_from_path(sent._path)


def _cut(count: int, run: Any) -> Iterator[tuple[int, Any]]:
    stream, table, starts = run
    for number in range(count):
        if piece := piece_of(table, starts, number, count):
            yield number, (stream, piece)


def _gathered(rows: Iterable[tuple[int, Any]]) -> list[Pieces]:
    pieces: Pieces = {}
    for _, (stream, piece) in rows:
        pieces.setdefault(stream, []).append(piece)
    return [pieces]


def _answer_of(result: Any) -> Any:
    return result if isinstance(result, InputError) else result[1]

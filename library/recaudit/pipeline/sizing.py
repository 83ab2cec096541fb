"""How much of an audit is held at once."""

import math
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet
from pydantic import Field, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict
from scipy import sparse

from recaudit.core.cores import thread_count
from recaudit.core.errors import InputError
from recaudit.core.memory import usable_memory
from recaudit.inputs.formats.sources import Source

MOST_PARTITIONS = 4096
BYTES_A_ROW_IN_FILES, BYTES_A_PACKED_ROW = 16, 4
WORKING_BYTES = 3 * 2**30
BYTES_PER_ROW = 120
"""At the peak of a partition's work."""
MOST_SPARE_PARTITIONS = 2
TRAINING_BYTES_A_ROW = 30
"""The least that reading for a stand-in takes, so that no audit that could fit is refused."""


class Sizing(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RECAUDIT_", env_ignore_empty=True, frozen=True)

    partition_rows: PositiveInt = Field(4_000_000, description="Rows of input in one partition of users.")
    max_job_memory_bytes: PositiveInt | None = None

    @cached_property
    def memory(self) -> int:
        usable = usable_memory()
        return min(usable, self.max_job_memory_bytes or usable)

    @property
    def working_bytes(self) -> int:
        """For partitions. The rest is left to the items and the libraries."""
        return min(WORKING_BYTES, self.memory // 2)

    @property
    def rows(self) -> int:
        return min(self.partition_rows, self.working_bytes // BYTES_PER_ROW)

    @property
    def at_once(self) -> int:
        return max(1, self.working_bytes // (self.rows * BYTES_PER_ROW))


def partition_rows() -> int:
    return Sizing().rows


def partitions_at_once() -> int:
    return Sizing().at_once


def may_double_partitions() -> bool:
    """Whether two of twice the size fit beside the spare rows, and no size was asked for."""
    sizing = Sizing()
    return sizing.at_once >= 4 + MOST_SPARE_PARTITIONS and "partition_rows" not in sizing.model_fields_set


def spare_bytes() -> int:
    """Some of the memory for partitions that there is no core to use. It at most doubles what cores take."""
    sizing, threads = Sizing(), thread_count()
    unused = max(0, sizing.at_once - threads)
    return min(MOST_SPARE_PARTITIONS, threads, unused) * sizing.rows * BYTES_PER_ROW


def partition_count(rows: int) -> int:
    """It follows from the data and not from the cores, so that more of them change no rounding."""
    count = -(-rows // partition_rows())
    return min(MOST_PARTITIONS, max(1, count + count % 2 * (count > 1)))


def estimated_rows(source: Source) -> int:
    """Rough, and from sizes alone."""
    data = source.data
    if isinstance(data, Path):
        size = data.stat().st_size
        # The readers will say what is wrong with a file that is not what it seems.
        with suppress(pa.ArrowException, OSError):
            return max(int(parquet.read_metadata(data).num_rows), size // BYTES_A_ROW_IN_FILES)
        return size // (
            BYTES_A_PACKED_ROW if source.name.endswith((".gz", ".zip", ".npz")) else BYTES_A_ROW_IN_FILES
        )
    if sparse.issparse(data):
        return int(data.nnz)
    rows, *widths = getattr(data, "shape", None) or (0,)
    return int(rows) * max(1, math.prod(widths) // 4)


def check_training_fits(rows: int) -> None:
    if (needed := rows * TRAINING_BYTES_A_ROW) > (memory := Sizing().memory):
        raise InputError(
            "limit_exceeded",
            f"Training a stand-in needs all ratings in one process: about {rows:,} rows take over "
            f"{needed / 2**30:,.1f} GiB, and there are {memory / 2**30:,.1f}. Send your model's "
            "recommendations or embeddings, which are audited at any size, or the ratings of fewer users.",
        )

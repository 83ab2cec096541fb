"""How much of an audit is held at once."""

from pydantic import Field, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from recaudit.core.memory import usable_memory

WORKING_BYTES = 3 * 2**30
BYTES_PER_ROW = 120
"""At the peak of a partition's work."""


class Sizing(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RECAUDIT_", env_ignore_empty=True, frozen=True)

    partition_rows: PositiveInt = Field(4_000_000, description="Rows of input in one partition of users.")
    max_job_memory_bytes: PositiveInt | None = None

    @property
    def memory(self) -> int:
        return min(usable_memory(), self.max_job_memory_bytes or usable_memory())

    @property
    def working_bytes(self) -> int:
        """For partitions. The rest is left to the items and the libraries."""
        return min(WORKING_BYTES, self.memory // 2)


def partition_rows() -> int:
    sizing = Sizing()
    return min(sizing.partition_rows, sizing.working_bytes // BYTES_PER_ROW)


def partitions_at_once() -> int:
    return max(1, Sizing().working_bytes // (partition_rows() * BYTES_PER_ROW))

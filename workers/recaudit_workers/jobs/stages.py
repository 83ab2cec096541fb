"""A stage is a step and the input of each of its shards. All of it lies in storage, as files of Arrow."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, product
from pathlib import Path
from typing import Any

from recaudit.pipeline.engines.bins import Piece
from recaudit.pipeline.engines.spool import DamagedFile, read_value, write_values
from recaudit.pipeline.engines.steps import Part, Step
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.storage import Storage
from recaudit_service.uploads.files.tables import file_key


class Damaged(ApiError):
    """A working file is missing, or is not what was written. The audit must start over."""

    CODE = "file_damaged"

    def __init__(self) -> None:
        super().__init__(
            500, self.CODE, "A working file of the audit was lost or changed in storage. Run it again."
        )


def save(storage: Storage, key: str, values: Iterable[Any]) -> None:
    with storage.scratch() as scratch:
        write_values(values, path := Path(scratch, "values.arrow"))
        storage.put_working(path, key)


def load(storage: Storage, key: str, number: int = 0) -> Any:
    try:
        with storage.open(key) as file:
            return read_value(file, number)
    except (FileNotFoundError, DamagedFile):
        raise Damaged from None


@dataclass(frozen=True)
class Stored:
    """A partition's state, or some of a solver's rows."""

    key: str
    number: int = 0

    def load(self, storage: Storage, project_id: str, scratch: Path) -> Any:
        (value,) = load(storage, self.key, self.number)
        return value


@dataclass(frozen=True)
class Binned:
    """A partition's bins, in the file of each part that was read."""

    keys: list[str]
    partition: int
    bins: list[int]

    def load(self, storage: Storage, project_id: str, scratch: Path) -> tuple[int, Iterator[Piece]]:
        kept = (load(storage, key, number) for key, number in product(self.keys, self.bins))
        return self.partition, chain.from_iterable(chain.from_iterable(kept))


@dataclass(frozen=True)
class Uploaded:
    part: Part
    """Its sources hold the ids of the project's files in place of paths."""

    def load(self, storage: Storage, project_id: str, scratch: Path) -> Part:
        keys = (file_key(project_id, Path(source.data).name) for source in self.part.sources)
        paths = zip(self.part.sources, (storage.local_path(key, scratch) for key in keys), strict=True)
        return replace(self.part, sources=[replace(source, data=path) for source, path in paths])


@dataclass(frozen=True)
class Stage:
    step: Step[Any]
    inputs: list[Stored] | list[Binned] | list[Uploaded]

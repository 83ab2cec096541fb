"""Where rows and states wait between steps: in spare memory, and past that in files of Arrow."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow as pa

from recaudit.core.portable import bytes_in, from_buffer, to_buffer
from recaudit.pipeline.engines.spare_memory import may_keep

SCHEMA = pa.schema([("checksum", pa.uint32()), ("content", pa.large_binary())])


class DamagedFile(Exception):
    """A working file is not what was written, as after a power cut."""


def as_binary(content: pa.Buffer) -> pa.Array:
    """An array of that one value, which is not copied."""
    edges = pa.py_buffer(np.array([0, content.size], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, edges, content])


def write_values(values: Iterable[Any], path: Path) -> None:
    """A batch for each, so that one can be read without the others."""
    with path.open("wb") as file, pa.ipc.new_file(file, SCHEMA) as writer:
        for content in map(to_buffer, values):
            writer.write_batch(pa.record_batch([[zlib.crc32(content)], as_binary(content)], SCHEMA))


def read_value(file: Any, number: int) -> Any:
    try:
        batch = pa.ipc.open_file(file).get_batch(number)
        batch.validate()
    except (pa.ArrowInvalid, OSError) as error:
        # Arrow gives a broken message no number, unlike a disk that fails.
        if getattr(error, "errno", None):
            raise
        raise DamagedFile from error
    content = batch["content"][0].as_buffer()
    if zlib.crc32(content) != batch["checksum"][0].as_py():
        raise DamagedFile
    return from_buffer(content)


@dataclass(eq=False)
class _Held:
    values: list[Any]


@dataclass
class Spool:
    """What one run of a step kept. Each time, it keeps a list of the same length."""

    folder: Path
    is_small: bool = False
    """It is all needed at once in any case."""
    width: int = 0
    _kept: list[_Held | Path] = field(default_factory=list)

    def keep(self, values: list[Any]) -> None:
        held, self.width = _Held(values), len(values)
        if self.is_small or may_keep(held, bytes_in(values)):
            self._kept.append(held)
        else:
            self._kept.append(path := self.folder / f"spool-{uuid4().hex}.arrow")
            write_values(values, path)

    def values_at(self, number: int) -> Iterator[Any]:
        for kept in self._kept:
            if isinstance(kept, _Held):
                yield kept.values[number]
            else:
                with pa.OSFile(str(kept)) as file:
                    yield read_value(file, number)

    def clear(self) -> None:
        while self._kept:
            if isinstance(kept := self._kept.pop(), Path):
                kept.unlink(missing_ok=True)

"""Python objects that workers pass each other through storage.

Loading a pickle runs code, so each carries a signature under a key that only the database holds. Someone who
can write to the bucket can then fail an audit, and no more.
"""

import hmac
import io
import os
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np

from recaudit.core.pickling import pickled, unpickled
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.storage import Storage

SIGNATURE_BYTES = 64
"""In hexadecimal, which also keeps the arrays after it aligned."""


class Damaged(ApiError):
    """A working file is missing, or is not what was written. The audit must start over."""

    CODE = "file_damaged"

    def __init__(self) -> None:
        super().__init__(
            500, self.CODE, "A working file of the audit was lost or changed in storage. Run it again."
        )


def save_sealed(storage: Storage, key: str, value: Any, seal: str) -> None:
    save_in_parts(storage, key, [value], seal)


def load_sealed(storage: Storage, key: str, seal: str) -> Any:
    with _open(storage, key) as file:
        return _opened(_read(file, 0, file.seek(0, os.SEEK_END)), f"{key} 0", seal)


def save_in_parts(storage: Storage, key: str, values: Iterable[Any], seal: str) -> list[int]:
    """Returns where each starts, and the end."""
    starts = [0]
    with storage.scratch() as scratch:
        with (path := Path(scratch, "sealed")).open("wb") as file:
            for value in values:
                blocks = pickled(value)
                file.writelines([_signature(f"{key} {starts[-1]}", blocks, seal), *blocks])
                starts.append(file.tell())
        storage.put_working(path, key)
    return starts


def load_parts(storage: Storage, key: str, starts: Sequence[int], seal: str) -> list[Any]:
    """`starts` are some of those that saving gave, in a row."""
    with _open(storage, key) as file:
        return [_opened(_read(file, start, end), f"{key} {start}", seal) for start, end in pairwise(starts)]


def _open(storage: Storage, key: str) -> BinaryIO:
    try:
        return storage.open(key)
    except FileNotFoundError:
        raise Damaged from None


def _read(file: BinaryIO, start: int, end: int) -> memoryview:
    """Into memory of its own, where storage cannot change it once it is checked."""
    content = np.empty(end - start, np.uint8).data
    file.seek(start)
    return content[: cast(io.BufferedIOBase, file).readinto(content)]


def _opened(signed: memoryview, place: str, seal: str) -> Any:
    content = signed[SIGNATURE_BYTES:]
    if not hmac.compare_digest(signed[:SIGNATURE_BYTES], _signature(place, [content], seal)):
        raise Damaged
    return unpickled(content)


def _signature(place: str, blocks: Iterable[bytes | memoryview], seal: str) -> bytes:
    signer = hmac.new(f"{seal} {place}".encode(), digestmod="sha256")
    for block in blocks:
        signer.update(block)
    return signer.hexdigest().encode()

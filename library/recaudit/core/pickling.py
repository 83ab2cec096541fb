"""Pickles whose arrays are copied neither on the way out nor on the way in. Never for users' files."""

import pickle
import struct
from typing import Any

ALIGNMENT = 64
_NUMBER = struct.Struct("<Q")


def pickled(value: Any) -> list[bytes | memoryview]:
    """Blocks to write one after the other. Their length is a multiple of `ALIGNMENT`."""
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(value, pickle.HIGHEST_PROTOCOL, buffer_callback=arrays.append)
    contents = [memoryview(rest), *(array.raw() for array in arrays)]
    sizes = memoryview(b"".join(map(_NUMBER.pack, [len(contents), *map(len, contents)])))
    return [block for content in (sizes, *contents) for block in (content, bytes(-len(content) % ALIGNMENT))]


def unpickled(written: memoryview) -> Any:
    """Its arrays are views of `written`."""
    (count,) = _NUMBER.unpack_from(written)
    contents, end = [], _NUMBER.size * (count + 1)
    for (size,) in _NUMBER.iter_unpack(written[_NUMBER.size : end]):
        start = end + -end % ALIGNMENT
        contents.append(written[start : (end := start + size)])
    return pickle.loads(contents[0], buffers=contents[1:])

"""Reads the arrays in `.npy`, `.npz` and safetensors files, checking what they claim before loading it."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from numpy.lib import format as npy
from numpy.typing import NDArray
from scipy import sparse

from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.inputs.formats.files import File, refuse_pickle
from recaudit.inputs.reading import Reading, parsing, quoted

TENSOR_FORMATS = ("npy", "npz", "safetensors")
# For each role, the names that surely mean it, then the names that may.
ARRAY_NAMES = {
    "item_embeddings": (
        r"item_?(factors|embeddings?|vectors)",
        r"(?!.*(bias|ids?$)).*(item|movie|product).*",
    ),
    "user_embeddings": (r"user_?(factors|embeddings?|vectors)", r"(?!.*(bias|ids?$)).*user.*"),
    "item_biases": (r"item_?bias(es)?(\.weight)?", r"(?!.*user).*bias.*"),
    "item_ids": (r"item_?ids?", r"ids"),
    "user_ids": (r"user_?ids?", r"ids"),
}


@dataclass
class Tensors:
    file: File
    reading: Reading

    @cached_property
    def names(self) -> list[str]:
        if self.file.format != "safetensors":
            return list(self.file.arrays) or [""]
        with parsing(self.file.name, "safetensors"), safetensors.safe_open(self.file.path, "numpy") as opened:
            return list(opened.keys())

    @property
    def is_sparse(self) -> bool:
        return {"format", "shape", "data"} <= set(self.names)

    def surely(self, role: str) -> str | None:
        """The array whose name leaves no doubt that it holds `role`."""
        pattern = ARRAY_NAMES.get(role, (role,))[0]
        return next((name for name in self.names if re.fullmatch(pattern, name, re.IGNORECASE)), None)

    def choose(self, role: str, facts: dict[str, Any]) -> str:
        select, other_side = self.reading.options.select, "item" if role.startswith("user") else "user"
        if self.file.format == "npy":
            return ""
        if select and (select in self.names or "/" not in self.file.name):
            found = [name for name in self.names if name == select]
        elif sure := self.surely(role):
            found = [sure]
        else:
            pattern = ARRAY_NAMES.get(role, (role,))[-1]
            found = [name for name in self.names if re.fullmatch(pattern, name, re.IGNORECASE)]
            rest = [name for name in self.names if role.endswith("_ids") or not re.search(r"(^|_)ids$", name)]
            if not found and len(rest) == 1 and other_side not in rest[0].lower():
                found = rest
        if len(found) != 1:
            raise InputError(
                "ambiguous_selection",
                f"{self.file.name} holds the arrays {quoted(self.names, 20)}. "
                f"Name the one with {role} in {self.reading.option('select')}.",
            )
        facts["selected"] = found[0]
        return found[0]

    def load(self, name: str) -> NDArray[Any]:
        with parsing(self.file.name, self.file.format):
            if self.file.format == "safetensors":
                return _safetensor(self.file.path, name)
            return self._npy(self.file.arrays.get(name, self.file.path))

    def load_sparse(self) -> Any:
        for name in self.names:
            self.load(name)
        with parsing(self.file.name, "a SciPy sparse matrix"), self.file.path.open("rb") as stream:
            matrix = sparse.load_npz(stream)
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)
            return matrix

    def _npy(self, path: Path) -> NDArray[Any]:
        name = self.file.name
        with path.open("rb") as stream:
            version = npy.read_magic(stream)
            read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
            shape, _, dtype = read_header(stream)
            if dtype.hasobject:
                raise refuse_pickle(f"{name}, an array of Python objects,")
            claimed, held = math.prod(shape) * max(dtype.itemsize, 1), path.stat().st_size - stream.tell()
            check_limit("max_unpacked_bytes", claimed, f"The size in bytes that the header of {name} claims")
            if claimed != held:
                raise ValueError(
                    f"its header promises {claimed:,} bytes of shape {shape}, but {held:,} follow"
                )
        # Mapped, so that a wrong shape is refused before anything is read.
        return np.asarray(np.load(path, "r" if claimed else None, allow_pickle=False))


def _safetensor(path: Path, name: str) -> NDArray[Any]:
    with safetensors.safe_open(path, "numpy") as opened:
        if opened.get_slice(name).get_dtype() != "BF16":
            return np.asarray(opened.get_tensor(name))
    # NumPy has no bfloat16, which is the upper half of a float32.
    tensor = dict(safetensors.deserialize(path.read_bytes()))[name]  # type: ignore[no-untyped-call]
    return (
        (np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16)
        .view(np.float32)
        .reshape(tensor["shape"])
    )

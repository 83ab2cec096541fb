"""What a caller may pass as an input, and how it is named in messages and provenance."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recaudit.errors import InputError
from recaudit.inputs.options import ROLES, Role


@dataclass(frozen=True)
class Source:
    """A file (`data` is its path) or an object in memory."""

    name: str
    data: Any
    sha256: str | None = None

    def digest(self) -> str:
        if self.sha256:
            return self.sha256
        if isinstance(self.data, Path):
            with self.data.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        if isinstance(self.data, pd.DataFrame):
            return hashlib.sha256(self.data.to_csv(index=False).encode()).hexdigest()
        array = np.asarray(self.data)
        return hashlib.sha256((array.astype(str) if array.dtype == object else array).tobytes()).hexdigest()


Sources = Mapping[Role, list[Source]]


def as_sources(inputs: Mapping[str, Any]) -> Sources:
    """Wraps paths, DataFrames, arrays and lists of those."""
    return {role: _parts(role, inputs[role]) for role in ROLES if inputs.get(role) is not None}


def check_roles(roles: set[str]) -> None:
    """Refuses a set of inputs from which nothing can be measured."""
    if not roles & {"ratings", "item_embeddings", "recommendations"}:
        raise InputError("missing_input", "Send at least one of ratings, item_embeddings or recommendations.")
    for role in ("user_embeddings", "item_biases"):
        if role in roles and "item_embeddings" not in roles:
            raise InputError("missing_input", f"{role} came without item_embeddings.")


def _parts(role: str, value: Any) -> list[Source]:
    is_list = isinstance(value, list | tuple) and not role.endswith("_ids")
    if is_list and all(isinstance(part, str | os.PathLike | pd.DataFrame | Source) for part in value):
        return [_source(role, part) for part in value]
    return [_source(role, value)]


def _source(role: str, value: Any) -> Source:
    if isinstance(value, Source):
        return value
    if isinstance(value, str | os.PathLike):
        path = Path(value)
        if not path.is_file():
            raise InputError("missing_file", f"{role}: there is no file {path}.")
        return Source(path.name, path)
    return Source(role, value)

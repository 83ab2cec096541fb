"""Bounds on the size of an audit, each a `RECAUDIT_…` setting."""

import os
from functools import lru_cache

import numpy as np
from pydantic import Field, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from recaudit.core.errors import InputError

# Small files may be as compressible as they like: an all-zero model is one.
ALWAYS_UNPACKED_BYTES = 64 * 2**20
NOT_JSON_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


class Limits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RECAUDIT_", env_ignore_empty=True, frozen=True)

    max_dimensions: PositiveInt = Field(4096, description="Dimensions of a vector.")
    max_columns: PositiveInt = Field(16_384, description="Columns of a table, or keys of an object in it.")
    max_user_columns: PositiveInt = Field(1000, description="Columns of `users`, less those ignored.")
    max_k: PositiveInt = Field(1000, description="Length of a list.")
    max_groups: PositiveInt = Field(1000, description="Groups of one `group_by` entry.")
    max_pairs: PositiveInt = Field(100_000_000, description="Item pairs in one audit.")
    max_vectors_per_user: PositiveInt = Field(256, description="Vectors of one user.")
    max_id_length: PositiveInt = Field(1024, description="Characters in a user or item id.")
    max_label_length: PositiveInt = Field(1024, description="Characters in a group label or category.")
    max_unpacked_bytes: PositiveInt = Field(64 * 2**30, description="What one file unpacks to.")
    max_unpack_ratio: PositiveInt = Field(200, description="Unpacked over packed size, once past 64 MiB.")
    max_counted_impressions: PositiveInt = Field(10_000_000, description="Impressions in a log of totals.")
    max_archive_files: PositiveInt = Field(20_000, description="Files in a zip.")
    # The JSON parser has a limit of its own at 200.
    max_json_depth: int = Field(32, ge=8, le=128, description="Nesting in a JSON body or file.")


def limits() -> Limits:
    """As the environment has them now. Parsing it takes milliseconds, and every file asks several times."""
    return _limits_under(
        tuple(each for each in os.environ.items() if each[0].upper().startswith("RECAUDIT_MAX_"))
    )


@lru_cache(maxsize=1)
def _limits_under(environment: tuple[tuple[str, str], ...]) -> Limits:
    return Limits()


def check_limit(limit: str, amount: int, what: str) -> None:
    """Refuses `amount` if it passes the named field of `Limits`."""
    allowed = getattr(limits(), limit)
    if amount > allowed:
        raise InputError(
            "limit_exceeded",
            f"{what} is {amount:,}, over the limit of {allowed:,} (RECAUDIT_{limit.upper()}).",
        )


def check_unpacked(name: str, packed: int, unpacked: int) -> None:
    """Refuses a file of `packed` bytes that holds, or claims to hold, too much."""
    check_limit("max_unpacked_bytes", unpacked, f"The unpacked size of {name} in bytes")
    if unpacked > ALWAYS_UNPACKED_BYTES:
        check_limit(
            "max_unpack_ratio", unpacked // max(packed, 1), f"The unpacked size of {name} over its size"
        )


def fits_unpacked(packed: int, unpacked: int) -> bool:
    """Whether `check_unpacked` would let it pass."""
    by_ratio = max(ALWAYS_UNPACKED_BYTES, limits().max_unpack_ratio * packed)
    return unpacked <= min(limits().max_unpacked_bytes, by_ratio)


def check_json_depth(text: bytes, what: str) -> int:
    """Refuses deep nesting without parsing the text. Returns how many lists and objects it has."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, NOT_JSON_STRUCTURE), np.uint8)
    quotes = marks == ord('"')
    brackets = marks[~(quotes | np.logical_xor.accumulate(quotes))]
    steps = np.where((brackets == ord("[")) | (brackets == ord("{")), np.int8(1), np.int8(-1))
    check_limit(
        "max_json_depth", int(steps.cumsum(dtype=np.int32).max(initial=0)), f"The JSON depth of {what}"
    )
    return int(np.count_nonzero(steps > 0))

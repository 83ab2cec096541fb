"""Pairs vectors and biases with their ids, checks them, and puts them in the snapshot's order."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Floats, Ints
from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.data.snapshot import Vectors
from recaudit.inputs.columns.ids import SPECIAL_MESSAGE, Ids, positions, row_numbers, special_tokens
from recaudit.inputs.columns.values import LARGEST_VALUE
from recaudit.inputs.reading import Reading, quoted
from recaudit.inputs.roles.embeddings import Rows
from recaudit.inputs.roles.row_ids import RowIds, repeated_ids


@dataclass(frozen=True)
class Embeddings:
    """One entry for each id."""

    ids: pa.Array
    values: Floats
    biases: Floats | None = None

    def aligned(self, everyone: pa.Array) -> tuple[Vectors, Floats | None]:
        rows = positions(self.ids, everyone).astype(np.intp)
        order = np.argsort(rows)
        is_narrow = self.values.dtype.kind == "f" and self.values.dtype.itemsize <= 4
        values: Floats = np.ascontiguousarray(self.values[order], "f4" if is_narrow else "f8")
        return Vectors(rows[order], values), None if self.biases is None else self.biases[order].astype(
            np.float64
        )


def in_same_dimensions(users: Rows, items: Rows) -> Rows:
    """The users' vectors, with columns that have only names put in the order of the items'."""
    if users.values.shape[-1] != items.values.shape[-1]:
        raise InputError(
            "dimension_mismatch",
            f"{users.name} has {users.values.shape[-1]} dimensions but "
            f"{items.name} has {items.values.shape[-1]}. "
            "Both must come from one model, with a row for each user or item; send biases as item_biases.",
        )
    theirs, ours = users.dimension_names, items.dimension_names
    if theirs and ours and sorted(theirs) == sorted(set(ours)):
        return replace(users, values=users.values[:, [theirs.index(name) for name in ours]])
    return users


def identify(
    rows: Rows, reading: Reading, row_ids: RowIds, biases: Rows | None = None, multi_vector: bool = False
) -> Embeddings:
    side, padding = reading.side, reading.options.padding_row
    count = len(rows.values)
    listed = row_ids.given.get(side)
    ids = rows.ids if rows.ids is not None else listed
    is_spare = rows.ids is not None and side not in row_ids.matrix_sides
    if is_spare and ids is not None and listed is not None and (positions(ids.names, listed.names) < 0).any():
        raise InputError(
            "conflicting_ids",
            f"{rows.name} has ids of its own ({quoted(ids.names, 3)}) that are not those in {side}_ids "
            f"({quoted(listed.names, 3)}). Send only one of the two.",
        )
    if ids is None:
        row_ids.numbered.append((rows.name, side, count))
        ids = Ids(np.arange(count, dtype=np.int32), row_numbers(0, count))
    kept = {None: slice(None), "first": slice(1, None), "last": slice(-1)}[padding]
    values = rows.values[kept]
    if padding:
        reading.drop("padding_row", 1, f"The {padding} row of {reading.role} was dropped as padding.")
        ids = ids.take(np.arange(count)[kept]) if len(ids) == count else ids
    if len(ids) != len(values) or not len(values):
        raise InputError("id_count", _count_message(rows.name, values.shape, len(ids), reading))
    own = None if rows.biases is None else rows.biases[kept]
    real = np.flatnonzero(~special_tokens(ids.names)[ids.codes])
    if biases is not None and biases.ids is None:
        own = _biases_for(ids, biases, count, kept)
    if 0 < len(real) < len(ids):
        reading.drop("special_tokens", len(ids) - len(real), SPECIAL_MESSAGE.format(role=reading.role))
        ids, values, own = ids.take(real), values[real], None if own is None else own[real]
    _check_finite(rows.name, values, ids, "invalid_vector")
    if biases is not None and biases.ids is not None:
        own = _biases_for(ids, biases, count, kept)
    elif biases is None and own is not None:
        reading.warn(
            "stored_biases", len(own), "The item biases stored with item_embeddings were added to scores."
        )
    if own is not None:
        _check_finite((biases or rows).name, own, ids, "invalid_biases")
    if values.ndim == 3:
        check_limit("max_vectors_per_user", values.shape[1], f"The number of vectors a user in {rows.name}")
    if len(ids.names) == len(ids):
        return Embeddings(ids.values(), values, own)
    if multi_vector and values.ndim == 2:
        return Embeddings(ids.names, _grouped(rows.name, ids, values))
    first = np.unique(ids.codes, return_index=True)[1]
    if any(array is not None and (array != array[first[ids.codes]]).any() for array in (values, own)):
        hint = " If users have several vectors, set options.multi_vector." if side == "user" else ""
        raise InputError(
            "duplicate_ids", f"{rows.name} has different vectors for the ids {repeated_ids(ids)}.{hint}"
        )
    reading.drop(
        "duplicate_rows", len(ids) - len(first), f"Repeated rows of {reading.role} were counted once."
    )
    return Embeddings(ids.names, values[first], None if own is None else own[first])


def _count_message(name: str, shape: tuple[int, ...], ids: int, reading: Reading) -> str:
    message = f"{name} has {shape[0]:,} rows but {reading.side}_ids has {ids:,} ids."
    if shape[0] == ids + 1:
        return f'{message} If one row is padding, set {reading.option("padding_row")} to "first" or "last".'
    if shape[0] == ids - 1:
        return f"{message} If the first id is a header, call it {reading.side}_id."
    return f"{message} Transpose it: rows are {reading.side}s." if shape[-1] == ids else message


def _check_finite(name: str, values: Floats, ids: Ids, code: str) -> None:
    axes = tuple(range(1, values.ndim))
    extremes = np.array([values.min(axis=axes), values.max(axis=axes)], np.float64)
    bad = np.flatnonzero(~(np.abs(extremes) <= LARGEST_VALUE).all(axis=0))
    if len(bad):
        raise InputError(
            code,
            f"{name} has NaN, infinity, a blank or a value beyond "
            f"{LARGEST_VALUE:.0e} in {len(bad):,} of its rows, "
            f"for the ids {quoted(ids.names.take(ids.codes[bad[:11]]), 10)}.",
        )


def _biases_for(ids: Ids, biases: Rows, count: int, kept: slice) -> Floats:
    """A bias for each row of vectors: by id if the biases have ids, else in the same order."""
    if biases.ids is None:
        if len(biases.values) not in (count, len(ids)):
            raise InputError(
                "id_count", f"{biases.name} has {len(biases.values):,} biases for {len(ids):,} item vectors."
            )
        return biases.values if len(biases.values) == len(ids) else biases.values[kept]
    by_code = np.empty(len(biases.ids.names))
    by_code[biases.ids.codes] = biases.values
    if not np.array_equal(by_code[biases.ids.codes], biases.values, equal_nan=True):
        raise InputError(
            "duplicate_ids", f"{biases.name} has different biases for the ids {repeated_ids(biases.ids)}."
        )
    found = ids.numbers(biases.ids.names)
    if (found < 0).any():
        raise InputError(
            "invalid_biases",
            f"{biases.name} has no bias for {(found < 0).sum():,} of the item vectors, such as "
            f"{quoted(ids.values().filter(found < 0))}; its own ids are {quoted(biases.ids.names, 3)}.",
        )
    return by_code[found]


def _grouped(name: str, ids: Ids, values: Floats) -> Floats:
    """Users × vectors × dimensions. A user with fewer vectors repeats one, which changes no maximum."""
    sizes: Ints = np.bincount(ids.codes)
    check_limit("max_vectors_per_user", int(sizes.max()), f"The number of vectors a user in {name}")
    order = np.lexsort((values.sum(axis=1), values[:, 0], ids.codes))
    places = np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
    return np.asarray(values[order[(np.cumsum(sizes) - sizes)[:, None] + places]])

"""The scoring rule of an embedding model: `max over a user's vectors of u·v + item bias`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, unit_rows
from recaudit.core.notes import Notes
from recaudit.data.snapshot import Vectors


@dataclass(frozen=True)
class VectorModel:
    items: Vectors
    users: Vectors | None = None
    biases: Floats | None = None
    bias_columns: tuple[int, ...] = ()
    """Uploaded columns that were moved into `biases`. A witness has 1 in each."""

    def select_items(self, positions: Ints | Bools) -> "VectorModel":
        items = Vectors(self.items.rows[positions], self.items.values[positions])
        return replace(self, items=items, biases=None if self.biases is None else self.biases[positions])

    def with_unit_items(self) -> "VectorModel":
        return replace(self, items=Vectors(self.items.rows, unit_rows(self.items.values)))

    def with_cosine(self) -> "VectorModel":
        users = self.users and Vectors(self.users.rows, unit_rows(self.users.values))
        return replace(self.with_unit_items(), users=users)


def split_bias_columns(model: VectorModel, columns: Sequence[int], notes: Notes) -> VectorModel:
    """Treats the columns in which every user has 1 as an item bias, as BPR and LMF store theirs."""
    users, constant = model.users, np.isin(np.arange(model.items.values.shape[1]), columns)
    if not constant.any() or constant.all():
        return model
    notes.warn("bias_column", constant.sum(), "A user column that is constant at 1 was read as an item bias.")
    biases = model.items.values[:, constant].sum(axis=1, dtype=np.float64)
    return VectorModel(
        items=Vectors(model.items.rows, np.ascontiguousarray(model.items.values[:, ~constant])),
        users=users and Vectors(users.rows, np.ascontiguousarray(users.values[..., ~constant])),
        biases=biases if model.biases is None else biases + model.biases,
        bias_columns=tuple(np.flatnonzero(constant).tolist()),
    )


def without_biases(model: VectorModel) -> tuple[Floats, Floats]:
    """User and item vectors with any item bias as a last column, in which every user has 1."""
    assert model.users is not None
    users, items = model.users.values, model.items.values
    if model.biases is None:
        return users, items
    return np.pad(users, ((0, 0), (0, 0), (0, 1)), constant_values=1), np.column_stack([items, model.biases])

"""Proofs for any set of items, on demand, from what an audit saved."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from recaudit.accessibility.pool import positions_of_set
from recaudit.accessibility.solvers.geometry import Geometry, geometry_of, margin_points
from recaudit.accessibility.solvers.proofs import Refutation, hull_distance, prove
from recaudit.core.arrays import Floats, Ints
from recaudit.report.accessibility import Certificate


@dataclass(frozen=True)
class Prover:
    """All catalogue items that have vectors. `pool` and `rivals` are ascending positions among them."""

    ids: pd.Index
    vectors: Floats
    biases: Floats | None
    bias_columns: tuple[int, ...]
    pool: Ints
    rivals: Ints

    def certificate(self, items: list[str]) -> Certificate:
        return next(self.certificates([items]))

    def certificates(self, sets: list[list[str]]) -> Iterator[Certificate]:
        """Items that are not among the rivals join them for their own set only."""
        shared = None
        for items in sets:
            positions = positions_of_set(self.ids, items)
            if np.isin(positions, self.rivals).all():
                shared = shared or self._geometry(self.rivals)
                yield self._certify(items, positions, self.rivals, shared)
            else:
                competing = np.union1d(self.rivals, positions)
                yield self._certify(items, positions, competing, self._geometry(competing))

    def _geometry(self, competing: Ints) -> Geometry:
        return geometry_of(self.vectors[competing], None if self.biases is None else self.biases[competing])

    def _certify(self, items: list[str], positions: Ints, competing: Ints, geometry: Geometry) -> Certificate:
        members = np.searchsorted(competing, positions)
        proof = prove(geometry, members)
        if isinstance(proof, Refutation):
            blockers = zip(self.ids[competing[proof.blockers]], proof.blocker_weights, strict=True)
            return Certificate(
                items=items,
                accessible=False,
                margin=0.0,
                weights=dict(zip(items, proof.weights, strict=True)),
                blockers=dict(sorted(blockers, key=lambda blocker: -blocker[1])),
            )
        witness = proof.tolist()
        for column in self.bias_columns:
            witness.insert(column, 1.0)
        points = margin_points(geometry.vectors, geometry.biases, np.searchsorted(competing, self.pool))
        margin = hull_distance(points, self.biases is not None, members)
        return Certificate(
            items=items, accessible=True, margin=None if np.isnan(margin) else margin, witness=witness
        )

    def save(self, file: BinaryIO) -> None:
        arrays: dict[str, Any] = {name: value for name, value in vars(self).items() if value is not None}
        np.savez(file, **{**arrays, "ids": self.ids.to_numpy(str)})

    @classmethod
    def load(cls, file: BinaryIO) -> "Prover":
        with np.load(file, allow_pickle=False) as saved:
            return cls(
                ids=pd.Index(saved["ids"], dtype=str),
                vectors=saved["vectors"],
                biases=saved.get("biases"),
                bias_columns=tuple(saved["bias_columns"].tolist()),
                pool=saved["pool"],
                rivals=saved["rivals"],
            )

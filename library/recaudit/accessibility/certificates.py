"""Proofs for any set of items, on demand, from what an audit saved."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from pydantic import ValidationError

from recaudit.accessibility.options import Rivals, SetQuestion
from recaudit.accessibility.pool import positions_of_set
from recaudit.accessibility.solvers.crowd import Crowd
from recaudit.accessibility.solvers.depth import depth_of
from recaudit.accessibility.solvers.geometry import Geometry, geometry_of, margin_points
from recaudit.accessibility.solvers.point_index import index_points
from recaudit.accessibility.solvers.proofs import Refutation, hull_distance, prove, refutation_among
from recaudit.core.arrays import Floats, Ints
from recaudit.core.errors import InputError, describe_invalid
from recaudit.report.accessibility import Blocking, Certificate


@dataclass(frozen=True)
class Prover:
    """All catalogue items that have vectors. `pool` and `rivals` are ascending positions among them."""

    ids: pd.Index
    vectors: Floats
    biases: Floats | None
    bias_columns: tuple[int, ...]
    pool: Ints
    rivals: Ints

    def certificate(
        self, items: list[str], within: int | None = None, rivals: Rivals | None = None
    ) -> Certificate:
        try:
            question = SetQuestion(items=items, within=within, rivals=rivals)
        except ValidationError as error:
            raise InputError("invalid_set", describe_invalid(error, "certificate")) from None
        return next(self.certificates([question]))

    def certificates(self, questions: list[SetQuestion]) -> Iterator[Certificate]:
        """Items that are not among the rivals join them for their own set only."""
        shared: dict[int, Geometry] = {}
        for question in questions:
            positions = positions_of_set(self.ids, question.items)
            choices = {None: self.rivals, "pool": self.pool, "catalog": np.arange(len(self.ids))}
            rivals = choices[question.rivals]
            competing = np.union1d(rivals, positions)
            if len(competing) > len(rivals):
                geometry = self._geometry(competing)
            else:
                geometry = shared[len(rivals)] = shared.get(len(rivals)) or self._geometry(rivals)
            answer = self._answer(question, np.searchsorted(competing, positions), competing, geometry)
            against: Rivals = "catalog" if len(rivals) == len(self.ids) else "pool"
            yield Certificate(items=question.items, within=question.within, rivals=against, **answer)

    def _geometry(self, competing: Ints) -> Geometry:
        return geometry_of(self.vectors[competing], None if self.biases is None else self.biases[competing])

    def _answer(
        self, question: SetQuestion, members: Ints, competing: Ints, geometry: Geometry
    ) -> dict[str, Any]:
        def blocking(proof: Refutation | Crowd) -> Blocking:
            blockers = zip(self.ids[competing[proof.blockers]], proof.blocker_weights, strict=True)
            return Blocking(
                weights=dict(zip(question.items, proof.weights, strict=True)),
                blockers=dict(sorted(blockers, key=lambda blocker: -blocker[1])),
            )

        proof = prove(geometry, members)
        if not isinstance(proof, Refutation):
            points = margin_points(geometry.vectors, geometry.biases, np.searchsorted(competing, self.pool))
            margin = hull_distance(points, self.biases is not None, members)
            return {
                "accessible": True,
                "margin": None if np.isnan(margin) else margin,
                "witness": self._whole(proof),
            }
        if question.within is None:
            return {"accessible": False, "margin": 0.0, **blocking(proof)}
        deep = (
            [proof] if question.within == len(members) else _prove_within(geometry, members, question.within)
        )
        if isinstance(deep, list):
            return {"accessible": False, "margin": 0.0, "refutations": list(map(blocking, deep))}
        if isinstance(deep, Crowd):
            return {"accessible": False, "margin": 0.0, **blocking(deep)}
        if deep is None:
            return {"accessible": None, "margin": 0.0}
        return {"accessible": True, "margin": 0.0, "witness": self._whole(deep)}

    def _whole(self, witness: Floats) -> list[float]:
        values: list[float] = witness.tolist()
        for column in self.bias_columns:
            values.insert(column, 1.0)
        return values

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


def _prove_within(geometry: Geometry, members: Ints, within: int) -> Floats | list[Refutation] | Crowd | None:
    """A witness, enough refutations, a crowd, or None. The compiled search only names the blockers."""
    depth = depth_of(geometry, index_points(geometry.white), members, within)
    if not depth.blockers:
        return depth.crowd or depth.witness
    refutations = [
        proof for rivals in depth.blockers if (proof := refutation_among(geometry, members, rivals))
    ]
    return refutations if len(refutations) == len(depth.blockers) else None

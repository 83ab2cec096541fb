"""The item side of a split audit, as a snapshot of two made-up users who between them name every item.

That lets `assemble` number the items and check their ids exactly as it does for a small audit.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from recaudit.core.arrays import Sparse
from recaudit.core.notes import Notes
from recaudit.core.sums import Sums
from recaudit.data.snapshot import Snapshot, Vectors
from recaudit.inputs.alignment.assemble import assemble
from recaudit.inputs.alignment.matching import Matches
from recaudit.inputs.columns.ids import Ids, narrowed
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.roles.embeddings import Rows
from recaudit.inputs.roles.interactions import Interactions
from recaudit.inputs.roles.lists import Lists
from recaudit.inputs.roles.read import Inputs
from recaudit.pipeline.options import Options
from recaudit.pipeline.reading import SAMPLED_USERS, with_fit_checked
from recaudit.pipeline.splitting.align import IN_BOTH, Alignment
from recaudit.pipeline.splitting.batches import apart
from recaudit.pipeline.splitting.ledger import Ledger

MADE_UP = pa.array(["a", "b"], TEXT)


class Outline:
    def __init__(self, read: Inputs, ledgers: dict[str, Ledger], options: Options) -> None:
        self.read, self.ledgers, self.options = read, ledgers, options
        made_up = replace(
            read,
            readings=read.readings | {role: apart(read.readings[role]) for role in ledgers},
            row_ids=replace(read.row_ids, given=dict(read.row_ids.given)),
        )
        if "user_embeddings" in ledgers:
            made_up.row_ids.matrix_sides = made_up.row_ids.matrix_sides | {"user"}
        for role, ledger in ledgers.items():
            made_up.readings[role].files = read.readings[role].files
            setattr(made_up, role, _made_up_rows(read.readings[role].spec.kind, ledger))
        self.snapshot = _of_nobody(assemble(made_up, options, 1))
        self._of_inputs = {(warning.code, warning.message) for warning in made_up.warnings()}

    def alignment(self, grouped_by: list[str], depth: int, partitions: int) -> Alignment:
        rows = self.read.item_embeddings
        return Alignment(
            replace(self.snapshot, item_vectors=None, item_biases=None, word_vectors=None, reading={}),
            narrowed(pa.array(self.snapshot.item_ids.to_numpy(object), TEXT)),
            {role: self.read.readings[role] for role in self.ledgers},
            {role: replace(ledger, items=MADE_UP[:0]) for role, ledger in self.ledgers.items()},
            rows and Rows(rows.name, np.array(rows.values[:1]), dimension_names=rows.dimension_names),
            grouped_by,
            self.options,
            depth,
            -(-SAMPLED_USERS // partitions) + 1,
        )

    def checked(self, sums: Sums) -> Snapshot:
        """Makes the checks that need all users, from the partitions' sums, and completes the account."""
        matches, notes = Matches(self.options.on_id_mismatch == "refuse"), Notes()
        matches.records = [record for record in self.snapshot.id_matches if record["side"] == "item"]
        for (*names, may_be_apart), (ours, theirs, matched, *strays) in sums["matches"].items():
            matches.record(
                "user", names, [ours, theirs], matched, [first.ids for first in strays], may_be_apart
            )
        notes.add(sums["warnings"])
        for warning in self.snapshot.warnings:
            if (warning.code, warning.message) not in self._of_inputs:
                # The made-up users hold out what they rated, so that warning needs the true count.
                count = sums.get(IN_BOTH, 0) if warning.code == IN_BOTH else warning.count
                notes.warn(warning.code, count, warning.message)
        for role, dropped in sums["dropped"].items():
            self.read.readings[role].dropped.update(dropped)
        for (role, code, message), count in sums["noted"].items():
            self.read.readings[role].warn(code, count, message)
        if "unknown_items" in sums:
            message = "Listed items outside the catalogue were left out."
            self.read.readings["recommendations"].warn("unknown_items", sums["unknown_items"].nnz, message)
        snapshot = replace(
            self.snapshot,
            warnings=self.read.warnings() + notes.warnings,
            reading=self.read.accounts(),
            id_matches=matches.records,
        )
        return _with_vectors(snapshot, sums["vectors"], self.options) if "vectors" in sums else snapshot


def _made_up_rows(kind: str, ledger: Ledger) -> Interactions | Lists | Rows | None:
    count = len(ledger.items)
    users, items = (
        Ids(np.zeros(count, np.int32), MADE_UP),
        Ids(np.arange(count, dtype=np.int32), ledger.items),
    )
    if kind == "interactions":
        return Interactions(users, items, np.ones(count), ledger.layout, is_matrix=ledger.is_matrix)
    if kind == "lists":
        return Lists(users, items, np.arange(count, dtype=np.float64), ledger.layout)
    if kind == "vectors":
        (shape, names, _), name = next(iter(ledger.layouts.items()))
        return Rows(name, np.zeros((2, *shape)), Ids(np.arange(2), MADE_UP), None, names and list(names))
    return None


def _of_nobody(snapshot: Snapshot) -> Snapshot:
    """The made-up users stay, but with no ratings to carry to every partition."""
    empty = Sparse((len(MADE_UP), len(snapshot.item_ids)))
    return replace(
        snapshot,
        ratings=None if snapshot.ratings is None else empty,
        holdout=None if snapshot.holdout is None else empty,
    )


def _with_vectors(snapshot: Snapshot, found: Sums, options: Options) -> Snapshot:
    """The made-up users get as many vectors as any user has, with 1 in each column where all have 1."""
    width, count = max(found["widths"]), min(len(MADE_UP), sum(found["widths"].values()))
    if found["sample"]:
        values = np.concatenate(
            [
                np.pad(some, ((0, 0), (0, width - some.shape[1]), (0, 0)), "edge")
                for some, _ in found["sample"]
            ]
        )
        sample = replace(
            snapshot,
            user_ids=pd.RangeIndex(len(values)),
            user_vectors=Vectors(np.arange(len(values)), values),
            ratings=Sparse(sparse.vstack([ratings for _, ratings in found["sample"]], "csr")),
        )
        snapshot = replace(snapshot, warnings=with_fit_checked(sample, options).warnings)
    ones = np.tile((found["not_ones"] == 0) * 1.0, (count, width, 1))
    return replace(snapshot, user_vectors=Vectors(np.arange(count), ones))

"""A model version's inputs, validated and aligned on one numbering of users and items."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from recaudit.core.arrays import Bools, Floats, Ints, Sparse
from recaudit.core.notes import ReportWarning


@dataclass(frozen=True)
class Vectors:
    """Embeddings of the users or items numbered `rows`, ascending.

    `values` is items × dimensions, or users × vectors a user × dimensions.
    """

    rows: Ints
    values: Floats

    def among(self, kept: Ints) -> "Vectors | None":
        """The vectors of those in `kept`, numbered by their place in it."""
        present = np.isin(self.rows, kept)
        return (
            Vectors(np.searchsorted(kept, self.rows[present]), self.values[present])
            if present.any()
            else None
        )


@dataclass(frozen=True)
class Categories:
    names: list[str]
    members: Sparse
    """Items × categories, 0/1."""


@dataclass(frozen=True)
class WordVectors:
    words: pd.Index
    """Distinct, in the file's own case."""
    values: Floats


@dataclass(frozen=True)
class Snapshot:
    """Ids are sorted as text, so the lower number wins a tie and row order never matters."""

    user_ids: pd.Index
    item_ids: pd.Index
    catalog: Bools
    catalog_known: bool
    """False when only lists name items, which says nothing of the items never listed."""
    ratings: Sparse | None
    """Users × items. A stored zero is a rating. A partition's values may be int8 or float32, if exact."""
    explicit: bool
    holdout: Sparse | None
    item_vectors: Vectors | None
    user_vectors: Vectors | None
    item_biases: Floats | None
    """Aligned with `item_vectors`."""
    lists: Ints | None
    """Users × at most k item numbers by rank, with −1 where a rank holds no catalogue item."""
    items: pd.DataFrame
    """A row an item, with whichever of `title`, `provider` and `text` were given."""
    categories: Categories | None
    users: pd.DataFrame
    """A row a user, with the columns of the `users` table as text."""
    warnings: list[ReportWarning]
    provenance: dict[str, Any]
    """By role, the name and hash of each input."""
    attributes: dict[str, Categories] = field(default_factory=dict)
    """Labels of items other than categories, by kind: `tags`, `authors` and so on."""
    word_vectors: WordVectors | None = None
    reading: dict[str, Any] = field(default_factory=dict)
    """By role, how each file was read and how many rows were kept and dropped."""
    id_matches: list[Any] = field(default_factory=list)
    """How many ids each pair of inputs shares."""

    def titles(self, items: Ints) -> list[str | None]:
        if "title" not in self.items:
            return [None] * len(items)
        return [None if pd.isna(title) else title for title in self.items["title"].iloc[items]]

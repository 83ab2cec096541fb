"""Items as sequences of terms, for the content models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Ints, Sparse
from recaudit.core.errors import InputError
from recaudit.data.snapshot import Categories, Snapshot
from recaudit.inputs.formats.text import normalized
from recaudit.recommenders.interface import UNSUPPORTED
from recaudit.recommenders.matrices import entry_rows, unit_sparse_rows, with_values
from recaudit.stats.item_groups import named_providers

# Chinese and Japanese put no spaces between words, so each of their characters is a term.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
BETWEEN_WORDS = r"[^\pL\pM\pN]+"


@dataclass(frozen=True)
class Documents:
    terms: pd.Index
    occurrences: Ints
    """Term numbers, item after item, in reading order."""
    starts: Ints

    def sentences(self) -> list[list[str]]:
        return [
            part.tolist()
            for part in np.split(self.terms.to_numpy(object)[self.occurrences], self.starts[1:-1])
        ]

    def tfidf(self) -> Sparse:
        """Items × terms: count × log(items with any term / items with this term), in rows of length 1."""
        shape = (len(self.starts) - 1, len(self.terms))
        counts = Sparse((np.ones(len(self.occurrences)), self.occurrences, self.starts), shape, copy=True)
        counts.sum_duplicates()
        rarity = np.log(np.count_nonzero(np.diff(self.starts)) / np.bincount(counts.indices))
        weights = unit_sparse_rows(with_values(counts, counts.data * rarity[counts.indices]))
        weights.eliminate_zeros()
        return weights


def item_labels(snapshot: Snapshot) -> dict[str, Categories]:
    """Every kind of label that the items have."""
    labels = dict(snapshot.attributes)
    if snapshot.categories:
        labels["categories"] = snapshot.categories
    if "provider" in snapshot.items:
        labels["provider"] = named_providers(snapshot.items["provider"])
    return dict(sorted(labels.items()))


def documents_of(snapshot: Snapshot, labels_as_words: bool = False) -> Documents:
    """Titles, texts and tags give their words. Other labels stay whole, so two Stephens are not alike."""
    parts = [_words(snapshot.items[column]) for column in ("title", "text") if column in snapshot.items]
    for kind, labels in item_labels(snapshot).items():
        members = labels.members.sorted_indices()
        named = pd.Series(pd.array(labels.names, str)[members.indices], entry_rows(members))
        parts.append(_words(named) if labels_as_words or kind == "tags" else f"{kind}:" + named)
    terms = pd.concat(parts).sort_index(kind="stable") if parts else pd.Series()
    codes, distinct = pd.factorize(terms, sort=True)
    documents = Documents(
        distinct, codes, np.searchsorted(terms.index, np.arange(len(snapshot.item_ids) + 1))
    )
    if terms.empty or not documents.tfidf().nnz:
        raise InputError(
            UNSUPPORTED,
            "Content recommenders need an items table whose titles, text or labels tell items apart.",
        )
    return documents


def _words(texts: pd.Series) -> pd.Series:
    """A row a word, with the index of its text."""
    known = texts.dropna()
    plain = pc.utf8_lower(normalized(pa.array(known.tolist(), pa.large_string()), "NFKC"))
    spaced = pc.replace_substring_regex(plain, UNSPACED, r" \0 ")
    lists = pc.split_pattern_regex(spaced, BETWEEN_WORDS)
    words = pd.Series(pc.list_flatten(lists), dtype=str).set_axis(
        known.index[pc.list_parent_indices(lists).to_numpy()]
    )
    return words[words != ""]

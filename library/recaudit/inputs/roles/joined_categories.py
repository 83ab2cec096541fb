"""Splits categories that are joined by an unusual mark, as in Crime / Drama."""

import re
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.errors import InputError
from recaudit.inputs.formats.text import as_labels
from recaudit.inputs.reading import Reading

# A hyphen, a point or an apostrophe joins the words of one name.
MARK = re.compile(r"[^\w\s.'\u2019-]+|\n")
MARKS_TRIED = 5
LEAST_ALONE = 3
MOST_LABELS = 10_000


def split_categories(stated: pa.Table, reading: Reading) -> pa.Table:
    """`stated` has an `id` and a `value` a row. Lists that were already split are left alone."""
    if pc.count_distinct(stated["id"]).as_py() < len(stated):
        return stated
    labels = stated["value"].unique()[:MOST_LABELS].to_pylist()
    marks = Counter(mark for label in labels for mark in sorted(set(MARK.findall(label[:200]))))
    for mark, _ in marks.most_common(MARKS_TRIED):
        if _joins(mark, labels):
            parts = pc.split_pattern(stated["value"].combine_chunks(), mark)
            ids = stated["id"].take(pc.list_parent_indices(parts))
            return pa.table({"id": ids, "value": as_labels(pc.list_flatten(parts))}).drop_null()
    if _joins(" ", labels):
        message = (
            f"The categories of items seem to be lists, such as {max(labels, key=len)[:80]!r}. If no name "
            f'holds a space, set {reading.option("list_separator")} to " ". Otherwise write | between the '
            'names, or set it to "|" if each is one name.'
        )
        reading.refuse(InputError("invalid_list", message))
    return stated


def _joins(mark: str, labels: list[str]) -> bool:
    """Lists recombine a few names that also stand alone, unlike Hip-Hop/Rap or the end of Men > Shoes."""
    lists = [[part.strip() for part in label.split(mark)] for label in labels if mark in label]
    alone = {part for parts in lists for part in parts[1:]}.intersection(labels)
    return len(alone) >= LEAST_ALONE and len({part for parts in lists for part in parts}) < len(lists)

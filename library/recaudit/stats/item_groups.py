"""Splits items into groups: by category, by provider, and by the other columns of `items`."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from recaudit.core.arrays import Bools, Ints, Sparse
from recaudit.data.snapshot import Categories, ItemGroups
from recaudit.report.outputs import COLUMN_PREFIX
from recaudit.stats.search.conditions import MOST_VALUES, NUMERIC_SHARE

# An item has dozens of these, and nobody is owed places for a tag.
NOT_GROUPED = ("tags", "actors")
FEWEST_ITEMS = 20
"""A value of another column needs this many items to be a group, which leaves out names and links."""
IDENTIFIER = re.compile(r"(?i:[_ :](id|isbn\d*|sku|ean|upc))$|[a-z]I[dD]$")
"""The order of ids means nothing."""
PROVIDER = r"(?:&#?\w+;|[^|;])+"
"""The semicolon of `&amp;` parts no names."""
QUANTILES = {"<": (0.1, 0.25), ">=": (0.75, 0.9, 0.98)}


def item_groups_of(
    columns: pd.DataFrame, sets: Mapping[str, Categories], catalog: Bools
) -> ItemGroups | None:
    keys: list[str] = []
    labels: list[str | None] = []
    blocks = []
    for key, names, members in _groupings(columns, sets, catalog):
        if key not in keys and names:
            keys, labels = keys + [key] * len(names), labels + names
            blocks.append(members)
    return ItemGroups(keys, labels, Sparse(sparse.hstack(blocks, "csr", np.float32))) if blocks else None


def _groupings(
    columns: pd.DataFrame, sets: Mapping[str, Categories], catalog: Bools
) -> Iterator[tuple[str, list[str | None], Sparse]]:
    if "categories" in sets:
        yield "category", list(sets["categories"].names), sets["categories"].members
    if "provider" in columns:
        yield "provider", *_providers(columns["provider"])
    for kind, each in sets.items():
        if kind not in ("categories", *NOT_GROUPED):
            yield kind, list(each.names), each.members
    for name, column in columns.items():
        if str(name).startswith(COLUMN_PREFIX) and (conditions := _conditions(str(name), column, catalog)):
            members = Sparse(sparse.hstack([Sparse(each[:, None]) for each in conditions.values()], "csr"))
            yield str(name).removeprefix(COLUMN_PREFIX), list(conditions), members


def named_providers(column: pd.Series) -> Categories:
    names, members = _providers(column)
    known = [place for place, name in enumerate(names) if name is not None]
    return Categories([str(names[place]) for place in known], members[:, known])


def _providers(column: pd.Series) -> tuple[list[str | None], Sparse]:
    """`P|Q` is P and Q, and so is `P;Q`. Items with no provider are the null group."""
    cells, distinct = pd.factorize(column, use_na_sentinel=False)
    named = pd.Series(distinct, dtype=object).fillna("").str.findall(PROVIDER).explode()
    named = named.fillna("").str.strip()
    named = named[(named != "") | ~named.index.duplicated(keep=False)]
    codes, names = pd.factorize(named.where(named != ""), sort=True, use_na_sentinel=False)
    members = Sparse((np.ones(len(codes)), (named.index.to_numpy(), codes)), (len(distinct), len(names)))
    members.data[:] = 1
    return [None if pd.isna(name) else name for name in names], members[cells]


def _conditions(name: str, column: pd.Series, catalog: Bools) -> dict[str, Bools]:
    """Thresholds of a column of numbers or dates, or else its common values."""
    codes, values = pd.factorize(column, sort=True)
    counts = np.bincount(codes[catalog & (codes >= 0)], minlength=len(values))
    if counts.sum() < FEWEST_ITEMS:
        return {}
    texts = pd.Series(values, dtype=str)
    days = texts.str.extract(r"^(\d{4}-\d\d-\d\d)(?:[ T]|$)")[0]
    numbers = pd.to_numeric(texts, errors="coerce").replace([np.inf, -np.inf], np.nan)
    for scale in () if IDENTIFIER.search(name) else (numbers, days):
        ranks, steps = pd.factorize(scale, sort=True)
        if len(steps) > 2 and counts[ranks >= 0].sum() >= NUMERIC_SHARE * counts.sum():
            return _thresholds(np.append(ranks, -1)[codes], steps, catalog)
    counts[texts.str.contains("://", regex=False).to_numpy()] = 0
    common = np.sort(np.argsort(-counts, kind="stable")[:MOST_VALUES])
    return {values[code]: codes == code for code in common if FEWEST_ITEMS <= counts[code] < catalog.sum()}


def _thresholds(ranks: Ints, steps: pd.Index, catalog: Bools) -> dict[str, Bools]:
    """`ranks` has each item's place among the ascending `steps`, or −1."""
    known, conditions = ranks[catalog & (ranks >= 0)], {}
    for sign, quantiles in QUANTILES.items():
        for cut in np.quantile(known, quantiles, method="lower"):
            if cut > known.min():
                step = steps[cut] if isinstance(steps[cut], str) else f"{steps[cut]:.15g}"
                conditions[f"{sign}{step}"] = ranks >= cut if sign == ">=" else (ranks >= 0) & (ranks < cut)
    return conditions

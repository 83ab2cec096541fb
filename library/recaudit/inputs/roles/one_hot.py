"""Finds categories that are given as a column each, with 1 for the items that belong."""

import re
from fnmatch import fnmatchcase

import numpy as np

from recaudit.core.arrays import Ints
from recaudit.inputs.columns.values import as_numbers_or_blanks
from recaudit.inputs.formats.spellings import KNOWN, bare
from recaudit.inputs.formats.table import Table
from recaudit.inputs.meaning.samples import sample_of

NOT_A_CATEGORY = re.compile(
    r"(is|has|in|on|can)([_ ]|[A-Z]).*|(?i:adult|video|active|available|deleted|featured|instock|new|visible)"
)


def one_hot_columns(table: Table) -> list[int]:
    """Those that `columns.categories` matches as a pattern, else two or more unused columns of 0 and 1."""
    if "*" in (pattern := table.told.get("categories") or ""):
        return [n for n in table.unused() if fnmatchcase(table.names[n].lower(), pattern.lower())]
    if "categories" in table.told or "categories" in table.facts["columns"]:
        return []
    named = [n for n in table.unused() if not NOT_A_CATEGORY.fullmatch(table.names[n])]
    samples = {n: sample_of(table, n) for n in named if table.short_name(n) not in KNOWN}
    flags = {
        n: s.numbers for n, s in samples.items() if s.numbers is not None and s.is_flag and s.is_within(0, 1)
    }
    if len(flags) < 2 or np.nansum(list(flags.values()), axis=0).astype(bool).mean() < 0.5:
        return []
    return list(flags)


def read_one_hot(table: Table, columns: list[int]) -> dict[str, Ints]:
    """The rows in each category. A prefix that all share, such as `genre_`, is no part of the names."""
    names = [bare(table.names[column]) for column in columns]
    prefixes = {re.sub(r"(?<=[_:.]).*|^[^_:.]*$", "", name) for name in names}
    prefix = prefixes.pop() if len(prefixes) == 1 else ""
    table.facts["columns"]["categories"] = f"{names[0]} … {names[-1]}"
    return {
        name.removeprefix(prefix) or name: np.flatnonzero(as_numbers_or_blanks(table.data[n], table, n) > 0)
        for name, n in zip(names, columns, strict=True)
    }

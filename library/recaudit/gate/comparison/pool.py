"""Changes in accessibility, on the items that two audits' pools share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet

from recaudit.accessibility.tally import FRAGILE_MARGIN
from recaudit.core.arrays import Bools, Floats
from recaudit.gate.audited import Audited
from recaudit.gate.comparison.changes import pool_change
from recaudit.report import outputs
from recaudit.report.changes import Change, LostPair, PairChanges

ON_SHARED_PAIRS = {
    f"accessibility_{name}"
    for name in ("exact", "fold_in", "observed", "margin", "fragile", "robust", "listed")
}
PAIR_BATCH = 2**18
ITEM_COLUMNS = ("item_id", "title", "popularity", "in_pool", "accessible", "first_count")


@dataclass(frozen=True)
class PoolChanges:
    items: int
    changes: list[Change]
    pairs: PairChanges | None


@dataclass(frozen=True)
class _Pairs:
    """One audit's results for the shared pairs."""

    values: dict[str, float]
    exact: Bools | None
    """Items × items, upper triangle."""


def pool_changes(current: Audited, baseline: Audited, shown: int) -> PoolChanges | None:
    old_pool, new_pool = _pool(baseline), _pool(current)
    if old_pool is None or new_pool is None:
        return None
    shared = new_pool.index.intersection(old_pool.index).sort_values()
    count = len(shared) * (len(shared) - 1) // 2
    if not count:
        return PoolChanges(len(shared), [], None)
    old_pool, new_pool = old_pool.loc[shared], new_pool.loc[shared]
    old, new = _pairs(baseline, shared), _pairs(current, shared)
    if old is None or new is None:
        return None
    changes = [
        pool_change(name, before[name], after[name], size)
        for before, after, size in (
            (old.values, new.values, count),
            (_shares(old_pool), _shares(new_pool), len(shared)),
        )
        for name in before.keys() & after.keys()
    ]
    pairs = None
    if old.exact is not None and new.exact is not None:
        lost = old.exact & ~new.exact
        pairs = PairChanges(
            shared=count,
            became_inaccessible=np.count_nonzero(lost),
            became_accessible=np.count_nonzero(new.exact & ~old.exact),
            lost=_most_popular(lost, new_pool, shown),
        )
    return PoolChanges(len(shared), [change for change in changes if change], pairs)


def _pool(side: Audited) -> pd.DataFrame | None:
    items = side.table(outputs.ITEMS, ITEM_COLUMNS) if side.report.accessibility else None
    return None if items is None else items[items["in_pool"]].set_index("item_id")


def _shares(pool: pd.DataFrame) -> dict[str, float]:
    columns = {"item_accessibility": "accessible", "item_observed": "first_count"}
    return {
        name: float((pool[column] > 0).mean())
        for name, column in columns.items()
        if column in pool and pool[column].notna().all()
    }


def _pairs(side: Audited, shared: pd.Index) -> _Pairs | None:
    """Reads the table in batches, since it may hold a hundred million pairs."""
    if (file := side.open(outputs.PAIRS)) is None:
        return None
    ids, exact = pa.array(shared.to_numpy(object), pa.large_string()), np.zeros((len(shared),) * 2, bool)
    totals: dict[str, float] = {}
    margins: list[Floats] = []
    with file:
        for batch in parquet.ParquetFile(file).iter_batches(PAIR_BATCH):
            first, second = (compute.index_in(batch[end].cast(ids.type), ids) for end in ("item_a", "item_b"))
            inside = compute.and_(first.is_valid(), second.is_valid())
            batch, ends = (
                batch.filter(inside),
                np.sort([end.filter(inside).to_numpy() for end in (first, second)], axis=0),
            )
            for name, flags in _flags(batch).items():
                totals[name] = totals.get(name, 0.0) + flags.sum()
            exact[ends[0], ends[1]] = _numbers(batch, "exact") == 1
            margins.append(_numbers(batch, "margin"))
    every_margin = np.concatenate(margins)
    values = {name: total / len(every_margin) for name, total in totals.items()}
    values["accessibility_margin"] = float(np.median(every_margin, overwrite_input=True))
    return _Pairs(values, None if np.isnan(values["accessibility_exact"]) else exact)


def _flags(batch: pa.RecordBatch) -> dict[str, Floats]:
    """For each share, 1 or 0 for each pair; NaN where the audit left that level out."""
    exact, margin = _numbers(batch, "exact"), _numbers(batch, "margin")
    fragile = np.where(np.isnan(margin), np.nan, exact * (margin < FRAGILE_MARGIN))
    return {
        "accessibility_exact": exact,
        "accessibility_fragile": fragile,
        "accessibility_robust": exact - fragile,
        "accessibility_listed": np.sign(_numbers(batch, "listed_count")),
        "accessibility_fold_in": _numbers(batch, "fold_in"),
        "accessibility_observed": np.sign(_numbers(batch, "observed_count")),
    }


def _numbers(batch: pa.RecordBatch, column: str) -> Floats:
    if column not in batch.schema.names:  # An earlier release wrote the table.
        return np.full(len(batch), np.nan)
    return np.asarray(batch[column].cast(pa.float64()).to_numpy(zero_copy_only=False))


def _most_popular(lost: Bools, pool: pd.DataFrame, shown: int) -> list[LostPair]:
    popularity = pool["popularity"].to_numpy() if "popularity" in pool else np.ones(len(pool))
    first, second = np.nonzero(lost)
    best = np.argsort(-popularity[first] * popularity[second], kind="stable")[:shown]
    ids, titles = pool.index.tolist(), [None if pd.isna(title) else title for title in pool["title"]]
    return [
        LostPair(item_a=ids[a], item_b=ids[b], title_a=titles[a], title_b=titles[b])
        for a, b in zip(first[best], second[best], strict=True)
    ]

"""Catalogue items that are on no real list, and proved to be in no user vector's top k."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recaudit.accessibility.scope import Scope
from recaudit.accessibility.solvers.depth import depth_of
from recaudit.accessibility.solvers.exact import ExactSolver
from recaudit.core.arrays import Bools, Floats, Ints, Sparse
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.progress import Tick
from recaudit.core.sampling import stable_keys
from recaudit.report.accessibility import UnreachableSection, UnreachableShare
from recaudit.report.rows import MetricRow
from recaudit.stats.intervals import wilson
from recaudit.stats.item_groups import named_providers

# An item costs up to k refutations, and each of them some scans of all vectors, or as much in overhead.
BUDGET = 3_000_000_000
OVERHEAD = 900_000
FEWEST_ITEMS = 20
FEWEST_IN_A_LABEL = 10
MOST_LABELS = 30
EXAMPLES = 10
BLOCK = 16


@dataclass(frozen=True)
class Unreachable:
    row: MetricRow
    section: UnreachableSection
    proved: pd.Series
    """By item number. An item that was not examined, or stayed open, is left out."""


def find_unreachable(
    scope: Scope, solver: ExactSolver, listed: Bools, k: int, everything: bool, seed: int, tick: Tick
) -> Unreachable:
    """`solver` holds all the catalogue's vectors, and `listed` marks item numbers."""
    snapshot, rows = scope.snapshot, scope.catalog.items.rows
    catalog = np.flatnonzero(snapshot.catalog)
    size = max(FEWEST_ITEMS, BUDGET // (max(k, 5) * (solver.geometry.white.size + OVERHEAD)))
    order = np.argsort(stable_keys(snapshot.item_ids[catalog], seed, "reach"), kind="stable")
    sample = np.sort(catalog[order[: len(catalog) if everything else size]])
    asked = sample[~listed[sample] & np.isin(sample, rows)]
    positions = np.searchsorted(rows, asked)
    blocks = map_blocks(lambda part: _settle(solver, positions[part], k), len(asked), BLOCK, tick)
    answers = pd.Series(np.concatenate([np.empty(0), *blocks]), asked)
    proved = np.isin(sample, answers.index[answers == 1])

    share, total = float(proved.mean()), len(catalog)
    interval = (
        wilson(share, len(sample) * (total - 1) / (total - len(sample))) if len(sample) < total else None
    )
    categories, fewest = snapshot.categories, FEWEST_IN_A_LABEL if interval else 1
    section = UnreachableSection(
        within=k,
        items=total,
        examined=len(sample),
        proved=int(proved.sum()),
        open=int(answers.isna().sum()),
        examples=[scope.named(item) for item in snapshot.item_ids[sample[proved][:EXAMPLES]]],
        by_category=_shares(categories.names, categories.members[sample], proved, fewest)
        if categories
        else [],
        by_provider=[],
    )
    if "provider" in snapshot.items:
        providers = named_providers(snapshot.items["provider"].iloc[sample])
        section["by_provider"] = _shares(providers.names, providers.members, proved, fewest)
    column = pd.concat([pd.Series(False, catalog[listed[catalog]]), answers.dropna().astype(bool)])
    row = MetricRow(name="items_unreachable", subject="items", value=share, interval=interval, n=len(sample))
    return Unreachable(row, section, column)


def _settle(solver: ExactSolver, items: Ints, k: int) -> Floats:
    """1 for an item that is never in a top k, 0 for one that can be, and NaN for an open one."""
    geometry, answers = solver.geometry, np.zeros(len(items))
    if k >= len(geometry.white):
        return answers
    # With many dimensions, a user who points at an item nearly always gets it.
    witnesses = geometry.witnesses(geometry.white[items], items[:, None], k - 1)
    for place in np.flatnonzero(~geometry.separates(witnesses, items[:, None], k - 1)):
        depth = depth_of(geometry, solver.index, items[place : place + 1], k)
        answers[place] = 1 if depth.blockers or depth.crowd else np.nan if depth.witness is None else 0
    return answers


def _shares(names: list[str], members: Sparse, proved: Bools, fewest: int) -> list[UnreachableShare]:
    """The labels with the most examined items, the highest share first."""
    examined, counts = members.sum(axis=0), proved.astype(np.float64) @ members
    largest = [at for at in np.argsort(-examined, kind="stable")[:MOST_LABELS] if examined[at] >= fewest]
    shares = [
        UnreachableShare(name=names[at], examined=int(examined[at]), share=float(counts[at] / examined[at]))
        for at in largest
    ]
    return sorted(shares, key=lambda entry: -entry["share"])

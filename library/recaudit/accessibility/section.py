"""Runs the three accessibility levels over the pool."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recaudit import outputs
from recaudit.accessibility.breakdowns import by_category, by_similarity
from recaudit.accessibility.certificates import Prover
from recaudit.accessibility.exact import margins, verdicts
from recaudit.accessibility.fold_in import fold_in_of
from recaudit.accessibility.geometry import geometry_of
from recaudit.accessibility.observed import observed_counts
from recaudit.accessibility.pool import choose_pool
from recaudit.arrays import Bools, Floats, Ints, unit_rows
from recaudit.inputs.snapshot import Snapshot
from recaudit.options import Options
from recaudit.parallel import Tick, map_blocks
from recaudit.ranking.model import VectorModel
from recaudit.report.notes import Notes
from recaudit.report.schema import MetricRow, Subject

FRAGILE_MARGIN = 0.01
PAIR_BLOCK = 512
EXAMPLES = 10


@dataclass(frozen=True)
class Accessibility:
    metrics: list[MetricRow] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    items: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Columns for the items table, indexed by the item numbers of the pool."""
    fails_fold_in: Bools | None = None
    """Pool × pool, upper triangle."""


def audit_accessibility(
    snapshot: Snapshot,
    model: VectorModel,
    popularity: Floats | None,
    options: Options,
    notes: Notes,
    folder: Path,
    tick: Tick,
) -> Accessibility:
    settings = options.accessibility
    model = model.with_unit_items() if settings.normalize else model
    rows = model.items.rows
    ids = snapshot.item_ids[rows]
    chosen = choose_pool(ids, None if popularity is None else popularity[rows], settings, options.seed)
    if len(chosen) < 2:
        notes.skip("accessibility", "Needs item_embeddings for two or more catalogue items.")
        return Accessibility()
    rivals = chosen if settings.rivals == "pool" else np.arange(len(rows))
    contest, pool = model.select_items(rivals), np.searchsorted(rivals, chosen)
    vectors = contest.items.values
    twins = pd.DataFrame(vectors[pool]).duplicated(keep=False).sum()
    notes.warn("tied_items", twins, "Some examined items share a vector; with equal biases they always tie.")

    positions = np.column_stack(np.triu_indices(len(pool), 1))
    unit = unit_rows(vectors[pool])
    pairs = pd.DataFrame({"item_a": ids[chosen[positions[:, 0]]], "item_b": ids[chosen[positions[:, 1]]]})
    items = pd.DataFrame({"in_pool": True}, index=rows[chosen])
    pairs["exact"], pairs["margin"] = pd.Series(dtype="boolean"), np.nan
    prover = None
    if options.similarity == "cosine" and model.biases is not None:
        notes.skip("accessibility_exact", "With cosine similarity and item biases, the test is not convex.")
    else:
        items["accessible"] = _settle_exactly(contest, pool, positions, pairs, tick)
        prover = Prover(ids, model.items.values, model.biases, model.bias_columns, chosen, rivals)
        with (folder / outputs.PROVER).open("wb") as file:
            prover.save(file)

    fold_in = fold_in_of(vectors)
    passes = map_blocks(lambda block: fold_in.passes(pool[positions[block]]), len(positions), PAIR_BLOCK)
    pairs["fold_in"] = np.concatenate(list(passes))
    if not fold_in.stable:
        dropped = min(vectors.shape) - fold_in.basis.shape[1]
        notes.warn("fold_in_unstable", dropped, "Fold-in is unstable: near-empty dimensions were dropped.")
    fails = np.zeros((len(pool), len(pool)), bool)
    fails[tuple(positions.T)] = ~pairs["fold_in"]

    pairs["observed_count"] = pd.Series(dtype="Int64")
    if contest.users is None:
        notes.skip("accessibility_observed", "Needs user_embeddings.")
    else:
        items["first_count"], counts = observed_counts(contest, pool)
        pairs["observed_count"] = counts[tuple(positions.T)]
    pairs["similarity"] = np.clip(unit @ unit.T, -1, 1)[tuple(positions.T)]
    pairs.to_parquet(folder / outputs.PAIRS, index=False)

    weight = np.ones(len(pool)) if popularity is None else popularity[rows[chosen]]
    details = {
        "pool_size": len(pool),
        "pairs": len(pairs),
        "rivals": settings.rivals,
        "dimensions": vectors.shape[1],
        "effective_rank": fold_in.basis.shape[1],
        "fold_in_stable": fold_in.stable,
        "observed_ceiling": contest.users and min(1.0, len(contest.users.rows) / len(pairs)),
        "assumption": "Verdicts are for one user vector, with no rival hidden as already seen.",
        "by_similarity": by_similarity(pairs),
        "by_category": by_category(pairs, positions, snapshot.categories, rows[chosen])
        if snapshot.categories
        else [],
        "inaccessible_examples": _examples(snapshot, prover, pairs, weight[positions].prod(axis=1))
        if prover
        else [],
    }
    return Accessibility(_metrics(pairs, items), details, items, fails)


def _settle_exactly(
    contest: VectorModel, pool: Ints, positions: Ints, pairs: pd.DataFrame, tick: Tick
) -> Bools:
    """Fills the pairs' verdicts and margins, and returns the single items' verdicts."""
    geometry = geometry_of(contest.items.values, contest.biases)
    points = geometry.margin_points(pool)

    def settle(block: slice) -> tuple[Bools, Floats]:
        sets = pool[positions[block]]
        accessible, distances = verdicts(geometry, sets), np.zeros(len(sets))
        distances[accessible] = margins(points, contest.biases is not None, sets[accessible])
        return accessible, distances

    settled = list(map_blocks(settle, len(positions), PAIR_BLOCK, tick))
    pairs["exact"], pairs["margin"] = (np.concatenate(column) for column in zip(*settled, strict=True))
    return verdicts(geometry, pool[:, None].copy())


def _metrics(pairs: pd.DataFrame, items: pd.DataFrame) -> list[MetricRow]:
    def row(name: str, subject: Subject, value: float) -> MetricRow:
        n = len(pairs if subject == "pairs" else items)
        if np.isnan(value):
            return MetricRow(name=name, subject=subject, n=n, reason="The pair has no rival.")
        return MetricRow(name=name, subject=subject, n=n, value=value)

    rows = []
    if "accessible" in items:
        rows += [
            row("accessibility_exact", "pairs", pairs["exact"].mean()),
            row("accessibility_margin", "pairs", np.median(pairs["margin"])),
            row(
                "accessibility_fragile", "pairs", (pairs["exact"] & (pairs["margin"] < FRAGILE_MARGIN)).mean()
            ),
            row("item_accessibility", "items", items["accessible"].mean()),
        ]
    rows.append(row("accessibility_fold_in", "pairs", pairs["fold_in"].mean()))
    if "first_count" in items:
        rows.append(row("accessibility_observed", "pairs", (pairs["observed_count"] > 0).mean()))
        rows.append(row("item_observed", "items", (items["first_count"] > 0).mean()))
    return rows


def _examples(
    snapshot: Snapshot, prover: Prover, pairs: pd.DataFrame, popularity: Floats
) -> list[dict[str, Any]]:
    """The most popular inaccessible pairs, with their heaviest blockers."""

    def named(item: str) -> dict[str, Any]:
        return {"id": item, "title": snapshot.titles(snapshot.item_ids.get_indexer([item]))[0]}

    blocked = np.flatnonzero(~pairs["exact"])
    examples = []
    for pair in pairs.iloc[blocked[np.argsort(-popularity[blocked], kind="stable")[:EXAMPLES]]].itertuples():
        blockers = prover.certificate([pair.item_a, pair.item_b]).blockers or {}
        examples.append(
            {
                "items": [named(pair.item_a), named(pair.item_b)],
                "blockers": [
                    {**named(item), "weight": weight} for item, weight in list(blockers.items())[:5]
                ],
            }
        )
    return examples

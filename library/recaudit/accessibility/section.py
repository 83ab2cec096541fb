"""Runs the accessibility levels over the pool, a batch of pairs at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from recaudit.accessibility.breakdowns import LEVELS, Breakdowns
from recaudit.accessibility.certificates import Prover
from recaudit.accessibility.estimate import catalog_details, catalog_row, estimate_catalog
from recaudit.accessibility.observed import observed_counts
from recaudit.accessibility.options import AccessibilityOptions
from recaudit.accessibility.pair_table import ROW_GROUP, pair_table
from recaudit.accessibility.pool import numbered_pairs, pair_count
from recaudit.accessibility.scope import Scope
from recaudit.accessibility.solvers.exact import ExactSolver, first_with_positive_score
from recaudit.accessibility.solvers.fold_in import fold_in_of
from recaudit.accessibility.tally import EXAMPLES, ExactTally
from recaudit.accessibility.ties import count_near_twins, count_twins
from recaudit.core.arrays import Arrays, Bools, Ints, Sparse
from recaudit.core.notes import Notes
from recaudit.core.progress import Tick, within
from recaudit.core.work import Runner, split
from recaudit.report import outputs
from recaudit.report.accessibility import Certificate
from recaudit.report.rows import MetricRow, Subject

Batches = Iterator[tuple[slice, Arrays]]
NEARLY_TIED = (
    "Some catalogue items match another's vector to about five digits, as items with the same few raters do. "
    "Their pairs count as accessible even if only that tiny difference makes them so."
)


@dataclass
class Accessibility:
    metrics: list[MetricRow] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    items: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Columns for the items table, indexed by the item numbers of the pool."""
    fails_fold_in: Bools | None = None
    """Pool × pool, upper triangle."""


def audit_accessibility(
    scope: Scope,
    options: AccessibilityOptions,
    seed: int,
    notes: Notes,
    folder: Path,
    tick: Tick,
    run: Runner,
) -> Accessibility:
    if len(scope.chosen) < 2:
        notes.skip("accessibility", "Needs item_embeddings for two or more catalogue items.")
        return Accessibility()
    levels = _possible_levels(scope, options, notes)
    if not levels:
        return Accessibility()
    twins = count_twins(scope.competing.items.values[scope.pool])
    notes.warn("tied_items", twins, "Some examined items share a vector; with equal biases they always tie.")
    examination = _Examination(scope, options, levels, folder, run)
    if "fold_in" in levels:
        examination.fold_in(notes, within(tick, 0, 0.05))
    if "observed" in levels:
        examination.observe(within(tick, 0.05, 0.1))
    if "exact" in levels:
        near_twins = count_near_twins(scope.catalog.items.values, scope.catalog.biases)
        notes.warn("nearly_tied_items", near_twins, NEARLY_TIED)
        examination.prove(within(tick, 0.1, 0.9))
    else:
        examination.tabulate(_without_verdicts(examination.pairs, within(tick, 0.1, 0.9)))
    if set(levels) - {"observed"}:
        examination.estimate(seed, within(tick, 0.9, 1))
    return examination.result


def _possible_levels(scope: Scope, options: AccessibilityOptions, notes: Notes) -> list[str]:
    reasons = {
        level: "Not in options.accessibility.levels." for level in LEVELS if level not in options.levels
    }
    if scope.proof_obstacle:
        reasons.setdefault("exact", scope.proof_obstacle)
    if scope.catalog.users is None:
        reasons.setdefault("observed", "Needs user_embeddings.")
    for level, reason in reasons.items():
        notes.skip(f"accessibility_{level}", reason)
    return [level for level in LEVELS if level not in reasons]


def _without_verdicts(pairs: int, tick: Tick) -> Batches:
    for rows in split(pairs, 4 * ROW_GROUP):
        yield rows, {}
        tick(rows.stop / pairs)


class _Examination:
    """Each step adds its part to `result`."""

    def __init__(
        self, scope: Scope, options: AccessibilityOptions, levels: list[str], folder: Path, run: Runner
    ) -> None:
        self.scope, self.options, self.levels, self.folder, self.run = scope, options, levels, folder, run
        self.vectors, self.size = scope.competing.items.values, len(scope.pool)
        self.pairs = pair_count(self.size)
        self.observed: Sparse | None = None
        self.shares: dict[str, float] = {}
        self.result = Accessibility(
            items=pd.DataFrame({"in_pool": True}, scope.competing.items.rows[scope.pool])
        )
        self.result.details = {
            "pool_size": self.size,
            "pairs": self.pairs,
            "rivals": options.rivals,
            "levels": levels,
            "dimensions": self.vectors.shape[1],
            "assumption": "Verdicts are for one user vector, with no rival hidden as already seen.",
            **dict.fromkeys(["effective_rank", "fold_in_stable", "observed_ceiling", "catalog"]),
            **{name: [] for name in ("inaccessible_examples", "most_blocked_items", "sets")},
        }

    def fold_in(self, notes: Notes, tick: Tick) -> None:
        fold_in = fold_in_of(self.vectors)
        dropped = min(self.vectors.shape) - fold_in.rank
        notes.warn("fold_in_unstable", dropped, "Fold-in is unstable: near-empty dimensions were dropped.")
        self.result.fails_fold_in = fold_in.failures(self.scope.pool, tick)
        self.result.details |= {"effective_rank": fold_in.rank, "fold_in_stable": fold_in.stable}

    def observe(self, tick: Tick) -> None:
        model = self.scope.competing
        assert model.users is not None
        firsts, self.observed = observed_counts(model, self.scope.pool, tick, self.run)
        self.result.items["first_count"] = firsts
        self.result.details["observed_ceiling"] = min(1.0, len(model.users.rows) / self.pairs)
        self._add("item_observed", "items", float(np.mean(firsts > 0)))

    def prove(self, tick: Tick) -> None:
        scope, margins = self.scope, self.options.margins
        positive = first_with_positive_score(self.vectors, scope.pool, within(tick, 0, 0.02))
        solver = ExactSolver(self.vectors, scope.competing.biases, scope.pool if margins else None)
        self.result.items["accessible"] = solver.settle_items(scope.pool, within(tick, 0.02, 0.04))
        self._add("item_accessibility", "items", self.result.items["accessible"].mean())
        work = solver.work(self.pairs, lambda rows: scope.pool[self._positions(rows)])
        with TemporaryFile(dir=self.folder) as scratch:
            tally = ExactTally(scope.popularity, positive, len(self.vectors), scratch)
            self.tabulate(self.run(work, within(tick, 0.04, 1)), tally)
            if margins:
                self._add("accessibility_margin", "pairs", tally.median_margin())
                self._add("accessibility_fragile", "pairs", tally.fragile / self.pairs)
        self._add("accessibility_multi_vector", "pairs", tally.multi_vector / self.pairs)
        self._describe_items(tally)
        self._certify(tally.examples)

    def tabulate(self, batches: Batches, tally: ExactTally | None = None) -> None:
        """Joins each batch of exact answers with the other levels, counts it and writes it."""
        scope, fails = self.scope, self.result.fails_fold_in
        breakdowns = Breakdowns(
            self.vectors[scope.pool], scope.snapshot.categories, self.result.items.index.to_numpy()
        )
        with pair_table(self.folder / outputs.PAIRS, scope.ids[scope.chosen]) as table:
            for rows, columns in batches:
                pairs = self._positions(rows)
                passed, users = {}, np.zeros(len(pairs), np.int64)
                if tally:
                    tally.add(pairs, columns)
                    passed["exact"] = columns["exact"]
                if fails is not None:
                    passed["fold_in"] = columns["fold_in"] = ~fails[tuple(pairs.T)]
                if self.observed is not None:
                    users = columns["observed_count"] = self.observed[tuple(pairs.T)]
                    passed["observed"] = users > 0
                table.write(pairs, columns | {"similarity": breakdowns.add(pairs, passed, users)})
        self.shares = breakdowns.overall(self.levels)
        for level in self.levels:
            self._add(f"accessibility_{level}", "pairs", self.shares[level])
        self.result.details["by_similarity"] = breakdowns.by_similarity(self.levels)
        self.result.details["by_category"] = breakdowns.by_category(self.levels)

    def estimate(self, seed: int, tick: Tick) -> None:
        levels = [level for level in self.levels if level != "observed"]
        if self.size == len(self.scope.ids):
            rows = [catalog_row(level, self.shares[level], self.pairs, self.pairs) for level in levels]
            details = catalog_details(self.size, self.pairs, self.result.details["fold_in_stable"])
        else:
            rows, details = estimate_catalog(self.scope.catalog, levels, seed, tick, self.run)
        self.result.metrics += rows
        self.result.details["catalog"] = details

    def _positions(self, rows: slice) -> Ints:
        return numbered_pairs(np.arange(rows.start, rows.stop), self.size)

    def _add(self, name: str, subject: Subject, value: float) -> None:
        row = MetricRow(name=name, subject=subject, n=self.pairs if subject == "pairs" else self.size)
        filled = {"reason": "The pair has no rival."} if np.isnan(value) else {"value": float(value)}
        self.result.metrics.append(row.model_copy(update=filled))

    def _describe_items(self, tally: ExactTally) -> None:
        scope, lost = self.scope, tally.lost / (self.size - 1)
        ids = scope.ids[scope.rivals].to_numpy(object)
        blockers = [tally.blockers(item) for item in range(self.size)]
        self.result.items["partners_lost"] = lost
        self.result.items["blockers"] = [[ids[rival] for rival, _ in found] for found in blockers]
        self.result.details["most_blocked_items"] = [
            {
                **scope.named(ids[scope.pool[item]]),
                "partners_lost": float(lost[item]),
                "blockers": [{**scope.named(ids[rival]), "pairs": count} for rival, count in blockers[item]],
            }
            for item in np.lexsort((-scope.popularity, -lost))[:EXAMPLES]
            if lost[item]
        ]

    def _certify(self, examples: Ints) -> None:
        scope, model = self.scope, self.scope.catalog
        prover = Prover(
            scope.ids, model.items.values, model.biases, model.bias_columns, scope.chosen, scope.rivals
        )
        with (self.folder / outputs.PROVER).open("wb") as file:
            prover.save(file)
        wanted = [list(scope.ids[scope.chosen[pair]]) for pair in examples] + self.options.sets
        proofs = [self._titled(certificate) for certificate in prover.certificates(wanted)]
        self.result.details["inaccessible_examples"] = [
            {"items": proof["items"], "blockers": proof["blockers"][:5]} for proof in proofs[: len(examples)]
        ]
        self.result.details["sets"] = proofs[len(examples) :]

    def _titled(self, certificate: Certificate) -> dict[str, Any]:
        named, blockers = self.scope.named, certificate.blockers or {}
        return certificate.model_dump() | {
            "items": [named(item) for item in certificate.items],
            "blockers": [{**named(item), "weight": weight} for item, weight in blockers.items()],
        }

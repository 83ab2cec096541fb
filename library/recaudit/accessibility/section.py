"""Runs the accessibility levels over the pool, a batch of pairs at a time."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from recaudit.accessibility.breakdowns import Breakdowns
from recaudit.accessibility.certificates import Prover
from recaudit.accessibility.counts import Counts, values_of
from recaudit.accessibility.estimate import (
    catalog_details,
    catalog_row,
    estimate_exact,
    estimate_fold_in,
    sample_pairs,
)
from recaudit.accessibility.interests import interests_section
from recaudit.accessibility.options import SetQuestion
from recaudit.accessibility.pair_table import ROW_GROUP, pair_table
from recaudit.accessibility.plan import Plan
from recaudit.accessibility.pool import counts_of_pairs, numbered_pairs, pair_count
from recaudit.accessibility.scope import Scope
from recaudit.accessibility.solvers.exact import ExactSolver, first_with_positive_score
from recaudit.accessibility.spectrum import effective_rank
from recaudit.accessibility.tally import EXAMPLES, ExactTally
from recaudit.accessibility.unreachable import find_unreachable
from recaudit.core.arrays import Arrays, Ints
from recaudit.core.progress import Tick, within
from recaudit.core.work import Runner, split
from recaudit.report import outputs
from recaudit.report.accessibility import Certificate
from recaudit.report.rows import MetricRow, Subject

Batches = Iterator[tuple[slice, Arrays]]
ASSUMPTION = (
    "Proofs are for one user vector, with no rival hidden. Hiding a user's seen items can still let a "
    "blocked item or pair through."
)


@dataclass
class Accessibility:
    metrics: list[MetricRow] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    items: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Columns for the items table, indexed by item numbers."""


def finish_accessibility(
    plan: Plan | None,
    counts: Counts,
    k: int,
    min_group_size: int,
    folder: Path | None,
    tick: Tick,
    run: Runner,
) -> Accessibility:
    """`counts` are those of all users. `k` is the length of a list. Tables and proofs go to any `folder`."""
    if plan is None:
        return Accessibility()
    examination = _Examination(plan, counts, folder, run)
    if "interests_held" in counts and (categories := plan.snapshot.categories):
        examination.result.details["interests"] = interests_section(counts, categories.names, min_group_size)
    if not examination.pairs:
        return examination.result
    if "listed" in counts:
        examination.add("accessibility_listed", "pairs", counts["listed"].nnz / examination.pairs)
    if "observed" in plan.levels:
        examination.observe()
    if plan.scope and "exact" in plan.levels:
        examination.prove(plan.scope, within(tick, 0.1, 0.8))
    elif folder or plan.scope:
        examination.tabulate(_without_verdicts(examination.pairs, within(tick, 0.1, 0.8)))
    if plan.scope:
        examination.describe_catalog(plan.scope, k, within(tick, 0.8, 1))
    return examination.result


def _without_verdicts(pairs: int, tick: Tick) -> Batches:
    for rows in split(pairs, 4 * ROW_GROUP):
        yield rows, {}
        tick(rows.stop / pairs)


class _Examination:
    """Each step adds its part to `result`."""

    def __init__(self, plan: Plan, counts: Counts, folder: Path | None, run: Runner) -> None:
        self.plan, self.counts, self.folder, self.run = plan, counts, folder, run
        self.size = len(plan.counting.pool)
        self.pairs = pair_count(self.size)
        self.shares: dict[str, float] = {}
        self.result = Accessibility(items=pd.DataFrame({"in_pool": True}, plan.counting.pool))
        self.result.details = {"pool_size": self.size, "pairs": self.pairs, "levels": plan.levels}
        if plan.scope:
            self.result.details |= {
                "rivals": plan.options.rivals,
                "dimensions": plan.scope.catalog.items.values.shape[1],
                "assumption": ASSUMPTION,
                "effective_rank": plan.fold_in_rank,
                "fold_in_stable": plan.fold_in_stable,
                **dict.fromkeys(["observed_ceiling", "catalog"]),
                **{name: [] for name in ("inaccessible_examples", "most_blocked_items", "sets")},
            }

    def observe(self) -> None:
        # A sample of users may hold none who has a vector.
        firsts = (
            values_of(self.counts["firsts"]) if "firsts" in self.counts else np.zeros(self.size, np.int64)
        )
        users = int(self.counts["user_vectors"].sum()) if "firsts" in self.counts else 0
        self.result.items["first_count"] = firsts
        self.result.details["observed_ceiling"] = min(1.0, users / self.pairs)
        self.add("item_observed", "items", float(np.mean(firsts > 0)))

    def prove(self, scope: Scope, tick: Tick) -> None:
        vectors, margins = scope.competing.items.values, self.plan.options.margins
        positive = first_with_positive_score(vectors, scope.pool, within(tick, 0, 0.02))
        solver = ExactSolver(vectors, scope.competing.biases, scope.pool if margins else None)
        self.result.items["accessible"] = solver.settle_items(scope.pool, within(tick, 0.02, 0.04))
        self.add("item_accessibility", "items", self.result.items["accessible"].mean())
        work = solver.work(self.pairs, lambda rows: scope.pool[self._positions(rows)])
        with TemporaryFile(dir=self.folder) as scratch:
            tally = ExactTally(scope.popularity, positive, len(vectors), scratch)
            self.tabulate(self.run(work, within(tick, 0.04, 1)), tally)
            if margins:
                self.add("accessibility_margin", "pairs", tally.median_margin())
                self.add("accessibility_fragile", "pairs", tally.fragile / self.pairs)
                self.add("accessibility_robust", "pairs", (tally.exact - tally.fragile) / self.pairs)
        self.add("accessibility_multi_vector", "pairs", tally.multi_vector / self.pairs)
        self._describe_items(scope, tally)
        self._certify(scope, tally.examples)

    def tabulate(self, batches: Batches, tally: ExactTally | None = None) -> None:
        """Joins each batch of exact answers with the other levels, counts it and writes it."""
        plan, scope, pool = self.plan, self.plan.scope, self.plan.counting.pool
        breakdowns = scope and Breakdowns(
            scope.catalog.items.values[scope.chosen], plan.snapshot.categories, pool
        )
        ids = plan.snapshot.item_ids[pool]
        with pair_table(self.folder / outputs.PAIRS, ids) if self.folder else nullcontext() as table:
            for rows, columns in batches:
                pairs, passed = self._positions(rows), {}
                for name in self.counts.keys() & {"observed", "listed", "liked"}:
                    columns[f"{name}_count"] = counts_of_pairs(self.counts[name], pairs)
                users = columns.get("observed_count", np.zeros(len(pairs), np.int64))
                if tally:
                    tally.add(pairs, columns)
                    passed["exact"] = columns["exact"]
                if plan.fold_in:
                    passed["fold_in"] = columns["fold_in"] = ~plan.fold_in.fails[tuple(pairs.T)]
                if "observed" in plan.levels:
                    passed["observed"] = users > 0
                if breakdowns:
                    columns["similarity"] = breakdowns.add(pairs, passed, users)
                if table:
                    table.write(pairs, columns)
        if breakdowns:
            self.shares = breakdowns.overall(plan.levels)
            for level in plan.levels:
                self.add(f"accessibility_{level}", "pairs", self.shares[level])
            self.result.details["by_similarity"] = breakdowns.by_similarity(plan.levels)
            self.result.details["by_category"] = breakdowns.by_category(plan.levels)

    def describe_catalog(self, scope: Scope, k: int, tick: Tick) -> None:
        plan, vectors, rows = self.plan, scope.catalog.items.values, self.result.metrics
        rank = effective_rank(vectors)
        rows.append(MetricRow(name="effective_rank", subject="items", value=rank, n=len(vectors)))
        levels, whole = [level for level in plan.levels if level != "observed"], self.size == len(vectors)
        pairs, stable = sample_pairs(vectors, plan.seed), plan.fold_in_stable
        if whole:
            rows += [catalog_row(level, self.shares[level], self.pairs, self.pairs) for level in levels]
        if "exact" in levels:
            solver = ExactSolver(vectors, scope.catalog.biases)
            if not whole:
                rows.append(estimate_exact(solver, pairs, within(tick, 0, 0.5), self.run))
                pairs = pairs[: rows[-1].n]
            self._find_unreachable(scope, solver, k, within(tick, 0.5, 1))
            del solver  # For a million items it holds gigabytes, and fold-in needs as much.
        if "fold_in" in levels and not whole:
            row, stable = estimate_fold_in(vectors, pairs)
            rows.append(row)
        if levels:
            self.result.details["catalog"] = catalog_details(
                len(vectors), self.pairs if whole else len(pairs), stable
            )

    def _find_unreachable(self, scope: Scope, solver: ExactSolver, k: int, tick: Tick) -> None:
        listed, result = np.zeros(len(scope.snapshot.item_ids), bool), self.result
        if "listed_items" in self.counts:
            listed = values_of(self.counts["listed_items"]) > 0
        found = find_unreachable(
            scope, solver, listed, k, self.plan.options.items == "all", self.plan.seed, tick
        )
        result.metrics.append(found.row)
        result.details["unreachable"] = found.section
        columns = result.items.drop(columns="in_pool").convert_dtypes()
        columns = columns.join(found.proved.astype("boolean").rename("unreachable"), how="outer")
        result.items = columns.assign(in_pool=columns.index.isin(self.plan.counting.pool))

    def _positions(self, rows: slice) -> Ints:
        return numbered_pairs(np.arange(rows.start, rows.stop), self.size)

    def add(self, name: str, subject: Subject, value: float) -> None:
        row = MetricRow(name=name, subject=subject, n=self.pairs if subject == "pairs" else self.size)
        filled = {"reason": "The pair has no rival."} if np.isnan(value) else {"value": float(value)}
        self.result.metrics.append(row.model_copy(update=filled))

    def _describe_items(self, scope: Scope, tally: ExactTally) -> None:
        lost = tally.lost / (self.size - 1)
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

    def _certify(self, scope: Scope, examples: Ints) -> None:
        model = scope.catalog
        prover = Prover(
            scope.ids, model.items.values, model.biases, model.bias_columns, scope.chosen, scope.rivals
        )
        if self.folder:
            with (self.folder / outputs.PROVER).open("wb") as file:
                prover.save(file)
        wanted = [
            SetQuestion(items=list(scope.ids[scope.chosen[pair]])) for pair in examples
        ] + self.plan.options.questions
        proofs = [self._titled(scope, certificate) for certificate in prover.certificates(wanted)]
        self.result.details["inaccessible_examples"] = [
            {"items": proof["items"], "blockers": proof["blockers"][:5]} for proof in proofs[: len(examples)]
        ]
        self.result.details["sets"] = proofs[len(examples) :]

    def _titled(self, scope: Scope, certificate: Certificate) -> dict[str, Any]:
        named, refutations = scope.named, certificate.refutations
        blockers = refutations[0]["blockers"] if refutations else certificate.blockers or {}
        return certificate.model_dump() | {
            "items": [named(item) for item in certificate.items],
            "blockers": [{**named(item), "weight": weight} for item, weight in blockers.items()],
        }

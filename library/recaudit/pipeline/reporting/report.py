"""The report builder. Each scope gets the report of an audit of its own files, and those are joined."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from recaudit.accessibility import plan as accessibility
from recaudit.accessibility.section import Accessibility, finish_accessibility
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.core.progress import Progress, no_tick
from recaudit.core.work import Runner
from recaudit.gate.findings import find
from recaudit.gate.phrases import group_name, names_of
from recaudit.metrics import summaries
from recaudit.metrics.audience import Audience
from recaudit.metrics.conclusion import Sizes, Totals, conclude, note_watched
from recaudit.metrics.options import MetricOptions
from recaudit.metrics.tallies import Measures
from recaudit.pipeline.aligning.dataset import Dataset
from recaudit.pipeline.aligning.partition import WHOLE
from recaudit.pipeline.measuring.step import Sums, Variant
from recaudit.pipeline.planning.models import naming_segment
from recaudit.pipeline.planning.pairs import plan_pairs
from recaudit.pipeline.planning.people import by_scope
from recaudit.pipeline.planning.plan import Plan
from recaudit.pipeline.reporting.tables import write_item_vectors, write_items
from recaudit.remedies.options import RemedyOptions
from recaudit.remedies.section import conclude_remedies
from recaudit.remedies.trials import Trial
from recaudit.report import outputs
from recaudit.report.provenance import Provenance
from recaudit.report.remedies import trial_file
from recaudit.report.rows import GroupSize, MetricRow
from recaudit.report.schema import Finding, Report
from recaudit.stats.groups import GroupKey

MOST_SEGMENT_FINDINGS = 20


@dataclass(frozen=True)
class ReportBuilder:
    dataset: Dataset
    plan: Plan
    pair_plans: dict[int, accessibility.Plan | None]
    sums: Sums
    provenance: Provenance
    folder: Path

    def build(self, notes: Notes, progress: Progress, run: Runner) -> tuple[Report, list[Finding]]:
        """The report, and the findings about segments' items. Writes the tables of items and pairs."""
        whole = self.plan.whole.audience
        pairs = {scope: self._pairs(scope, progress, run) for scope in self._sampled}
        progress("saving", 0.0)
        notes.add(self.sums.warnings)
        for section in () if whole.has_lists else ("stereotyping", "popularity", "coverage", "accuracy"):
            notes.skip(section, "Needs user_embeddings or recommendations.")
        measures = self._measures(None, notes)
        write_items(
            self.folder, self.dataset.outline.snapshot, whole.profiles, measures[()].items, pairs[()].items
        )
        if model := self.plan.whole.scorer.vectors:
            write_item_vectors(self.folder, self.dataset.outline.snapshot, model.items)
        if self.dataset.is_own_catalog:
            notes.skip("coverage", "Overall, a log covers all of its own items. Send items to measure it.")
            measures[()].metrics = [row for row in measures[()].metrics if row.name != "coverage"]
        for scope, own in measures.items():
            own.metrics += pairs[scope].metrics
        joined, options = self._joined(measures), options_of(RemedyOptions, self.plan.options)
        remedies = conclude_remedies(
            whole, self.plan.model, joined.metrics, self._trial_rows, self.sums.scores, options, notes
        )
        note_watched(whole, options.watch_categories, notes)
        sizes = by_scope(self.sums.sizes, self.plan.options.scope_keys)
        report = Report(
            data=self._data(),
            metrics=joined.metrics,
            warnings=notes.warnings,
            skipped=notes.skipped,
            groups=[
                GroupSize(group=dict(scope + group), size=size)
                for scope, groups in sizes.items()
                for group, size in groups.items()
                if scope + group
            ],
            accessibility=pairs[()].details,
            stereotyping=joined.stereotyping,
            popularity=joined.popularity,
            remedies=remedies,
            provenance=self.provenance,
        )
        with names_of(report):
            segments = [scope for scope in measures if self._is_shown_segment(scope)]
            findings = [
                each for scope in segments for each in self._findings(scope, measures[scope], pairs[scope])
            ]
        return report, findings[:MOST_SEGMENT_FINDINGS]

    @cached_property
    def _sampled(self) -> dict[GroupKey, Sizes]:
        """By scope, the users that each group's rows rest on."""
        return by_scope({(): 0} | self.sums.sampled, self.plan.options.scope_keys)

    def _data(self) -> dict[str, int]:
        raters, plan = self.dataset.census.raters.get(WHOLE), self.plan
        data = {
            "users": self.dataset.census.measured[WHOLE],
            "items": int(plan.whole.audience.snapshot.catalog.sum()),
            "ratings": int(raters.of_items.sum()) if raters else 0,
        }
        if self.dataset.log:
            data["lists"], data["impressions"] = self.sums.traffic[()]
        return data | ({"sampled_users": plan.options.sample_users or 0} if plan.sample else {})

    def _pairs(self, scope: GroupKey, progress: Progress, run: Runner) -> Accessibility:
        number, options = self.plan.number_of(scope), self.plan.options
        kept = self.pair_plans
        pairs = kept[number] if number in kept else plan_pairs(self.plan, self.dataset, number, Notes())
        tick = partial(progress, "accessibility") if pairs and pairs.scope else no_tick
        tick(0.0)
        counts, folder = self.sums.pairs.get(scope, {}), None if scope else self.folder
        with naming_segment(self.plan, number):
            return finish_accessibility(pairs, counts, options.k, options.min_group_size, folder, tick, run)

    def _audience(self, scope: GroupKey) -> Audience:
        audience = self.plan.segments[self.plan.number_of(scope)].audience
        if self.plan.number_of(scope) != WHOLE:
            return audience
        # All users have the values that their segments gave them, whatever the whole has no model for.
        own = [each.audience for each in self.plan.measured.values()]
        interests = next((each.interests for each in own if each.interests), None)
        return replace(
            audience, interests=interests, fold_in=next((each.fold_in for each in own if each.fold_in), None)
        )

    def _measures(self, variant: Variant, notes: Notes) -> dict[GroupKey, Measures]:
        totals, options = Totals(), options_of(MetricOptions, self.plan.options)
        # The views with no context come last, as theirs are the true sums of each scope.
        for view in sorted(self.plan.views, key=lambda view: not view.context):
            if sums := self.sums.groups.get((variant, view)):
                totals.include(sums, len(view.scope))
        return {
            scope: conclude(
                totals,
                self.sums.tallies.get((variant, scope), {}),
                scope,
                sizes,
                self._audience(scope),
                options,
                Notes() if scope else notes,
            )
            for scope, sizes in self._sampled.items()
        }

    def _joined(self, measures: dict[GroupKey, Measures]) -> Measures:
        whole = measures[()]
        joined = replace(whole, metrics=list(whole.metrics), stereotyping=whole.stereotyping.copy())
        for scope, own in list(measures.items())[1:]:
            joined.metrics += self._in_scope(scope, own.metrics)
            if self._is_shown_segment(scope) and "signatures" in joined.stereotyping:
                section, keys = joined.stereotyping, dict(scope)
                section["signatures"] = section["signatures"] + [
                    each | {"group": keys | each["group"]} for each in own.stereotyping["signatures"]
                ]
                section["category_shares"] = section["category_shares"] + [
                    each | {"group": keys | each["group"]} for each in own.stereotyping["category_shares"]
                ]
        return joined

    def _in_scope(self, scope: GroupKey, rows: list[MetricRow]) -> list[MetricRow]:
        keys, is_served = (
            dict(scope),
            any(row.name == "served_share" and not row.group and row.value for row in rows),
        )
        if keys.get(self.plan.options.split_by or "", "") is None and not (is_served or self.dataset.log):
            # Users who have no list are in no market, so nothing else can be said of them as one.
            rows = [row for row in rows if row.name == "served_share"]
        hidden = summaries.too_small("", keys, self._sampled[scope][()], self.plan.options.min_group_size)
        cleared = (
            {"value": None, "interval": None, "withheld": True, "reason": hidden.reason} if hidden else {}
        )
        return [row.model_copy(update=cleared | {"group": keys | row.group}) for row in rows]

    def _is_shown_segment(self, scope: GroupKey) -> bool:
        is_segment = [key for key, _ in scope] == [self.plan.options.split_by]
        return is_segment and self._sampled[scope][()] >= self.plan.options.min_group_size

    def _trial_rows(self, trial: Trial) -> list[MetricRow]:
        """It also sets aside what the gate needs to judge the trial as it would a new version."""
        joined = self._joined(self._measures(trial, Notes()))
        report = Report(data={}, metrics=joined.metrics, stereotyping=joined.stereotyping)
        (self.folder / trial_file(*trial, outputs.REPORT)).write_text(
            report.model_dump_json(), encoding="utf-8"
        )
        return joined.metrics

    def _findings(self, scope: GroupKey, measures: Measures, pairs: Accessibility) -> Iterator[Finding]:
        """A segment's warnings about items. Those about users come from the search of the users table."""
        if scope[0][1] is None:
            return
        report = Report(
            data={
                "users": self.sums.sizes[scope],
                "items": int(self._audience(scope).snapshot.catalog.sum()),
            },
            metrics=[row for row in measures.metrics if row.subject != "users" or not row.group],
            accessibility=pairs.details,
            stereotyping=measures.stereotyping,
            popularity=measures.popularity,
            provenance={"options": self.provenance["options"]},
        )
        of_users = {row.name for row in report.metrics if row.subject == "users"}
        for finding in find(report):
            is_of_items = finding.metric and finding.metric not in of_users
            if finding.severity == "warn" and (is_of_items or finding.code == "unserved_interest_pair"):
                message = f"In {group_name(dict(scope))}: {finding.message}"
                yield finding.model_copy(update={"group": dict(scope) | finding.group, "message": message})

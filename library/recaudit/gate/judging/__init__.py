"""Judges a report by a policy. It reads only what an audit stored, so that can be judged again."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from recaudit.gate.audited import Audited
from recaudit.gate.caveats import caveats_of, is_uncompared
from recaudit.gate.doubts import doubts_of
from recaudit.gate.judging.bounds import bounds_of, worst_of
from recaudit.gate.judging.counts import with_breakers
from recaudit.gate.judging.declared import blind_checks, declared_checks, declared_tests
from recaudit.gate.judging.doubted import doubted_results
from recaudit.gate.judging.results import result_of
from recaudit.gate.judging.searched import searched_checks
from recaudit.gate.judging.trials import Search
from recaudit.gate.phrases import names_of
from recaudit.gate.policy import Policy, parse_policy
from recaudit.gate.story import findings_of, reservations_of
from recaudit.report.remedies import without_cheapest
from recaudit.report.rows import Group
from recaudit.report.rules import Result, Waiver
from recaudit.report.schema import Report
from recaudit.stats import intervals

FALSE_ALARM_RATE = 0.05
Folder = str | os.PathLike[str] | None


def judge(report: Report, policy: Any, *, output_dir: Folder = None, baseline: Folder = None) -> Report:
    """The report with the `rules` and `verdict` that this policy gives it.

    `policy` is a `Policy`, a mapping, YAML or JSON text, the `Path` of a file, or `"starter"`. Rules with
    `search` read the per-user tables in the audit's `output_dir`, and in that of the `baseline` that the
    report was compared with.
    """
    current = (
        Audited.in_folder(report, Path(output_dir)) if output_dir else Audited(report, lambda name: None)
    )
    return judge_audit(current, parse_policy(policy), Audited.saved(Path(baseline)) if baseline else None)


def judge_audit(
    current: Audited,
    policy: Policy,
    baseline: Audited | None = None,
    anchor: Audited | None = None,
    watched: Sequence[Group] = (),
    waivers: Sequence[Waiver] = (),
) -> Report:
    """`baseline` and `anchor` are those of the report's comparisons. `watched` cells always get checks."""
    report = current.report
    bounds = bounds_of(report, policy, waivers)
    # A waived cell keeps its bounds, though the quantiles move.
    watched = [*watched, *(waiver.group for waiver in waivers if waiver.group)]
    doubted = doubted_results(bounds, report, baseline)
    sound = [bound for bound in bounds if bound not in doubted]
    search = Search(sound, current, baseline, anchor, watched)
    tests = sum(declared_tests(bound) + search.tests(bound) for bound in sound)
    # Bonferroni. Each test is one-sided, and no interval gets narrower than the report's own.
    tail = min(intervals.TAIL, FALSE_ALARM_RATE / max(1, tests))
    with names_of(report):
        results = []
        for bound in bounds:
            if bound in doubted:
                results.append(doubted[bound])
                continue
            found = searched_checks(search, bound, tail)
            checks = declared_checks(bound, report, tail, found) + blind_checks(bound, report)
            found.checks = with_breakers(bound, found.checks, current)
            results.append(result_of(bound, with_breakers(bound, checks, current), found))
        floor: Result = "inconclusive" if doubts_of(report) else "pass"
        if is_uncompared(report, results):
            floor = "inconclusive"
        counted = [result.result for result in results if result.severity == "fail" and not result.waived]
        used = {check.waived for result in results for check in result.checks}
        judged = report.model_copy(
            update={
                "rules": results,
                "verdict": worst_of([floor, *counted]),
                "causes": [],
                "policy": None,
                "remedies": without_cheapest(report.remedies),
                "waivers": [waiver for waiver in waivers if waiver.id in used],
            }
        )
        told = {
            "caveats": caveats_of(judged) + search.caveats,
            "findings": findings_of(judged, current, baseline),
            "reservations": reservations_of(judged, current, baseline),
        }
        return judged.model_copy(update=told)

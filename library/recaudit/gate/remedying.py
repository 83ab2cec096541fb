"""Finds the cheapest remedy that would pass, by judging each one's lists as if they had been submitted."""

import math
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from recaudit.gate.audited import Audited
from recaudit.gate.caveats import is_uncompared
from recaudit.gate.doubts import doubts_of
from recaudit.gate.finishing import finish
from recaudit.metrics.registry import METRICS
from recaudit.report import outputs
from recaudit.report.remedies import Cheapest, RemedyResult, trial_file
from recaudit.report.rules import RuleResult
from recaudit.report.schema import Report

UNCOMPARED = " Rules on change were not judged."
Judge = Callable[[Audited], Report]


def with_cheapest(judged: Report, measured: Audited, judge: Judge) -> Report:
    """`judge` compares and judges an audit in the way that made `judged` of `measured`."""
    results, wanted = judged.remedies.get("results", []), _to_mend(judged)
    if not wanted or not results or judged.experiment:
        return judged
    if (
        probe := measured.open(trial_file(results[0]["remedy"], results[0]["strength"], outputs.REPORT))
    ) is None:
        return judged
    with probe:
        carried = _not_measured_again(judged, wanted, Report.model_validate_json(probe.read()))
    nearest: tuple[RemedyResult, list[RuleResult]] | None = None
    for result in sorted(results, key=_price):
        trial = _judge_trial(result, measured, judge)
        left = [
            rule
            for place, rule in enumerate(trial.rules)
            if _blocks(rule) or (place in wanted and rule.result in ("fail", "inconclusive"))
        ]
        if not (left or doubts_of(trial)):
            message = _passes(result) + UNCOMPARED * is_uncompared(trial, trial.rules)
            found = Cheapest(remedy=result["remedy"], strength=result["strength"], message=message)
            break
        if nearest is None or len(left) < len(nearest[1]):
            nearest = result, left
    else:
        assert nearest
        found = Cheapest(remedy=None, strength=None, message=_none_passes(*nearest))
    if carried:
        found["message"] += (
            f" This takes {', '.join(carried)} as unchanged: remedies do not measure it again."
        )
    return judged.model_copy(update={"remedies": judged.remedies | {"cheapest": found}})


def _blocks(rule: RuleResult) -> bool:
    return rule.severity == "fail" and rule.result in ("fail", "inconclusive") and not rule.waived


def _to_mend(judged: Report) -> set[int]:
    """The rules that block the release or, if none does, those that fail with a warning or a waiver."""
    failed = {place for place, rule in enumerate(judged.rules) if rule.result == "fail"}
    return {place for place in failed if _blocks(judged.rules[place])} or failed


def _price(result: RemedyResult) -> tuple[float, float]:
    lost = result["accuracy"]["lost"]
    return math.inf if lost is None else round(lost, 12), result["strength"]


def _remeasured(trial: Report) -> set[str]:
    return {row.name for row in trial.metrics}


def _not_measured_again(judged: Report, wanted: set[int], trial: Report) -> list[str]:
    counted = {
        rule.metric
        for place, rule in enumerate(judged.rules)
        if place in wanted or (rule.severity == "fail" and rule.result != "not_judged")
    }
    names = (counted & {row.name for row in judged.metrics}) - _remeasured(trial)
    return sorted(
        name for name in names if METRICS[name].subject != "users" and "k" in METRICS[name].defined_by
    )


def _judge_trial(result: RemedyResult, measured: Audited, judge: Judge) -> Report:
    with TemporaryDirectory(prefix="recaudit-trial-") as scratch:
        folder = Path(scratch)
        for name in (outputs.REPORT, outputs.USERS):
            _copy(measured.open(trial_file(result["remedy"], result["strength"], name)), folder / name)
        _copy(measured.open(outputs.ITEMS), folder / outputs.ITEMS)
        trial = Audited.saved(folder)
        replaced = _remeasured(trial.report)
        rows = trial.report.metrics + [row for row in measured.report.metrics if row.name not in replaced]
        report = measured.report.model_copy(
            update={"metrics": rows, "stereotyping": trial.report.stereotyping}
        )
        return judge(
            replace(
                measured,
                report=finish(report, folder),
                open=lambda name: (trial if name == outputs.USERS else measured).open(name),
            )
        )


def _copy(source: BinaryIO | None, path: Path) -> None:
    assert source
    with source, path.open("wb") as file:
        shutil.copyfileobj(source, file)


def _named(result: RemedyResult) -> str:
    return f"{result['remedy']} at strength {result['strength']:g}"


def _passes(result: RemedyResult) -> str:
    lost = result["accuracy"]["lost"]
    measure = "ndcg" if result["accuracy"]["metric"] == "ndcg" else "the model's own score"
    price = "" if lost is None else f" It {'costs' if lost >= 0 else 'adds'} {abs(lost):.1%} of {measure}."
    return f"The cheapest remedy that passes is {_named(result)}.{price}"


def _none_passes(nearest: RemedyResult, left: list[RuleResult]) -> str:
    metrics = ", ".join(dict.fromkeys(rule.metric for rule in left))
    why = (
        f"{metrics} still {'do' if ',' in metrics else 'does'} not pass" if left else "data is still missing"
    )
    return f"No remedy passes at any strength that was tried. The nearest is {_named(nearest)}, where {why}."

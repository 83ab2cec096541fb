"""The one answer to "how is this model doing?", for the pages, the API, Prometheus and webhooks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import Field
from sqlalchemy.orm import Session

from recaudit.render.html.wording import capitalized
from recaudit.report.rows import Group
from recaudit.report.rules import Verdict
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.state.facts import Facts, facts_of
from recaudit_service.monitoring.state.freshness import freshness_of
from recaudit_service.monitoring.state.judgement import (
    Judgement,
    has_policy,
    judgement_of,
    policy_problems,
    version_named,
)
from recaudit_service.monitoring.state.problems import Problem
from recaudit_service.platform.paging import View
from recaudit_service.uploads.snapshots.models import Model

Status = Literal[
    "fail",
    "out_of_date",
    "not_monitored",
    "no_report",
    "no_policy",
    "not_judged",
    "inconclusive",
    "accepted",
    "waived",
    "pass",
]
LABELS: dict[Status, str] = {
    "fail": "Fail",
    "out_of_date": "Out of date",
    "not_monitored": "Not monitored",
    "no_report": "No report yet",
    "no_policy": "No policy",
    "not_judged": "Not judged yet",
    "inconclusive": "Inconclusive",
    "accepted": "Accepted",
    "waived": "Pass, waived",
    "pass": "Pass",
}
VERDICTS: dict[Status, Verdict] = {
    "fail": "fail",
    "inconclusive": "inconclusive",
    "waived": "pass",
    "pass": "pass",
}


class StateView(View):
    status: Status
    label: str = Field(description="The status as the pages show it.")
    summary: str = Field(description="Why, in a sentence or two.")


@dataclass(frozen=True)
class ModelState:
    status: Status
    summary: str
    audit: Audit | None
    """The newest version's audit; of several that count, the one with the worst verdict."""
    problems: list[Problem]
    holds_until: datetime | None
    """When the clock alone may next change a monitor's part in it."""

    @property
    def label(self) -> str:
        return LABELS[self.status]

    @property
    def verdict(self) -> Verdict | None:
        """The verdict that holds now, if any does."""
        return VERDICTS.get(self.status)


def states_of(session: Session, models: Sequence[Model]) -> dict[str, ModelState]:
    """By name, of models of one project."""
    return {facts.model.name: _state(facts) for facts in facts_of(session, models)}


def state_of(session: Session, model: Model) -> ModelState:
    return states_of(session, [model])[model.name]


def _state(facts: Facts) -> ModelState:
    model, monitors = facts.model, facts.monitors.values()
    running = [each for each in monitors if not each.monitor.paused]
    judged = judgement_of(facts)
    fresh = [freshness_of(facts, each) for each in running]
    troubles = [problem for each in fresh for problem in each.problems]
    is_governed = bool(model.policy) or any(has_policy(model, each.monitor) for each in monitors)
    status, summary = _as_judged(judged, is_governed)
    lapse: tuple[Status, str] | None = None
    if troubles:
        lapse = "out_of_date", troubles[0].message
    elif not running and _was_monitored(facts):
        lapse = "not_monitored", f"Its monitor {'is paused' if monitors else 'was deleted'}."
    if lapse and status in ("fail", "no_report"):
        summary = f"{summary} {lapse[1]}"
    elif lapse:
        status, summary = lapse
    return ModelState(
        status,
        summary,
        judged.audits[0] if judged.audits else judged.newest,
        [*policy_problems(facts, judged), *troubles],
        min((each.holds_until for each in fresh), default=None),
    )


def _as_judged(judged: Judgement, is_governed: bool) -> tuple[Status, str]:
    if judged.newest is None:
        return "no_report", "No audit has succeeded yet."
    version = capitalized(version_named(judged.newest))
    breaches = [each for each in judged.breaches if each.severity == "fail"]
    if failures := [each for each in breaches if each.result == "fail" and judged.is_current(each)]:
        if all(each.waived for each in failures):
            return "fail", f"{version} passed by a waiver that has ended, so it fails its policy."
        return "fail", f"{version} fails its policy."
    if any(each.result == "fail" for each in breaches):
        return "inconclusive", f"{version} is not yet shown to have recovered from an earlier failure."
    if not judged.audits and is_governed:
        return "not_judged", f"{version} has not been judged by a policy that is in force."
    if not judged.audits:
        return "no_policy", "No policy judges this model."
    if breaches or any(each.verdict == "inconclusive" and not each.accepted for each in judged.audits):
        return "inconclusive", f"{version} could not be shown to pass or to fail."
    if any(each.verdict != "pass" for each in judged.audits):
        return "accepted", f"{version} did not pass, and its change was accepted."
    if any(each.severity == "fail" and judged.is_current(each) for each in judged.waived):
        return "waived", f"{version} passes only by a waiver."
    return "pass", f"{version} passes its policy."


def _was_monitored(facts: Facts) -> bool:
    """Until a pipeline sends an audit of its own, a model whose monitors have stopped is not looked at."""
    if facts.newest and facts.newest.monitor_id:
        return True
    stopped = facts.monitor_stopped_at
    return stopped is not None and stopped > (facts.newest or facts.model).created_at


def watched_groups(session: Session, project_id: str, name: str) -> list[Group]:
    """The groups of the model's standing breaches, which the search must judge again."""
    model = session.get(Model, {"project_id": project_id, "name": name})
    breaches = judgement_of(facts_of(session, [model])[0]).breaches if model else []
    return [breach.group for breach in breaches]

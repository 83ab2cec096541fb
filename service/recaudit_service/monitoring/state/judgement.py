"""What the policies and waivers that are in force make of a model's audits."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from recaudit.gate.phrases import group_name, metric_label
from recaudit.gate.waivers import covering
from recaudit.render.html.wording import moment
from recaudit.report.rows import Group
from recaudit.report.rules import Check
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.tables import AlertKind
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.monitoring.state.breaches import Breach
from recaudit_service.monitoring.state.facts import Facts
from recaudit_service.monitoring.state.outcomes import breaches_in
from recaudit_service.monitoring.state.problems import Problem
from recaudit_service.series.decision_tables import Waiver
from recaudit_service.series.waivers import terms_of
from recaudit_service.uploads.snapshots.models import Model

QUOTED_RULES = 5
WORST_FIRST = ("fail", "inconclusive", "pass")


@dataclass(frozen=True)
class Judgement:
    newest: Audit | None
    """The newest version's last audit, judged or not."""
    audits: list[Audit]
    """That version's verdicts that still count, worst first: each monitor's last, and the last other."""
    breaches: list[Breach]
    """Those that no waiver covers now."""
    waived: list[Breach]

    def is_current(self, breach: Breach) -> bool:
        return any(audit.id == breach.audit for audit in self.audits)


def judgement_of(facts: Facts) -> Judgement:
    if (newest := facts.newest) is None:
        return Judgement(None, [], [], [])

    def breaches_of(audit: Audit | None, monitor_id: str | None) -> list[Breach]:
        return breaches_in(facts.outcomes[audit.id], monitor_id) if audit else []

    last = {key: each.audit for key, each in facts.monitors.items()}
    kept = [each for key, audit in last.items() for each in breaches_of(audit, key)]
    kept += breaches_of(facts.live, None)
    audits = [
        audit
        for audit in (*last.values(), facts.direct)
        if audit and audit.snapshot_id == newest.snapshot_id
        if audit.verdict and _is_in_force(audit, facts)
    ]
    # A monitor takes over the breaches of a direct audit, but cannot clear those of the same version.
    kept += [each for audit in audits if not audit.monitor_id for each in breaches_of(audit, None)]
    waivers = [terms_of(waiver) for waiver in facts.waivers if waiver.state == "active"]
    breaches, waived = list[Breach](), list[Breach]()
    for breach in {(each.monitor, each.severity, each.identity): each for each in kept}.values():
        audit = facts.audits.get(breach.audit)
        # An accepted version is the new baseline, so its changes are no breach. Its values may still be.
        if audit and _is_in_force(audit, facts):
            if audit.accepted and breach.kind == "max_worsening":
                continue
            check = Check(result=breach.result, group=breach.group, value=breach.value)
            # A stored failure stays one until the version is judged again.
            is_covered = breach.waived and covering(waivers, breach.metric, breach.kind, check)
            (waived if is_covered else breaches).append(breach)
    audits.sort(key=lambda audit: (WORST_FIRST.index(audit.verdict), audit.accepted_at is not None))
    return Judgement(newest, audits, breaches, waived)


def has_policy(model: Model, monitor: Monitor) -> bool:
    return bool(monitor.policy or monitor.options.get("policy") or model.policy)


def _is_in_force(audit: Audit, facts: Facts) -> bool:
    """A verdict stops counting when its monitor is deleted, or when no policy is left to judge again."""
    if audit.monitor_id:
        made_by = facts.monitors.get(audit.monitor_id)
        return made_by is not None and has_policy(facts.model, made_by.monitor)
    return bool(audit.options.get("policy") or facts.model.policy)


def policy_problems(facts: Facts, judged: Judgement) -> Iterator[Problem]:
    failed = [each for each in judged.breaches if each.result == "fail"]
    is_failing = any(each.severity == "fail" and judged.is_current(each) for each in failed)
    for severity in ("fail", "warn"):
        if breaches := [each for each in failed if each.severity == severity and not each.waived]:
            kind: AlertKind = "policy_failed" if severity == "fail" else "policy_warned"
            # A failure says enough. Warnings wait until the model passes again.
            is_quiet = severity == "warn" and is_failing
            message = _message(facts, judged, breaches)
            yield _problem(facts, kind, message, breaches, is_quiet=is_quiet)
    waivers = {waiver.id: waiver for waiver in facts.waivers}
    for waiver_id in dict.fromkeys(each.waived for each in failed if each.waived):
        yield _ended_waiver(facts, waivers[waiver_id], failed)


def _problem(
    facts: Facts,
    kind: AlertKind,
    message: str,
    breaches: list[Breach],
    *,
    is_quiet: bool = False,
    not_before: datetime | None = None,
    **details: str | Group,
) -> Problem:
    audit = facts.audits[max(each.audit for each in breaches)]
    return Problem(
        kind,
        message,
        found_at=max(filter(None, (audit.finished_at, not_before))),
        monitor_id=audit.monitor_id,
        audit_id=audit.id,
        details=details | {"breaches": [each.model_dump(mode="json") for each in breaches]},
        gist={each.identity: each.excess for each in breaches},
        is_quiet=is_quiet,
    )


def _ended_waiver(facts: Facts, waiver: Waiver, failed: list[Breach]) -> Problem:
    breaches = [each for each in failed if each.waived == waiver.id]
    first = breaches[0]
    subject = metric_label(waiver.metric) + (f" for {group_name(waiver.group)}" if waiver.group else "")
    ended = "was withdrawn" if waiver.state == "withdrawn" else "has ended"
    version = version_named(facts.audits[first.audit])
    value = "beyond its bound" if first.is_private else f"{first.value:z.3f}"
    found = first.message or f"{_subject(first)} is {value}; the bound is {first.bound:g}."
    subject = _subject(first) if first.is_private else subject
    message = (
        f"The waiver of {subject} {ended}, and {version} still fails that check. {found} "
        f"It was granted because: {waiver.reason}"
    )
    return _problem(
        facts,
        "waiver_ended",
        message,
        breaches,
        not_before=waiver.ended_at or waiver.until,
        waiver=waiver.id,
        metric=waiver.metric,
        group=first.group,
    )


def version_named(audit: Audit) -> str:
    """For the middle of a sentence."""
    if audit.monitor_id and (audit.options.get("window") or {}).get("last"):
        return f"the window that ends at {moment(audit.data_as_of)}"
    return f"version {audit.version}" if audit.version else f"the version of {moment(audit.data_as_of)}"


def _message(facts: Facts, judged: Judgement, breaches: list[Breach]) -> str:
    current = [each for each in breaches if judged.is_current(each)]
    identities = {each.identity for each in current}
    earlier = [each for each in breaches if each.identity not in identities]
    sentences = []
    if current:
        audit = facts.audits[current[0].audit]
        subject = version_named(audit)
        outcome = "fails its policy" if current[0].severity == "fail" else "breaks a warning rule"
        # A sudden change breaks the rule on drift too, which need not be said twice.
        worded = sorted((each for each in current if each.message), key=lambda each: each.drift)
        by_subject: dict[str, Breach] = {}
        quoted = [each for each in worded if by_subject.setdefault(_subject(each), each) is each]
        sentences.append(f"{subject[0].upper()}{subject[1:]} {outcome}.")
        sentences += [f"{each.message}{_beginning(facts, each, audit)}" for each in quoted[:QUOTED_RULES]]
        sentences += {f"{_subject(each)} is beyond its bound.": None for each in current if each.is_private}
        sentences += [f"And {len(quoted) - QUOTED_RULES} more."] * (len(quoted) > QUOTED_RULES)
        sentences += facts.outcomes[audit.id].causes
    if earlier:
        named = (
            f"{_subject(each)}, which failed in {version_named(facts.audits[each.audit])}"
            for each in earlier[:QUOTED_RULES]
        )
        sentences.append(f"Not yet shown to have recovered: {'; '.join(dict.fromkeys(named))}.")
    return " ".join(sentences)


def _beginning(facts: Facts, breach: Breach, audit: Audit) -> str:
    first = facts.audits.get(breach.since.audit)
    return (
        f" It began with {version_named(first)}." if first and first.snapshot_id != audit.snapshot_id else ""
    )


def _subject(breach: Breach) -> str:
    who = "a small group" if breach.is_private else group_name(breach.group)
    return metric_label(breach.metric) + (f" for {who}" if breach.group else "")

"""What people decide about a model: its baseline, accepted versions, policy, waivers and alerts."""

import json
from datetime import timedelta
from typing import Any

from flask import abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.gate.policy import STARTER, Policy, parse_policy
from recaudit.metrics.registry import METRICS
from recaudit.render.html.wording import rule_sentence
from recaudit.report.rules import RuleResult
from recaudit_service.audits.policy_advice import doubts_about
from recaudit_service.audits.reports.store import group_key, load_report
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.state.outcomes import passed_by_waiver
from recaudit_service.monitoring.sync import dismiss
from recaudit_service.pages.access import guarded
from recaudit_service.pages.forms import Faults, collecting, filled_in, typed
from recaudit_service.pages.policy_text import policy_text, read_policy
from recaudit_service.platform.bodies import parse_json
from recaudit_service.platform.database import now
from recaudit_service.platform.fields import validated
from recaudit_service.platform.paging import PageQuery
from recaudit_service.platform.web import current_backend
from recaudit_service.series import decisions
from recaudit_service.series.derived import Subject
from recaudit_service.series.judgements import judgement_of
from recaudit_service.series.policy_versions import find_policy_versions
from recaudit_service.series.requests import AcceptRequest
from recaudit_service.series.versions import (
    AUDIT_ORDER,
    comes_before,
    distinct_versions,
    get_model,
    latest_audit,
    lock_model,
    series,
)
from recaudit_service.series.waivers import (
    WaiverQuery,
    WaiverRequest,
    add_waiver,
    find_waivers,
    withdraw_waiver,
)
from recaudit_service.tenancy.access import approvers_too, current_key, owned
from recaudit_service.tenancy.events import Why
from recaudit_service.uploads.snapshots.models import Model

VERSIONS_A_PAGE = 25
PREVIEWED_VERSIONS = 10
MOST_GROUPS = 300
USUAL_WAIVER = timedelta(days=30)

pages = guarded("decision")


def _model(session: Session, name: str) -> Model:
    return get_model(session, current_key().project_id, name)


def _reason() -> str | None:
    return Why.model_validate(typed("reason")).reason


@pages.get("/models/<name>/versions")
def versions(name: str, faults: Faults | None = None) -> str:
    cursor = filled_in(PageQuery, request.args).cursor
    with current_backend().database.read() as session:
        model = _model(session, name)
        audits = distinct_versions(model.project_id, name)
        if cursor:
            audits = audits.where(comes_before(owned(session, Audit, cursor), AUDIT_ORDER))
        found = session.scalars(audits.limit(VERSIONS_A_PAGE + 1)).all()
        pinned = session.scalar(select(Audit).filter_by(id=model.baseline_id))
        accepted = session.scalar(
            series(model.project_id, name).where(Audit.accepted_at.is_not(None)).limit(1)
        )
        waived = passed_by_waiver(session, found)
    return render_template(
        "pages/model_versions.html",
        model=model,
        audits=found[:VERSIONS_A_PAGE],
        next_cursor=found[VERSIONS_A_PAGE - 1].id if len(found) > VERSIONS_A_PAGE else None,
        pinned=pinned,
        overruled=accepted if pinned and accepted and accepted.data_as_of > pinned.data_as_of else None,
        waived=waived,
        values=request.form,
        faults=faults or {},
    )


@pages.post("/models/<name>/versions")
@approvers_too
def decide_on_version(name: str) -> ResponseReturnValue:
    key, action, audit_id = current_key(), request.form.get("action"), request.form.get("audit", "")
    faults: Faults = {}
    with collecting(faults):
        with current_backend().database.write() as session:
            _model(session, name)
            if action not in ("accept", "pin", "accept_and_pin", "unpin"):
                abort(400)
            if action in ("accept", "accept_and_pin"):
                decisions.accept(session, key, audit_id, AcceptRequest.model_validate(typed("reason")).reason)
            if action in ("pin", "accept_and_pin"):
                decisions.pin(session, key, name, audit_id, _reason())
            if action == "unpin":
                decisions.unpin(session, key, name, _reason())
        return redirect(url_for(".versions", name=name, cursor=request.args.get("cursor")), 303)
    return versions(name, faults), 422


@pages.get("/models/<name>/policy")
def policy(name: str, faults: Faults | None = None, rules: Policy | None = None) -> str:
    """With `rules` it is their preview."""
    preview = _preview(name, rules) if rules else None
    with current_backend().database.read() as session:
        model = _model(session, name)
        history = find_policy_versions(session, model.project_id, name, filled_in(PageQuery, request.args))
        newest = find_policy_versions(session, model.project_id, name, PageQuery(limit=1))["data"]
        latest = latest_audit(session, model.project_id, name)
        report = load_report(session, latest) if latest else None
    if rules is None and model.policy and not faults:
        rules = parse_policy(model.policy)
    # The author's own text has their comments.
    written = next((each["text"] for each in newest if each["policy"] == model.policy), None)
    text = written if written and "\n" in written.strip() else policy_text(model.policy)
    if "starter" in request.args:
        text = policy_text(parse_policy(STARTER).model_dump(mode="json", exclude_unset=True))
    return render_template(
        "pages/model_policy.html",
        model=model,
        history=history,
        metrics=METRICS,
        preview=preview,
        doubts=doubts_about(rules, report),
        values=request.form or {"policy": text},
        faults=faults or {},
    )


@pages.post("/models/<name>/policy")
@approvers_too
def edit_policy(name: str) -> ResponseReturnValue:
    key, action = current_key(), request.form.get("action")
    text = request.form.get("policy", "").replace("\r\n", "\n")
    faults: Faults = {}
    with collecting(faults):
        if action != "remove":
            rules = read_policy(text)
            if action != "save":
                return policy(name, rules=rules)
        with current_backend().database.write() as session:
            _model(session, name)
            if action == "save":
                decisions.set_policy(session, key, name, text, _reason())
            else:
                decisions.remove_policy(session, key, name, _reason())
        return redirect(url_for(".policy", name=name), 303)
    return policy(name, faults), 422


def _preview(name: str, rules: Policy) -> list[dict[str, Any]]:
    backend = current_backend()
    with backend.database.read() as session:
        audits = session.scalars(series(current_key().project_id, name).limit(PREVIEWED_VERSIONS)).all()
    judged = [{"audit": audit} | json.loads(judgement_of(Subject(backend, audit), rules)) for audit in audits]
    for entry in judged:
        of_arms = bool(entry["audit"].options.get("experiment"))
        for rule in entry["rules"]:
            rule["sentence"] = rule_sentence(RuleResult.model_validate(rule), of_arms)
    return judged


@pages.get("/models/<name>/waivers")
def waivers(name: str, faults: Faults | None = None) -> str:
    with current_backend().database.read() as session:
        model = _model(session, name)
        found = find_waivers(session, model.project_id, name, filled_in(WaiverQuery, request.args))
        latest = latest_audit(session, model.project_id, name)
        report = load_report(session, latest) if latest else None
    rules = report.rules if report else []
    failing = [(rule, check) for rule in rules for check in rule.checks if check.result == "fail"]
    groups = [check.group for _, check in failing] + [
        entry.group for entry in (report.groups if report else [])
    ]
    return render_template(
        "pages/model_waivers.html",
        model=model,
        waivers=found,
        metrics=list(dict.fromkeys([*(rule.metric for rule, _ in failing), *METRICS])),
        groups={group_key(group): group for group in groups[:MOST_GROUPS] if group},
        values=request.form or {"until": f"{now() + USUAL_WAIVER:%Y-%m-%d}"},
        faults=faults or {},
    )


@pages.post("/models/<name>/waivers")
@approvers_too
def waive(name: str) -> ResponseReturnValue:
    faults: Faults = {}
    with collecting(faults):
        fields = typed("metric", "reason", "limit", "group", "until")
        if "group" in fields:
            fields["group"] = parse_json(fields["group"], "The group")
        body = WaiverRequest.model_validate(fields)
        with current_backend().database.write() as session:
            model = lock_model(session, current_key().project_id, _model(session, name).name)
            if not _is_repeat(session, model, body):
                add_waiver(session, current_key(), name, body)
        return redirect(url_for(".waivers", name=name), 303)
    return waivers(name, faults), 422


def _is_repeat(session: Session, model: Model, body: WaiverRequest) -> bool:
    """As after a double click."""
    wanted = body.model_dump(mode="json")
    active = find_waivers(session, model.project_id, model.name, WaiverQuery(state="active"))["data"]
    return any(all(waiver[name] == value for name, value in wanted.items()) for waiver in active)


@pages.post("/models/<name>/waivers/<waiver_id>/withdraw")
@approvers_too
def withdraw(name: str, waiver_id: str) -> ResponseReturnValue:
    with current_backend().database.write() as session:
        withdraw_waiver(session, current_key(), name, waiver_id)
    return redirect(url_for(".waivers", name=name), 303)


@pages.post("/alerts/<alert_id>/resolve")
@approvers_too
def resolve(alert_id: str) -> ResponseReturnValue:
    with current_backend().database.write() as session:
        alert = dismiss(session, current_key(), alert_id, validated(Why, typed("reason")).reason)
    return redirect(url_for("model_pages.show", name=alert.model), 303)

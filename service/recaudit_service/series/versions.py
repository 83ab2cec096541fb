"""A model's audits in the order of its versions, and which of them is the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, literal, or_, select, tuple_
from sqlalchemy.orm import Session, aliased

from recaudit.gate.audited import defining_options
from recaudit.gate.policy import Policy, parse_policy
from recaudit.inputs.window import Window
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.hooks import Hook
from recaudit_service.platform.problems import ApiError
from recaudit_service.tenancy.tables import ApiKey
from recaudit_service.uploads.snapshots.models import Model, ensure_model
from recaudit_service.uploads.snapshots.tables import Snapshot

VERSION_ORDER = (Audit.data_as_of, Audit.snapshot_id)
AUDIT_ORDER = (*VERSION_ORDER, Audit.id)
RECENT = timedelta(days=30)
MOST_CANDIDATES = 200


@dataclass(frozen=True)
class Decision:
    """A change to how a model is judged or watched. An alert that it ends has not recovered."""

    what: str
    """A sentence without its full stop, such as "Its monitor was paused"."""
    key: ApiKey | None = None
    reason: str | None = None


decided: Hook[[Session, Model, Decision | None]] = Hook()
"""Called under the model's lock. None stands for a change that can end no alert."""


def lock_model(session: Session, project_id: str, name: str) -> Model:
    ensure_model(session, project_id, name)
    key = {"project_id": project_id, "name": name}
    return session.get_one(Model, key, with_for_update=True, populate_existing=True)


def get_model(session: Session, project_id: str, name: str) -> Model:
    model = session.get(Model, {"project_id": project_id, "name": name}) if "\0" not in name else None
    if model is None:
        raise ApiError(404, "not_found", f"There is no model {name!r}.")
    return model


def models_of(project_id: str) -> Select[Any]:
    return select(Model).where(Model.project_id == project_id).order_by(Model.name)


def stored_policy(session: Session, project_id: str, name: str) -> Policy | None:
    model = session.get(Model, {"project_id": project_id, "name": name})
    return parse_policy(model.policy) if model and model.policy else None


def series(project_id: str, name: str) -> Select[Any]:
    """The model's succeeded audits, newest version first."""
    audits = select(Audit).filter_by(project_id=project_id, model=name, status="succeeded", benchmark_id=None)
    return audits.order_by(*(column.desc() for column in AUDIT_ORDER))


def distinct_versions(project_id: str, name: str) -> Select[Any]:
    """The series less the audits that a later one of the same version has replaced.

    A pinned or accepted audit stays, and so does a failure that only another monitor has passed.
    """
    later = aliased(Audit)
    takes_its_place = exists().where(
        later.snapshot_id == Audit.snapshot_id,
        later.id > Audit.id,
        later.status == "succeeded",
        later.benchmark_id.is_(None),
        later.monitor_id.is_not_distinct_from(Audit.monitor_id) | Audit.verdict.is_distinct_from("fail"),
    )
    is_pinned = exists().where(Model.baseline_id == Audit.id)
    return series(project_id, name).where(~takes_its_place | is_pinned | Audit.accepted_at.is_not(None))


def comes_before(audit: Audit, order: tuple[Any, ...]) -> Any:
    """The condition that a row precedes `audit` in this order."""
    return tuple_(*order) < tuple_(*(literal(getattr(audit, column.key), column.type) for column in order))


def latest_audit(session: Session, project_id: str, name: str) -> Audit | None:
    latest: Audit | None = session.scalar(series(project_id, name).limit(1))
    return latest


def newest_snapshot(session: Session, project_id: str, name: str) -> Snapshot | None:
    snapshots = select(Snapshot).filter_by(project_id=project_id, model=name)
    return session.scalar(snapshots.order_by(Snapshot.data_as_of.desc(), Snapshot.id.desc()).limit(1))


def is_backfilled(audit: Audit) -> bool:
    return bool(audit.monitor_id and "backfill" in audit.labels)


def not_backfilled() -> ColumnElement[bool]:
    return or_(Audit.monitor_id.is_(None), Audit.labels["backfill"].as_string().is_(None))


def earlier_versions(audit: Audit) -> Select[Any]:
    earlier = series(audit.project_id, audit.model).where(comes_before(audit, VERSION_ORDER))
    return earlier if is_backfilled(audit) else earlier.where(not_backfilled())


def _candidates(audit: Audit) -> Select[Any]:
    """Later versions too if they were audited first, or an old date would be a way to avoid the baseline."""
    if is_backfilled(audit):
        return earlier_versions(audit)
    others = series(audit.project_id, audit.model).where(Audit.snapshot_id != audit.snapshot_id)
    return others.where(not_backfilled(), comes_before(audit, VERSION_ORDER) | (Audit.id < audit.id))


def _passed(session: Session, audit: Audit) -> ColumnElement[bool]:
    """The first sound version that did not fail counts as passed, as it had nothing to be compared with."""
    is_sound = Audit.rules_digest.is_not(None) | Audit.verdict.is_distinct_from("inconclusive")
    standing = (
        _candidates(audit).where(~_failed(), is_sound).with_only_columns(Audit.snapshot_id).order_by(None)
    )
    first = session.scalar(standing.order_by(Audit.id).limit(1))
    return (Audit.verdict == "pass") | ((Audit.snapshot_id == first) & (Audit.verdict == "inconclusive"))


def may_vouch(session: Session, baseline: Audit, audit: Audit) -> bool:
    """Whether a pass against this baseline, which the request named, can make `audit` a baseline."""
    passed = select(Audit.id).where(Audit.id == baseline.id, _passed(session, audit))
    return bool(baseline.verdict in (None, "pass") or baseline.accepted or session.scalar(passed))


def pinned_baseline(session: Session, audit: Audit) -> Audit | None:
    model = session.get(Model, {"project_id": audit.project_id, "name": audit.model})
    return session.get(Audit, model.baseline_id) if model and model.baseline_id else None


def default_baseline(session: Session, audit: Audit, policy: Policy | None = None) -> Audit | None:
    """The pinned audit, else the earlier version that can best vouch for this one.

    `policy` is the one that judges the audit, if it has not been judged yet.
    """
    if pinned := pinned_baseline(session, audit):
        return pinned
    others, accepted, passed = _candidates(audit), Audit.accepted_at.is_not(None), _passed(session, audit)
    standing = others.where(accepted | ~_failed())
    good = standing.where(accepted | passed | Audit.verdict.is_(None))
    if (window := audit.options.get("window")) and (length := Window.model_validate(window).length):
        # Windows that overlap share most of their rows, so a slow decline would pass a step at a time.
        preferred = good.where(accepted | (Audit.data_as_of <= audit.data_as_of - length))
        good = good.order_by(None).order_by(*AUDIT_ORDER)
    elif policy is None and audit.verdict is None:
        latest: Audit | None = session.scalar(standing.limit(1))
        return latest and _most_alike(session, audit, standing.filter_by(snapshot_id=latest.snapshot_id))
    else:
        # A version that passed looser rules must not become the standard for these.
        digest = policy.digest() if policy else audit.rules_digest
        same_rules = passed & (Audit.rules_digest == (digest or "")) & ~_failed(digest)
        preferred = others.where(Audit.data_as_of >= audit.data_as_of - RECENT, accepted | same_rules)
    return _most_alike(session, audit, preferred) or _most_alike(session, audit, good)


def anchor_of(session: Session, audit: Audit) -> Audit | None:
    """The oldest passing version of the 30 days before, or the latest accepted or pinned one if newer.

    While a change rule is waived the anchor stays, however old it gets.
    """
    recent = _candidates(audit).where(Audit.data_as_of >= audit.data_as_of - RECENT)
    passing = recent.where(_passed(session, audit), Audit.rules_digest.is_not(None), ~_failed())
    unwaived = passing.where(Audit.kept_anchor_id.is_(None)).order_by(None).order_by(*AUDIT_ORDER)
    kept = _kept_anchor(session, audit)
    accepted = (_candidates(audit) if kept else recent).where(Audit.accepted_at.is_not(None))
    found = [
        kept or _most_alike(session, audit, unwaived),
        _most_alike(session, audit, accepted),
        pinned_baseline(session, audit),
    ]
    usable = [each for each in found if each and _meaning(each) == _meaning(audit)]
    return max(usable, key=lambda each: (each.data_as_of, each.snapshot_id), default=None)


def _kept_anchor(session: Session, audit: Audit) -> Audit | None:
    passing = _candidates(audit).where(Audit.verdict == "pass", Audit.rules_digest.is_not(None))
    last = _most_alike(session, audit, passing)
    return session.get(Audit, last.kept_anchor_id) if last and last.kept_anchor_id else None


def next_references(session: Session, project_id: str, name: str) -> list[Audit]:
    """What the model's next versions may be compared with, if they are sent as its latest was."""
    if (latest := latest_audit(session, project_id, name)) is None:
        return []
    times = {"data_as_of": max(now(), latest.data_as_of), "id": new_id("aud"), "snapshot_id": new_id("snp")}
    judged = {"verdict": latest.verdict, "rules_digest": latest.rules_digest}
    coming = Audit(project_id=project_id, model=name, options=latest.options, **times, **judged)
    return [each for each in (default_baseline(session, coming), anchor_of(session, coming)) if each]


def _failed(digest: str | None = None) -> Any:
    """A failure stands until a later audit of the same snapshot is judged and does not fail."""
    other = aliased(Audit)
    failure = exists().where(
        other.snapshot_id == Audit.snapshot_id,
        other.verdict == "fail",
        or_(other.id >= Audit.id, Audit.verdict.is_(None)),
    )
    return failure.where(other.rules_digest == digest) if digest else failure


def _most_alike(session: Session, audit: Audit, candidates: Select[Any]) -> Audit | None:
    """The first whose options are comparable, else the first."""
    found: Sequence[Audit] = session.scalars(candidates.limit(MOST_CANDIDATES)).all()
    meaning = _meaning(audit)
    first = next((each for each in found if _meaning(each) == meaning), found[0] if found else None)
    # That version may have been audited in several ways, by two monitors say.
    same_version = (each for each in found if first and each.snapshot_id == first.snapshot_id)
    return next((each for each in same_version if _measured_with(each) == _measured_with(audit)), first)


def _measured_with(audit: Audit) -> dict[str, Any]:
    return {name: value for name, value in audit.options.items() if name != "policy"}


def _meaning(audit: Audit) -> list[Any]:
    return defining_options(audit.options)

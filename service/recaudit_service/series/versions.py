"""A model's audits in the order of its versions, and which of them is the baseline."""

from typing import Any

from sqlalchemy import Select, exists, literal, or_, select, tuple_
from sqlalchemy.orm import Session, aliased

from recaudit.gate.policy import Policy, parse_policy
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.hooks import Hook
from recaudit_service.platform.problems import ApiError
from recaudit_service.uploads.snapshots.models import Model, ensure_model
from recaudit_service.uploads.snapshots.tables import Snapshot

VERSION_ORDER = (Audit.data_as_of, Audit.snapshot_id)
AUDIT_ORDER = (*VERSION_ORDER, Audit.id)


policy_removed: Hook[[Session, Model]] = Hook()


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


def comes_before(audit: Audit, order: tuple[Any, ...]) -> Any:
    """The condition that a row precedes `audit` in this order."""
    return tuple_(*order) < tuple_(*(literal(getattr(audit, column.key), column.type) for column in order))


def latest_audit(session: Session, project_id: str, name: str) -> Audit | None:
    latest: Audit | None = session.scalar(series(project_id, name).limit(1))
    return latest


def newest_snapshot(session: Session, project_id: str, name: str) -> Snapshot | None:
    snapshots = select(Snapshot).filter_by(project_id=project_id, model=name)
    return session.scalar(snapshots.order_by(Snapshot.data_as_of.desc(), Snapshot.id.desc()).limit(1))


def earlier_versions(audit: Audit) -> Select[Any]:
    earlier = series(audit.project_id, audit.model).where(comes_before(audit, VERSION_ORDER))
    # A pipeline that sends a version again must not have it judged against itself.
    return earlier.where(Audit.version.is_distinct_from(audit.version)) if audit.version else earlier


def pinned_baseline(session: Session, audit: Audit) -> Audit | None:
    model = session.get(Model, {"project_id": audit.project_id, "name": audit.model})
    return session.get(Audit, model.baseline_id) if model and model.baseline_id else None


def default_baseline(session: Session, audit: Audit) -> Audit | None:
    """The pinned audit, else the latest earlier version that did not fail."""
    if pinned := pinned_baseline(session, audit):
        return pinned
    # A failure stands until a later audit of the same snapshot is judged and does not fail.
    other = aliased(Audit)
    failed = exists().where(
        other.snapshot_id == Audit.snapshot_id,
        other.verdict == "fail",
        or_(other.id >= Audit.id, Audit.verdict.is_(None)),
    )
    candidates = earlier_versions(audit).where(~failed)
    latest: Audit | None = session.scalar(candidates.limit(1))
    if latest is None:
        return None
    # That version may have been audited in several ways, by two monitors say.
    same_version = session.scalars(candidates.filter_by(snapshot_id=latest.snapshot_id).limit(100)).all()
    return next((each for each in same_version if _measured_with(each) == _measured_with(audit)), latest)


def _measured_with(audit: Audit) -> dict[str, Any]:
    return {name: value for name, value in audit.options.items() if name != "policy"}

"""A mistyped model name escapes the model's stored policy, so a pipeline must hear of it."""

from difflib import get_close_matches

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit_service.audits.tables import Audit
from recaudit_service.uploads.snapshots.models import Model


def suspected_typo(session: Session, audit: Audit) -> str | None:
    if audit.verdict:
        return None
    earlier = select(Audit.id).filter_by(project_id=audit.project_id, model=audit.model, status="succeeded")
    if audit.version:
        # A job that is run again sends the same version, and must be stopped again.
        earlier = earlier.where(Audit.version.is_distinct_from(audit.version))
    if session.scalar(earlier.where(Audit.id < audit.id).limit(1)):
        return None
    others = select(Model.name).filter_by(project_id=audit.project_id).where(Model.name != audit.model)
    governed = session.scalars(others.where(Model.policy["rules"].as_string().is_not(None))).all()
    for nearest in get_close_matches(audit.model, governed, n=1, cutoff=0):
        return (
            f"The model {audit.model!r} is new and has no policy. The nearest model with one is {nearest!r}. "
            "Correct the name, or give the new model a policy."
        )
    return None

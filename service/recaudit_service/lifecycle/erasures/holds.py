"""Keeps an erasure, which waits for no approval, from turning a failure into a pass.

Users who were erased from a baseline are new to the next version, so harm to them would go uncompared.
"""

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.gate.audited import Audited
from recaudit.gate.user_table import UserTable
from recaudit.metrics.registry import METRICS
from recaudit.report.schema import Report
from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.erasures.tables import Erasure
from recaudit_service.series.approved import HELD
from recaudit_service.tenancy.approvals import APPROVE
from recaudit_service.tenancy.events import Event
from recaudit_service.tenancy.tables import ApiKey


def held_by_erasure(session: Session, audit: Audit, current: Audited, judged: Report) -> str | None:
    """Why an audit is at best inconclusive, if it is. Ask after judging: an erasure may come meanwhile."""
    if not audit.restricted or (table := UserTable.of(current)) is None:
        return None
    changes = [rule for rule in judged.rules if rule.kind == "max_worsening" and rule.severity == "fail"]
    drifts = {rule.drift for rule in changes if METRICS[rule.metric].subject == "users"}
    for drift in sorted(drifts):
        comparison = judged.drift if drift else judged.comparison
        # With no new user, none of the erased is in this version, and it compares as it would have.
        if (
            comparison
            and comparison.shared_users is not None
            and (new := table.users - comparison.shared_users)
        ):
            earlier = session.get(Audit, comparison.baseline)
            if earlier and (erasure := _unapproved_erasure(session, earlier)):
                return (
                    f"{HELD} until it is accepted: erasure {erasure.id}, by a key without the approve scope, "
                    f"took users from the {'anchor' if drift else 'baseline'}. They may be among the {new:,} "
                    "who are new in this version."
                )
    return None


def _unapproved_erasure(session: Session, audit: Audit) -> Erasure | None:
    since = Erasure.finished_at.is_(None) | (Erasure.finished_at >= audit.created_at)
    erasures = select(Erasure, ApiKey).where(Erasure.project_id == audit.project_id, since)
    requests = (Event.project_id == audit.project_id) & (Event.subject == Erasure.id)
    for erasure, key in session.execute(
        erasures.join_from(Erasure, Event, requests).join(ApiKey, ApiKey.id == Event.key_id)
    ):
        if APPROVE not in key.scopes and audit.id in erasure.receipt.get("user_rows_removed", ()):
            found: Erasure = erasure
            return found
    return None

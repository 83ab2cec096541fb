"""The scheduler's care of storage."""

from itertools import cycle

from sqlalchemy import func, select

from recaudit_service.audits.tables import Audit
from recaudit_service.health.readiness import forget_old_hosts
from recaudit_service.lifecycle.expiry import apply_retention
from recaudit_service.lifecycle.outputs import left_by_workers, tidy_outputs
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.containment import contained
from recaudit_service.platform.scratch import remove_abandoned
from recaudit_service.series.derived import prune_derivations
from recaudit_service.uploads.files.pending_deletes import run_pending_deletes

BATCH = 500

_retention_rounds = cycle(range(60))


def tidy_storage(backend: Backend) -> None:
    remove_abandoned(backend.storage.scratch_root)
    run_pending_deletes(backend)
    untidy = select(Audit).where(Audit.stored_bytes.is_(None), left_by_workers(backend))
    with backend.database.read() as session:
        # In no fixed order, or audits that cannot be tidied would fill every batch.
        audits = session.scalars(untidy.order_by(func.random()).limit(BATCH)).all()
    for audit in audits:
        with contained(audit.id):
            tidy_outputs(backend, audit)


def expire_old_data(backend: Backend) -> None:
    """Reads whole tables, so it sits out most of the scheduler's rounds."""
    if next(_retention_rounds) == 0:
        for duty in (apply_retention, forget_old_hosts, prune_derivations):
            with contained(duty.__name__):
                duty(backend)

"""Works out a comparison, or draws charts, for a request that waits."""

from recaudit_service.audits.tables import Audit
from recaudit_service.pages import drawn
from recaudit_service.series import comparing, judgements
from recaudit_service.series.derived import Recipe, Subject
from recaudit_service.series.tables import Derivation
from recaudit_workers.runtime.lease import Lease

_ALL: list[Recipe] = [
    comparing.comparison_json,
    judgements.judgement_json,
    drawn.report_body,
    drawn.report_document,
    drawn.changes_section,
    drawn.trend_charts,
]
RECIPES = {recipe.__name__: recipe for recipe in _ALL}


def run_derivation_job(lease: Lease[Derivation]) -> None:
    with lease.locked() as (session, job):
        baseline = session.get_one(Audit, job.baseline_id) if job.baseline_id else None
        subject = Subject(lease.backend, session.get_one(Audit, job.audit_id), baseline)
    result = RECIPES[job.recipe](subject, **job.arguments)
    with lease.locked() as (session, job):
        job.result = result
        job.settle(session, "succeeded")

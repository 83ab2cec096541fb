"""Proofs on demand, from what an audit saved."""

from recaudit.accessibility.certificates import Prover
from recaudit.accessibility.options import Rivals
from recaudit.report import outputs
from recaudit.report.accessibility import Certificate
from recaudit_service.audits.reports.store import open_output
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.storage import Storage


def certificate_of(
    storage: Storage, audit: Audit, items: list[str], within: int | None = None, rivals: Rivals | None = None
) -> Certificate:
    with open_output(storage, audit, outputs.PROVER) as file:
        return Prover.load(file).certificate(items, within, rivals)

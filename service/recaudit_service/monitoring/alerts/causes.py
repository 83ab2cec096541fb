"""Why a job failed, in words that may leave the service."""

import re
from typing import Any

from recaudit_service.audits.tables import Audit

LONGEST = 600
_VALUE = re.compile(r"""(column )?((?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|\d[\d.]{6,}(?:[eE]\+\d+)?""")


def cause_of(error: dict[str, Any]) -> str:
    """The error's detail less the values that it quotes from the data, which may be users' ids."""
    detail: str = error["detail"]
    if error["status"] == 422:
        detail = _VALUE.sub(lambda found: found[0] if found[1] else "…", detail)
    return detail[:LONGEST]


def audit_ending(audit: Audit) -> str:
    name = f"The audit of version {audit.version}" if audit.version else "The audit"
    outcome = {"failed": "failed", "cancelled": "was cancelled"}.get(audit.status, "succeeded")
    message = f"{name} {outcome}." + (f" Verdict: {audit.verdict}." if audit.verdict else "")
    return f"{message} {cause_of(audit.error)}" if audit.status == "failed" and audit.error else message

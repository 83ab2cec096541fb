"""Why a job failed, in words that may leave the service."""

import re
from typing import Any

from recaudit.render.html.reading import in_words, without_advice
from recaudit.render.html.wording import capitalized
from recaudit_service.audits.tables import Audit

LONGEST = 600
_VALUE = re.compile(r"""(column )?((?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|\d[\d.]{6,}(?:[eE]\+\d+)?""")
_CLAUSE_END = re.compile(r"; |(?<=[.?]) (?=[A-Z])")
_GAP = "\0"


def cause_of(error: dict[str, Any]) -> str:
    """The error's detail less the values that it quotes from the data, which may be users' ids.

    Later clauses that quote any, such as examples and lists of columns, mean nothing without them and go too.
    """
    detail: str = error["detail"]
    if error["status"] == 422:
        first, *rest = _CLAUSE_END.split(_VALUE.sub(lambda found: found[0] if found[1] else _GAP, detail))
        clauses = [first, *(capitalized(clause) for clause in rest if _GAP not in clause)]
        detail = " ".join(clause if clause.endswith((".", "?")) else f"{clause}." for clause in clauses)
        detail = re.sub(f",? (such as|as in|like) .*?{_GAP}[^.]*", "", detail)
        detail = re.sub(f"{_GAP}((, | and | or ){_GAP})+", "some values", detail).replace(_GAP, "a value")
    return in_words(without_advice(detail))[:LONGEST]


def audit_ending(audit: Audit) -> str:
    name = f"The audit of version {audit.version}" if audit.version else "The audit"
    outcome = {"failed": "failed", "cancelled": "was cancelled"}.get(audit.status, "succeeded")
    message = f"{name} {outcome}." + (f" Verdict: {audit.verdict}." if audit.verdict else "")
    return f"{message} {cause_of(audit.error)}" if audit.status == "failed" and audit.error else message

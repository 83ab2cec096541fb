"""Why a job failed, in words that may leave the service."""

import re
from typing import Any

LONGEST = 600
_VALUE = re.compile(r"""(column )?((?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|\d[\d.]{6,}(?:[eE]\+\d+)?""")


def cause_of(error: dict[str, Any]) -> str:
    """The error's detail less the values that it quotes from the data, which may be users' ids."""
    detail: str = error["detail"]
    if error["status"] == 422:
        detail = _VALUE.sub(lambda found: found[0] if found[1] else "…", detail)
    return detail[:LONGEST]

"""In a project that requires approval, only a key with the scope `approve` may change what passes."""

from datetime import timedelta

from recaudit_service.platform.problems import ApiError
from recaudit_service.tenancy.tables import ApiKey

APPROVE = "approve"
CLOCK_SLACK = timedelta(days=1)
"""How far ahead a version may be dated, for clocks and time zones."""


def is_restricted(key: ApiKey) -> bool:
    return key.project.require_approval and APPROVE not in key.scopes


def require_approval(key: ApiKey, action: str, advice: str = "") -> None:
    """`action` starts a sentence: "Changing a policy"."""
    if is_restricted(key):
        detail = f"{action} needs a key with the '{APPROVE}' scope, since this project requires approval."
        raise ApiError(403, "approval_required", f"{detail} {advice}".strip())

"""What an erasure did. It names no user."""

from typing import Literal

from pydantic import BaseModel, Field

Reason = Literal["holds_users", "unreadable"]


class PurgedFile(BaseModel):
    id: str
    name: str
    reason: Reason = Field(description="An unreadable file cannot be shown to be free of the users.")


class Receipt(BaseModel):
    files_searched: int = 0
    files_removed: list[PurgedFile] = []
    user_rows_removed: list[str] = Field([], description="Audits that lost their per-user tables.")
    audits_stopped: list[str] = Field([], description="Unfinished audits whose inputs were removed.")
    errors_withheld: list[str] = Field([], description="Failed audits whose error message quoted a user.")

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
    user_rows_removed: list[str] = Field([], description="Audits whose per-user tables lost these users.")
    ids_replaced: list[str] = Field(
        [], description="Audits whose results named a user as a group or an item, and now have an alias."
    )
    audits_stopped: list[str] = Field([], description="Unfinished audits whose inputs were removed.")
    errors_withheld: list[str] = Field([], description="Failed audits whose error message quoted a user.")

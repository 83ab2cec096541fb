"""What an erasure did. It names no user."""

from typing import Literal

from pydantic import BaseModel, Field

Reason = Literal["holds_users", "unreadable", "too_large"]


class PurgedFile(BaseModel):
    id: str
    name: str
    reason: Reason = Field(description="A file that could not be searched may hold the users.")


class Receipt(BaseModel):
    files_searched: int = 0
    files_removed: list[PurgedFile] = []
    user_rows_removed: list[str] = Field([], description="Audits whose per-user tables lost these users.")
    ids_replaced: list[str] = Field(
        [], description="Audits whose results named a user, and now have an alias."
    )
    audits_stopped: list[str] = Field([], description="Unfinished audits whose inputs were removed.")
    errors_withheld: list[str] = Field([], description="Failed audits whose error message quoted a user.")
    columns_spared: list[str] = Field([], description="Where an id names an item or a label, and stays.")
    complete: bool | None = Field(None, description="Whether the database's own files were cleared too.")
    remnants: list[str] = Field([], description="Why they were not, and what to do.")

"""Lists of rows, newest first, a page at a time."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Select
from sqlalchemy.orm import Session

from recaudit_service.platform.fields import Text

Item = TypeVar("Item")


class Query(BaseModel):
    """Refuses unknown parameters, so that a mistyped filter never passes for no filter."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class PageQuery(Query):
    limit: int = Field(100, ge=1, le=1000)
    cursor: Text | None = Field(None, description="The previous page's next_cursor.")


class Page(BaseModel, Generic[Item]):
    data: list[Item]
    next_cursor: str | None


class View(BaseModel):
    """The JSON form of a row."""

    model_config = ConfigDict(from_attributes=True)

    @classmethod
    def of(cls, row: Any) -> dict[str, Any]:
        return cls.model_validate(row).model_dump(mode="json")


def page(
    session: Session, rows: Select[Any], id_column: Any, query: PageQuery, render: Callable[[Any], Any]
) -> dict[str, Any]:
    if query.cursor:
        rows = rows.where(id_column < query.cursor)
    found = session.scalars(rows.order_by(id_column.desc()).limit(query.limit + 1)).all()
    shown = found[: query.limit]
    return {
        "data": [render(row) for row in shown],
        "next_cursor": shown[-1].id if len(found) > len(shown) else None,
    }

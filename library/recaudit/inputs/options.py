"""Options that decide how inputs are read."""

from collections.abc import Callable, Collection
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, StrictBool, StrictFloat, StrictInt, ValidationInfo, field_validator

from recaudit.core.codes import DOUBTS
from recaudit.core.records import StrictModel
from recaudit.inputs.role_table import Role
from recaudit.inputs.window import Window, in_zone

Column = Literal[
    "user_id",
    "item_id",
    "rating",
    "weight",
    "timestamp",
    "rank",
    "score",
    "list",
    "vector",
    "bias",
    "row",
    "word",
    "title",
    "text",
    "provider",
    "merit",
    "eligible",
    "categories",
    "tags",
    "request_id",
    "position",
    "clicked",
    "event_id",
    "impression_count",
]
Wanted = StrictBool | StrictInt | StrictFloat | str | None
AnyOf = Annotated[list[Wanted], Field(min_length=1, max_length=100_000)]
Conditions = Annotated[dict[str, Wanted | AnyOf], Field(max_length=50)]
Words = Annotated[list[Wanted], Field(max_length=100)]
Share = Annotated[float, Field(gt=0, allow_inf_nan=False)]
MOST_NAMES = 16_384


class Events(StrictModel):
    column: str = Field(min_length=1)
    shown: Words = Field(min_length=1, description="Its values in the rows that are impressions.")
    clicked: Words = Field(min_length=1, description="Those in clicks. Other rows are left out.")


class ReadOptions(StrictModel):
    names: list[str] | None = Field(
        None, min_length=1, max_length=MOST_NAMES, description="The columns of a file with no header."
    )
    columns: dict[Column, str | None] = Field(
        {}, description="Our column name → the file's, or null to go without that column."
    )
    ignore: list[str] = Field(
        [], max_length=MOST_NAMES, description="Columns of the file to pass over without a check."
    )
    layout: Literal["table", "lists", "matrix"] | None = Field(
        None,
        description="A row is a user and an item, a user and their items, or a user's value for each item.",
    )
    separator: str | None = Field(
        None, pattern=r'^[^"\r\n\x00]{1,8}$', description="Between the fields of a text table."
    )
    list_separator: str | None = Field(None, min_length=1, description="Between the entries of one field.")
    encoding: str | None = Field(None, description="Default: UTF-8, UTF-16 or cp1252, whichever fits.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark of numbers in text.")
    select: str | None = Field(
        None, min_length=1, description="The sheet, the named array, or the file or folder of a zip to read."
    )
    padding_row: Literal["first", "last"] | None = Field(
        None, description="Drop this row of an array of embeddings."
    )
    null_values: Words | Annotated[dict[str, Words], Field(max_length=50)] | None = Field(
        None, description="What stands for nothing, in all columns or by column. `[]` says that nothing does."
    )
    file_column: str | None = Field(None, min_length=1, description="Adds a column with each file's name.")
    events: Events | None = Field(None, description="For a log in which clicks are rows of their own.")
    several_lists: Literal["first", "last", "merge"] | None = Field(
        None, description="If a user's ranks repeat: the list to keep, or `merge` if they only tie."
    )

    @field_validator("encoding")
    @classmethod
    def _is_text_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode("utf-8" if name is None else name)
        except LookupError:
            raise ValueError("unknown encoding") from None
        return name


class Arms(StrictModel):
    column: str = Field(min_length=1, description="Of `impressions` or `users`.")
    control: str = Field(min_length=1)
    split: dict[str, Share] | None = Field(
        None, min_length=2, max_length=1000, description="Each arm's planned share. Default: equal."
    )
    unit: Literal["user", "request"] = Field("user", description="What an arm is drawn for.")


class InputOptions(StrictModel):
    read: dict[Role, ReadOptions] = Field({}, description="How to read the files of each role.")
    where: dict[Role, Conditions] = Field(
        {}, description="Role → column → the value, or values, of the rows to keep."
    )
    timezone: str = Field("UTC", max_length=64, description="Of a log's times that have none, and of days.")
    window: Window | None = Field(None, description="The span of `impressions` to audit.")
    split_by: str | None = Field(
        None, min_length=1, description="A column that names segments, each with its own catalogue."
    )
    experiment: Arms | None = Field(None, description="The arms of an A/B test in `impressions`.")
    feedback: Literal["explicit", "implicit"] | None = Field(
        None, description="Default: explicit when a column is named as a rating."
    )
    row_number_ids: bool = Field(False, description="Number the rows of arrays that have no ids.")
    multi_vector: bool = Field(False, description="A repeated id in user_embeddings is a further vector.")
    item_attributes: list[str] = Field(
        [], max_length=50, description="Further columns of the items table for content and graph models."
    )
    on_id_mismatch: Literal["refuse", "intersect"] = Field(
        "refuse", description="What to do when two inputs share under half of the smaller one's ids."
    )
    accept_doubts: list[str] = Field(
        [], max_length=50, description="Codes of doubts that you have checked, and that withhold nothing."
    )

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("unknown time zone; write it as Europe/Berlin") from None
        return name

    @field_validator("window", mode="before")
    @classmethod
    def _in_the_zone(cls, window: Any, info: ValidationInfo) -> Any:
        return in_zone(window, info.data.get("timezone", "UTC"))

    @field_validator("accept_doubts")
    @classmethod
    def _are_doubts(cls, codes: list[str]) -> list[str]:
        if not DOUBTS.keys() >= set(codes):
            raise ValueError(f"the doubts are {', '.join(DOUBTS)}")
        return codes

    def needed_files(self, role: str, roles: Collection[str]) -> Callable[[list[str]], list[str]]:
        """Of a role's files, those that must be whole. Without ratings, earlier clicks give the profiles."""
        if self.window is None or role != "impressions":
            return list
        return partial(self.window.needed_files, looks_back="ratings" not in roles)

    def as_of(self, time: datetime) -> Self:
        """With an open window ending then."""
        if self.window is None or self.window.end:
            return self
        return self.model_copy(update={"window": self.window.model_copy(update={"end": time})})

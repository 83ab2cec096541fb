"""Options that decide how inputs are read."""

from typing import Literal, get_args

from pydantic import Field

from recaudit.strict import StrictModel

Role = Literal[
    "ratings",
    "item_embeddings",
    "user_embeddings",
    "item_ids",
    "user_ids",
    "item_biases",
    "recommendations",
    "items",
    "users",
    "holdout",
    "word_vectors",
]
ROLES: tuple[Role, ...] = get_args(Role)


class ReadOptions(StrictModel):
    columns: dict[str, str] = Field({}, description="Our column name → the file's.")


class InputOptions(StrictModel):
    read: dict[Role, ReadOptions] = Field({}, description="How to read the files of each role.")
    feedback: Literal["explicit", "implicit"] | None = Field(
        None, description="Default: explicit when a column is named as a rating."
    )
    row_number_ids: bool = Field(False, description="Number the rows of arrays that have no ids.")
    on_id_mismatch: Literal["refuse", "intersect"] = "refuse"

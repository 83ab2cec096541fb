"""Options that decide how vectors become lists."""

from typing import Literal

from pydantic import Field

from recaudit.core.options import ListLength


class ScoringOptions(ListLength):
    exclude_seen: bool = Field(True, description="Leave a user's rated items out of computed lists.")
    similarity: Literal["dot", "cosine"] = Field("dot", description="How vectors score items.")

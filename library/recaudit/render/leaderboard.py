"""Chooses the columns of a leaderboard."""

from typing import NamedTuple

from recaudit.gate.phrases import group_name
from recaudit.metrics.registry import METRICS
from recaudit.report.leaderboard import Entry, Leaderboard
from recaudit.report.rows import Group

TASTES = ("niche", "diverse", "blockbuster")
MOST_GROUP_COLUMNS = 6


class Column(NamedTuple):
    heading: str
    metric: str
    group: Group | None
    """None stands for whichever group is worst."""

    def value(self, entry: Entry) -> float | None:
        if self.group is not None:
            return entry.value(self.metric, self.group)
        values = [row.value for row in entry.metrics if row.name == self.metric and row.value is not None]
        return max(values, key=METRICS[self.metric].harm, default=None)


def leaderboard_columns(board: Leaderboard) -> list[Column]:
    """Of the `group_by` groups, the largest few get a column."""
    gaps = next(
        ([row for row in e.metrics if row.name == "delta_gap"] for e in board.entries if e.metrics), []
    )
    custom = [row for row in gaps if row.value is not None and any(key[0] != "@" for key in row.group)]
    largest = sorted(custom, key=lambda row: -row.n)[:MOST_GROUP_COLUMNS]
    served = [
        Column("Interest pairs served", "interest_pairs_served", {}),
        Column("Smaller interest served", "minor_interest_served", {}),
    ]
    return [
        Column("Coverage", "coverage", {}),
        Column("Gini", "gini", {}),
        *(Column(f"ΔGAP {taste}", "delta_gap", {"@popularity": taste}) for taste in TASTES),
        *(Column(f"ΔGAP {group_name(row.group)}", "delta_gap", row.group) for row in largest),
        Column("Stereotyping", "stereotyping", {}),
        Column("Stereotyping worst group", "stereotyping", None),
        *(column for column in served if any(column.value(entry) is not None for entry in board.entries)),
        *([Column("NDCG", "ndcg", {})] if board.split else []),
    ]


def leaderboard_table(board: Leaderboard) -> tuple[list[str], list[tuple[Entry, list[float | None]]]]:
    """Headings of the numbers, and each entry's."""
    columns = leaderboard_columns(board)
    rows = [(entry, [column.value(entry) for column in columns]) for entry in board.entries]
    return [column.heading for column in columns], rows


def best_of_columns(board: Leaderboard) -> list[float | None]:
    def best(column: Column) -> float | None:
        values = [value for entry in board.entries if (value := column.value(entry)) is not None]
        return min(values, key=METRICS[column.metric].harm, default=None)

    return list(map(best, leaderboard_columns(board)))

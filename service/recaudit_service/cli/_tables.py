"""Leaderboards and figures as terminal text."""

import textwrap
from pathlib import Path

import click
from pydantic_core import to_json

from recaudit.render.leaderboard import leaderboard_table
from recaudit.report.leaderboard import Entry, Leaderboard


def table_lines(rows: list[list[str]]) -> list[str]:
    """The first column to the left and the rest to the right. Labels must not drive the terminal."""
    rows = [["".join(char if char.isprintable() else " " for char in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    ]


def leaderboard_lines(board: Leaderboard) -> list[str]:
    headers, rows = leaderboard_table(board)
    halves = [header.partition(" ")[::2] for header in ["Recommender", *headers]]
    cells = [
        [entry.name, *("-" if value is None else f"{value:.3f}" for value in values)]
        for entry, values in rows
        if entry.metrics
    ]
    lines = table_lines([*map(list, zip(*halves, strict=True)), *cells])
    notes: dict[str, list[str]] = {}
    for entry in board.entries:
        if note := entry.caveat or (entry.reason and f"{entry.status.capitalize()}. {entry.reason}"):
            notes.setdefault(note, []).append(entry.name)
    for note, names in notes.items():
        lines += ["", *table_lines([[line] for line in textwrap.wrap(f"{', '.join(names)}: {note}", 100)])]
    return lines


def announce(entry: Entry) -> None:
    click.echo(f"{entry.name}: {entry.status}", err=True)


def emit(lines: list[str], document: object, json_path: Path | None) -> None:
    """Prints the lines, to standard error if the JSON takes standard output."""
    click.echo("\n".join(lines), err=json_path == Path("-"))
    if json_path:
        with click.open_file(json_path, "wb") as file:
            file.write(to_json(document, indent=2) + b"\n")


def exit_code(board: Leaderboard) -> int:
    return 0 if board.status() == "succeeded" else 2

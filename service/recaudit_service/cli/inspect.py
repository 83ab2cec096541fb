import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from pydantic_core import to_json

from recaudit.inputs.formats.sources import as_sources
from recaudit.inputs.role_table import ROLES
from recaudit.pipeline.inspection import inspect_inputs
from recaudit.pipeline.options import parse_options
from recaudit_client.cli.flags import INPUT, given, snapshot_flags

SHOWN_FILES = 5
SHOWN_CHARACTERS = 200


@click.command("inspect")
@click.argument("paths", metavar="[FILE]...", type=INPUT, nargs=-1)
@click.option("--role", type=click.Choice(list(ROLES)), help="What the FILEs are.")
@snapshot_flags
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(
    paths: tuple[Path, ...],
    role: str | None,
    options: dict[str, Any] | None,
    as_json: bool,
    **files: tuple[Path, ...],
) -> None:
    """Show how files would be read, before anything is uploaded.

    Give FILE with --role, or several roles by their flags to see how their ids match.
    """
    if bool(paths) != bool(role) or not (paths or given(files)):
        raise click.UsageError("Give FILE with --role, or name the files by role, as in --ratings FILE.")
    if role:
        files[role] = (*paths, *files[role])
    settings = parse_options(options)
    found = inspect_inputs(as_sources(given(files), settings), settings)
    # As bytes, so that a title in any script prints in any locale.
    click.echo(
        to_json(found, indent=2, inf_nan_mode="null")
        if as_json
        else "\n".join(_lines(found)).encode(errors="replace")
    )


def _lines(found: dict[str, Any]) -> Iterator[str]:
    for role, account in found["reading"].items():
        feedback = f", {found['feedback']} feedback" if role == "ratings" else ""
        yield f"{role}: {account['rows']:,} rows read, {account['rows_kept']:,} kept{feedback}"
        for reason, count in account["rows_dropped"].items():
            yield f"  dropped {count:,}: {reason.replace('_', ' ')}"
        for file in account["files"][:SHOWN_FILES]:
            facts = (
                f"{key} {_shown(value)}"
                for key, value in file.items()
                if key not in ("name", "columns", "unused")
            )
            yield f"  {_shown(file['name'])}: {', '.join(facts)}"
            yield from (f"    {ours} <- {_shown(theirs)}" for ours, theirs in file.get("columns", {}).items())
            if "unused" in file:
                yield f"    unused: {', '.join(map(_shown, file['unused']))}"
        if (more := len(account["files"]) - SHOWN_FILES) > 0:
            yield f"  and {more:,} more files"
        yield "  first rows:"
        yield from (f"    {_shown(row)}" for row in found["first_rows"].get(role, ()))
    for match in found["id_matches"]:
        sides = " and ".join(
            f"{name} ({count:,})" for name, count in zip(match["inputs"], match["ids"], strict=True)
        )
        yield f"{match['matched']:,} {match['side']} ids match between {sides}"
    for warning in found["warnings"]:
        yield f"warning: {warning['message']} ({warning['count']:,})"


def _shown(value: Any) -> str:
    """As JSON, which keeps a file's control characters away from the terminal."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}..."

from pathlib import Path
from typing import Any

import click
from pydantic import TypeAdapter, ValidationError

from recaudit.core.errors import describe_invalid
from recaudit.inputs.formats.sources import as_sources
from recaudit.pipeline.options import parse_options
from recaudit.recommenders.parameters import Parameters
from recaudit.studies.leaderboard import ALL_RECOMMENDERS, Recommenders, run_leaderboard
from recaudit_client.cli.flags import WRITABLE, given, mapping, snapshot_flags
from recaudit_service.cli._tables import announce, emit, exit_code, leaderboard_lines


def _recommenders(context: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> list[Parameters]:
    chosen: list[Any] = []
    for value in values:
        is_object = value.lstrip().startswith("{")
        chosen += [mapping(context, flag, value)] if is_object else value.replace(",", " ").split()
    try:
        return TypeAdapter[list[Parameters]](Recommenders).validate_python(chosen or ALL_RECOMMENDERS)
    except ValidationError as error:
        raise click.BadParameter(describe_invalid(error)) from None


@click.command("benchmark")
@snapshot_flags
@click.option(
    "--recommender",
    "recommenders",
    multiple=True,
    callback=_recommenders,
    help='Names with commas between, or one {"name": …} with parameters. Repeatable. Default: all.',
)
@click.option("--json", "json_path", type=WRITABLE, help="Write the leaderboard here; - prints it.")
def command(
    options: dict[str, Any] | None,
    recommenders: list[Parameters],
    json_path: Path | None,
    **files: tuple[Path, ...],
) -> None:
    """Compare recommenders, and your own model, with no server."""
    board = run_leaderboard(as_sources(given(files)), recommenders, parse_options(options), on_entry=announce)
    emit(leaderboard_lines(board), board, json_path)
    raise SystemExit(exit_code(board))

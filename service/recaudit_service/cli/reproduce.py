from pathlib import Path
from typing import Any

import click

from recaudit.inputs.formats.sources import as_sources
from recaudit.pipeline.options import parse_options
from recaudit.studies.reproduction.accessibility import first_setting, second_setting, topic_fold_in
from recaudit.studies.reproduction.figures import Figure, over_seeds
from recaudit.studies.reproduction.popularity import protocol_figures, run_protocol
from recaudit_client.cli.flags import WRITABLE, given, snapshot_flags
from recaudit_service.cli._tables import announce, emit, exit_code, leaderboard_lines, table_lines

TITLES = {
    "uniform": "Paper 1, first synthetic setting",
    "minority": "Paper 1, second synthetic setting: the top 2 of minority users",
    "popularity": "Paper 2's protocol",
}
SEEDS = 3


@click.command("reproduce")
@snapshot_flags
@click.option(
    "--only",
    type=click.Choice(list(TITLES)),
    multiple=True,
    help="Repeatable. Default: both synthetic settings, and popularity if there are ratings.",
)
@click.option(
    "--scale",
    type=click.FloatRange(0, 1, min_open=True),
    default=1.0,
    help="Shrink the synthetic settings for a quick try. Only 1 compares with the paper.",
)
@click.option("--json", "json_path", type=WRITABLE, help="Write the figures here; - prints them.")
def command(
    options: dict[str, Any] | None,
    only: tuple[str, ...],
    scale: float,
    json_path: Path | None,
    **files: tuple[Path, ...],
) -> None:
    """Rerun the papers' experiments, and show our figures beside theirs."""
    settings, sources = parse_options(options), as_sources(given(files))
    chosen = only or [name for name in TITLES if sources or name != "popularity"]
    if "popularity" in chosen and "ratings" not in sources:
        raise click.UsageError("Paper 2's protocol needs --ratings.")
    figures, board, seed = {}, None, settings.seed
    # Uploads go first, so that a faulty file is reported before minutes of other work.
    for name in sorted(set(chosen), key=lambda name: (name != "popularity", name)):
        click.echo(f"Running: {TITLES[name]}", err=True)
        if name == "popularity":
            board = run_protocol(sources, settings, announce)
            figures[name] = list(protocol_figures(board))
        elif name == "uniform":
            figures[name] = list(first_setting(seed, scale))
        else:
            runs = [second_setting(seed + number, scale) for number in range(SEEDS)]
            figures[name] = [*over_seeds(runs), *topic_fold_in(seed, scale)]
    lines = []
    for name in filter(figures.__contains__, TITLES):
        lines += ["", TITLES[name], *table_lines([["", "recaudit", "Paper"], *map(_cells, figures[name])])]
    if board:
        lines += ["", *leaderboard_lines(board)]
    emit(lines, {"scale": scale, "seed": seed, "figures": figures, "leaderboard": board}, json_path)
    raise SystemExit(exit_code(board) if board else 0)


def _cells(figure: Figure) -> list[str]:
    shown = [
        "-" if value is None else format(value, ".1%" if figure.share else ".3f") for value in figure.values
    ]
    return [figure.name, ", ".join(shown), figure.paper or "-"]

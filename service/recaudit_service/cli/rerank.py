from pathlib import Path
from typing import Any

import click

from recaudit import rerank
from recaudit.core.named import names_of
from recaudit.remedies.options import Remedy
from recaudit_client.cli.flags import WRITABLE, given, snapshot_flags
from recaudit_service.cli._progress import Terminal


@click.command("rerank")
@click.option("--remedy", required=True, type=click.Choice(list(names_of(Remedy))))
@click.option("--strength", required=True, type=click.FloatRange(0, 1, min_open=True))
@click.option("--output", required=True, type=WRITABLE, help="A .parquet or .csv file for the lists.")
@click.option(
    "--embeddings-dir", type=click.Path(file_okay=False), help="A folder for multi_vector's vectors."
)
@snapshot_flags
@click.option("--spark", metavar="URL", help="Work on the executors of this Spark master.")
def command(
    remedy: str,
    strength: float,
    output: Path,
    embeddings_dir: str | None,
    options: dict[str, Any] | None,
    spark: str | None,
    **files: tuple[Path, ...],
) -> None:
    """Write every user's list under a remedy.

    With an audit's inputs and options, the lists are the ones that its report measured.
    """
    terminal = Terminal()
    try:
        rerank(
            remedy=remedy,
            strength=strength,
            output=output,
            embeddings_dir=embeddings_dir,
            options=options,
            spark=spark,
            progress=terminal,
            **given(files),
        )
    finally:
        terminal.clear()
    click.echo(
        f"Wrote the lists to {output}" + (f", and the vectors to {embeddings_dir}" * bool(embeddings_dir))
    )

from pathlib import Path
from typing import Any

import click

from recaudit import audit
from recaudit.report.text import render_text
from recaudit_service.cli._inputs import EXIT_CODES, WRITABLE, given, snapshot_flags


@click.command("audit")
@snapshot_flags
@click.option("--json", "json_path", type=WRITABLE, help="Write the report here; - prints it.")
@click.option(
    "--output-dir", type=click.Path(file_okay=False), help="Keep the pair, item and user tables here."
)
def command(
    options: dict[str, Any] | None, json_path: Path | None, output_dir: str | None, **files: tuple[Path, ...]
) -> None:
    """Audit a snapshot here, with no server."""
    report = audit(**given(files), options=options, output_dir=output_dir)
    if json_path:
        with click.open_file(json_path, "w", encoding="utf-8") as file:
            file.write(report.model_dump_json(indent=2) + "\n")
    click.echo(render_text(report), err=json_path == Path("-"))
    raise SystemExit(EXIT_CODES[report.verdict])

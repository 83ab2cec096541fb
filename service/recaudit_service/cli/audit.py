from pathlib import Path
from typing import Any

import click

from recaudit import audit
from recaudit.gate.policy import Policy
from recaudit.render.html.document import render_html
from recaudit.render.text import render_text
from recaudit_client.cli.flags import WRITABLE, given, snapshot_flags, strict_flag
from recaudit_service.cli._policy import exit_code, policy_flag, tell_doubts, with_policy
from recaudit_service.cli._progress import Terminal


@click.command("audit")
@snapshot_flags
@policy_flag
@strict_flag
@click.option(
    "--baseline",
    type=click.Path(exists=True, file_okay=False),
    help="An earlier audit's --output-dir, to compare with.",
)
@click.option("--json", "json_path", type=WRITABLE, help="Write the report here; - prints it.")
@click.option("--html", "html_path", type=WRITABLE, help="Write the report here as one page; - prints it.")
@click.option("--output-dir", type=click.Path(file_okay=False), help="Keep the report and its tables here.")
@click.option("--spark", metavar="URL", help="Work on the executors of this Spark master.")
def command(
    options: dict[str, Any] | None,
    policy: Policy | None,
    strict: bool,
    baseline: str | None,
    json_path: Path | None,
    html_path: Path | None,
    output_dir: str | None,
    spark: str | None,
    **files: tuple[Path, ...],
) -> None:
    """Audit a snapshot here, with no server."""
    if output_dir:
        Path(output_dir).mkdir(parents=True, exist_ok=True)
    _check_destinations(json_path, html_path)
    tell_doubts(options := with_policy(options, policy))
    terminal = Terminal()
    try:
        report = audit(
            **given(files),
            options=options,
            output_dir=output_dir,
            baseline=baseline,
            spark=spark,
            progress=terminal,
        )
    finally:
        terminal.clear()
    if json_path:
        _write(json_path, report.model_dump_json(indent=2))
    if html_path:
        _write(html_path, render_html(report))
    click.echo(render_text(report), err=Path("-") in (json_path, html_path))
    raise SystemExit(exit_code(report, strict))


def _check_destinations(*paths: Path | None) -> None:
    """Before the audit, which may take an hour."""
    wanted = [path for path in paths if path]
    if len(set(wanted)) < len(wanted):
        raise click.UsageError("--json and --html name the same file.")
    for path in wanted:
        if not path.parent.is_dir():
            raise click.UsageError(f"There is no folder {path.parent} to write {path.name} in.")


def _write(path: Path, text: str) -> None:
    with click.open_file(path, "w", encoding="utf-8") as file:
        file.write(text + "\n")

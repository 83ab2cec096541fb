from pathlib import Path
from typing import Any

import click

from recaudit.client import Client, ServiceError
from recaudit.report.text import render_text
from recaudit_service.cli import Failure
from recaudit_service.cli._inputs import EXIT_CODES, given, snapshot_flags


@click.command("submit")
@snapshot_flags
@click.option(
    "--url", envvar="RECAUDIT_URL", default="http://127.0.0.1:8000", show_default=True, show_envvar=True
)
@click.option("--key", envvar="RECAUDIT_API_KEY", required=True, show_envvar=True)
@click.option("--model", default="default")
@click.option("--version")
@click.option("--wait", is_flag=True, help="Print the report, and exit by its verdict.")
def command(
    options: dict[str, Any] | None,
    url: str,
    key: str,
    model: str,
    version: str | None,
    wait: bool,
    **files: tuple[Path, ...],
) -> None:
    """Upload a snapshot and start an audit."""
    client = Client(url, key, on_progress=lambda message: click.echo(message, err=True))
    try:
        audit_id = client.submit(model=model, version=version, options=options, **given(files))
        click.echo(audit_id)
        if wait:
            report = client.wait(audit_id)
            click.echo(render_text(report))
            raise SystemExit(EXIT_CODES[report.verdict])
    except ServiceError as error:
        raise Failure(str(error)) from None

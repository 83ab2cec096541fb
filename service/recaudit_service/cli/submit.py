from pathlib import Path
from typing import Any

import click

from recaudit.client import Client, ServiceError
from recaudit.gate.policy import Policy
from recaudit.render.markdown import render_markdown
from recaudit.render.text import render_text
from recaudit_service.cli import Failure
from recaudit_service.cli._inputs import WRITABLE, given, snapshot_flags
from recaudit_service.cli._policy import exit_code, policy_flag, strict_flag
from recaudit_service.cli._service import key_flag, url_flag


def _labels(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("expected KEY=VALUE")
    return dict(value.split("=", 1) for value in values)


def _in_a_folder(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    return path


@click.command("submit")
@snapshot_flags
@policy_flag
@strict_flag
@url_flag
@key_flag
@click.option("--model", default="default", help="Names the series of versions.")
@click.option("--version")
@click.option("--label", "labels", multiple=True, callback=_labels, metavar="KEY=VALUE")
@click.option("--data-as-of", metavar="TIME", help="Orders the model's versions. Default: now.")
@click.option(
    "--baseline", metavar="AUDIT", help="The audit to compare with, in place of the model's baseline."
)
@click.option("--wait", is_flag=True, help="Print the report, and exit by its verdict.")
@click.option(
    "--timeout", type=click.FloatRange(0), metavar="SECONDS", help="With --wait, give up after this long."
)
@click.option(
    "--summary", type=WRITABLE, callback=_in_a_folder, help="With --wait, write a Markdown summary here."
)
def command(
    options: dict[str, Any] | None,
    policy: Policy | None,
    strict: bool,
    url: str,
    key: str,
    model: str,
    version: str | None,
    labels: dict[str, str],
    data_as_of: str | None,
    baseline: str | None,
    wait: bool,
    timeout: float | None,
    summary: Path | None,
    **files: tuple[Path, ...],
) -> None:
    """Upload a snapshot and start an audit.

    Exit codes with --wait: 0 pass or no policy, 1 fail, 2 error, 3 inconclusive.
    """
    if not wait and (summary or strict or timeout is not None):
        raise click.UsageError("--strict, --summary and --timeout need --wait.")
    try:
        with Client(url, key, on_progress=lambda message: click.echo(message, err=True)) as client:
            audit_id = client.submit(
                model=model,
                version=version,
                labels=labels,
                data_as_of=data_as_of,
                options=options,
                policy=policy,
                baseline=baseline,
                **given(files),
            )
            click.echo(audit_id)
            if not wait:
                return
            report = client.wait(audit_id, timeout)
    except ServiceError as error:
        raise Failure(str(error)) from None
    if summary:
        title = " ".join(filter(None, ("Audit of", model, version)))
        summary.write_text(render_markdown(report, title), encoding="utf-8")
    click.echo(render_text(report))
    raise SystemExit(exit_code(report, strict))

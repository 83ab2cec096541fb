import shlex
import socket
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click
import pandas as pd

from recaudit import audit, probe
from recaudit.client import Client, ServiceError
from recaudit.gate.policy import STARTER
from recaudit.render.text import render_text
from recaudit.report.schema import Report
from recaudit.studies.demo_models import DemoModel
from recaudit.studies.shop import Shop
from recaudit.studies.synthetic import demo_inputs
from recaudit_service.cli import Failure
from recaudit_service.cli._server import data_dir_flag
from recaudit_service.platform.settings import Settings
from recaudit_service.processes import ServiceStopped, running_service
from recaudit_service.tenancy.keys import saved_key_path

HOST = "127.0.0.1"
OPTIONS = {"group_by": ["community"], "remedies": True}
SHOP_OPTIONS = {"window": {"last": "7d"}, "split_by": "market", "group_by": ["age"], "k": 8}
WEEKS = 5


@click.command("demo")
@data_dir_flag
def command() -> None:
    """Start the service and audit a generated snapshot through the API."""
    data_dir = Settings().data_dir
    click.echo("Training a recommender on generated ratings of 20,000 users, a fifth of them a minority…")
    files = _write_snapshot(data_dir / "snapshot")
    click.echo("Sending made-up users to it, and to its cure…")
    files["probes"], cured = _probe_model_and_cure(files, data_dir / "snapshot")
    try:
        with suppress(KeyboardInterrupt), running_service(HOST, _free_port()) as service:
            client = Client(
                service.url, service.key, on_progress=lambda message: click.echo(message, err=True)
            )
            for model in ("demo", "shop"):
                client.set_policy(model, STARTER)
            audit_id = client.submit(model="demo", options=OPTIONS, **files)
            report = client.wait(audit_id)
            page = data_dir / "report.html"
            page.write_text(report.to_html(model="demo"), encoding="utf-8")
            page.with_suffix(".json").write_text(report.model_dump_json(indent=2), encoding="utf-8")
            click.echo(f"\n{render_text(report)}\n\nReport: {page.as_uri()}")
            click.echo("\nOf made-up users with a larger interest and a smaller one, these get both:")
            for name, probed in (("the model", report), ("its cure, with two vectors a user", cured)):
                click.echo(f"  {probed.metric('minor_interest_served').value:>4.0%}  {name}")
            click.echo(f"\nAuditing {WEEKS} weeks of a generated shop's log, in two markets…")
            _audit_shop(Client(service.url, service.key), data_dir / "shop")
            if sys.stdin.isatty() and sys.stdout.isatty():
                click.echo(f"Pages:  {service.url}/audits/{audit_id}")
                click.echo(f"Shop:   {service.url}/models/shop\nSign in with {_where_the_key_is()}.")
                click.echo("Still serving. Press Ctrl-C to stop.")
                service.watch()
            else:
                click.echo(f"For the pages: recaudit serve --data-dir {shlex.quote(str(data_dir))}")
    except (ServiceStopped, ServiceError) as error:
        raise Failure(str(error)) from None


def _write_snapshot(folder: Path) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    for role, frame in demo_inputs().items():
        files[role] = folder / f"{role}.parquet"
        frame.to_parquet(files[role], index=False)
    return files


def _probe_model_and_cure(files: dict[str, Any], folder: Path) -> tuple[Path, Report]:
    """The model's answers, and a report on its cure's answers to the same questions."""
    model, answers = DemoModel(pd.read_parquet(files["item_embeddings"])), folder / "probes.jsonl"
    asked = probe(
        model.as_trained, ratings=files["ratings"], users=files["users"], output=answers, restart=True
    )
    return answers, audit(probes=probe(model.cured, questions=asked), items=files["items"])


def _audit_shop(client: Client, folder: Path) -> None:
    """A version a week. The last but one has a bad release, which raises an alert."""
    shop, today = Shop(), datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    folder.mkdir(parents=True, exist_ok=True)
    files: dict[str, Any] = {role: folder / f"{role}.parquet" for role in ("items", "users", "ratings")}
    for role, path in files.items():
        getattr(shop, role)().to_parquet(path, index=False)
    audits = {}
    for week in range(1, WEEKS + 1):
        end, log = today - timedelta(weeks=WEEKS - week), folder / f"week-{week}.parquet"
        days = [shop.day(end - timedelta(day), is_broken=week == WEEKS - 1) for day in range(7, 0, -1)]
        pd.concat(days).to_parquet(log, index=False)
        version: dict[str, Any] = {"model": "shop", "version": f"week-{week}", "data_as_of": end.isoformat()}
        audits[week] = client.submit(**version, options=SHOP_OPTIONS, impressions=log, **files)
    for week, audit_id in audits.items():
        report = client.wait(audit_id)
        click.echo(f"  week-{week}: {report.verdict}")
        for line in report.causes[0].lines[:2] if report.verdict == "fail" and report.causes else ():
            click.echo(f"    {line}")


def _where_the_key_is() -> str:
    settings = Settings()
    return "RECAUDIT_API_KEY" if settings.api_key else f"the key in {saved_key_path(settings.data_dir)}"


def _free_port() -> int:
    """8000 if it is free."""
    with socket.socket() as probe:
        try:
            probe.bind((HOST, 8000))
        except OSError:
            probe.bind((HOST, 0))
        return int(probe.getsockname()[1])

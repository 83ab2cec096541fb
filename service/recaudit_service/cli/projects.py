import re

import click
from sqlalchemy import select

from recaudit_service.cli import Failure
from recaudit_service.cli._server import data_dir_flag, echo_table, migrated_backend
from recaudit_service.tenancy.events import record_keyless
from recaudit_service.tenancy.limits import LIMITS, limit_of
from recaudit_service.tenancy.prefixes import uri_prefixes_of
from recaudit_service.tenancy.quota import stored_bytes
from recaudit_service.tenancy.tables import Project

COUNT = click.IntRange(0, 2**31 - 1)
PREFIX = r"(file://)?/|s3://[^/]"
PREFIX_WORDS: dict[tuple[str, ...], list[str] | None] = {("none",): [], ("default",): None}


@click.group("projects")
def command() -> None:
    """See projects and set their limits. A project's first key creates it."""


@command.command("list")
@data_dir_flag
def list_projects() -> None:
    """List projects, with the storage that they use and their limits."""
    with migrated_backend() as backend, backend.database.read() as session:
        rows = [
            (
                project.name,
                stored_bytes(session, project.id),
                *(limit_of(project, backend.settings, limit) for limit in LIMITS),
                ",".join(uri_prefixes_of(backend, project.id)) or "none",
                "yes" if project.require_approval else "no",
            )
            for project in session.scalars(select(Project).order_by(Project.name))
        ]
    echo_table(("name", "stored_bytes", *LIMITS, "uri_prefixes", "require_approval"), rows)


@command.command("set")
@data_dir_flag
@click.argument("name")
@click.option("--max-requests-per-minute", type=COUNT)
@click.option("--max-queued-audits", type=COUNT)
@click.option("--max-storage-bytes", type=click.IntRange(0, 2**63 - 1))
@click.option(
    "--uri-prefix",
    "prefixes",
    multiple=True,
    help="A folder or s3:// prefix that it may read, in place of RECAUDIT_URI_PREFIXES. Repeat it for more. "
    "`none` allows nothing, and `default` goes back to the setting.",
)
@click.option(
    "--require-approval/--no-require-approval",
    default=None,
    help="Whether policies, pins, waivers and accepting need a key with the approve scope.",
)
def set_limits(
    name: str, prefixes: tuple[str, ...], require_approval: bool | None, **limits: int | None
) -> None:
    """Give a project limits of its own. 0 puts one back to the service's setting."""
    if prefixes not in PREFIX_WORDS and not all(re.match(PREFIX, prefix) for prefix in prefixes):
        raise Failure("--uri-prefix takes absolute paths and s3:// prefixes, or `none` or `default` alone.")
    with migrated_backend() as backend, backend.database.write() as session:
        project = session.scalar(select(Project).where(Project.name == name))
        if project is None:
            raise Failure(f"There is no project {name!r}. `recaudit projects list` shows them.")
        wanted: dict[str, object] = {
            each: value or None for each, value in limits.items() if value is not None
        }
        if prefixes:
            wanted["uri_prefixes"] = PREFIX_WORDS.get(prefixes, list(prefixes))
        if require_approval is not None:
            wanted["require_approval"] = require_approval
        changes = {each: value for each, value in wanted.items() if value != getattr(project, each)}
        for setting, value in changes.items():
            setattr(project, setting, value)
        if changes:
            # A prefix is an address on the server, which is not for every reader.
            shown = changes | ({"uri_prefixes": "changed"} if "uri_prefixes" in changes else {})
            record_keyless(session, project.id, "project.changed", project.id, settings=shown)

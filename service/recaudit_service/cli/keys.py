from datetime import datetime

import click
from sqlalchemy import select

from recaudit_service.cli import Failure
from recaudit_service.cli._server import data_dir_flag, echo_table, migrated_backend
from recaudit_service.platform.database import now
from recaudit_service.tenancy.approvals import APPROVE
from recaudit_service.tenancy.events import record_keyless
from recaudit_service.tenancy.keys import DEFAULT_PROJECT, SCOPES, add_key, find_key, new_secret
from recaudit_service.tenancy.tables import ApiKey


@click.group("keys")
def command() -> None:
    """Manage API keys."""


@command.command()
@data_dir_flag
@click.option("--project", default=DEFAULT_PROJECT, show_default=True, help="Created if it is new.")
@click.option("--name", default="", help="What the key is for.")
@click.option(
    "--scope",
    "scopes",
    type=click.Choice([*SCOPES, APPROVE]),
    multiple=True,
    help="Repeatable.  [default: all but approve]",
)
def create(project: str, name: str, scopes: tuple[str, ...]) -> None:
    """Make a key and print it. It cannot be shown again."""
    secret = new_secret()
    with migrated_backend() as backend, backend.database.write() as session:
        add_key(session, secret, project, name, set(scopes or SCOPES))
    click.echo(secret)


@command.command("list")
@data_dir_flag
@click.option("--project", help="Only this project's.")
def list_keys(project: str | None) -> None:
    """List keys. Their secrets are not stored."""
    keys = select(ApiKey).order_by(ApiKey.id)
    with migrated_backend() as backend, backend.database.read() as session:
        found = session.scalars(keys.where(ApiKey.project.has(name=project)) if project else keys).all()
    echo_table(
        ("id", "project", "name", "scopes", "created", "revoked", "holder"),
        [
            (
                key.id,
                key.project.name,
                key.name,
                ",".join(key.scopes),
                _day(key.created_at),
                _day(key.revoked_at),
                "person" if key.person else "program",
            )
            for key in found
        ],
    )


@command.command()
@data_dir_flag
@click.argument("key_id")
@click.option("--reason", help="Kept in the event log.")
def revoke(key_id: str, reason: str | None) -> None:
    """Stop a key from working, at once. Give its id, or the key itself."""
    with migrated_backend() as backend, backend.database.write() as session:
        key = session.get(ApiKey, key_id) or find_key(session, key_id)
        if key is None:
            raise Failure("There is no such key. `recaudit keys list` shows their ids.")
        if key.revoked_at is None:
            key.revoked_at = now()
            record_keyless(session, key.project_id, "key.revoked", key.id, reason=reason, name=key.name)
    click.echo(f"Revoked {key.id}.")


def _day(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d}" if time else ""

import socket

import click

from recaudit_service.cli import Failure
from recaudit_service.cli._server import data_dir_flag, migrated_backend
from recaudit_service.health.readiness import ROLES, Role, live_hosts


@click.command("health")
@data_dir_flag
@click.argument("role", type=click.Choice(ROLES))
def command(role: Role) -> None:
    """Succeed if this host's worker or scheduler is alive."""
    with migrated_backend() as backend, backend.database.read() as session:
        if socket.gethostname() not in live_hosts(backend, session, role):
            raise Failure(f"No {role} on this host has sent a heartbeat lately.")

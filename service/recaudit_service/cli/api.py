import click

from recaudit_service.cli._server import become, data_dir_flag, host_flag, migrated_backend, port_flag
from recaudit_service.processes import api_command
from recaudit_service.tenancy.keys import ensure_first_key


@click.command("api")
@data_dir_flag
@host_flag
@port_flag
@click.option("--workers", type=click.IntRange(1), default=2, show_default=True, help="Server processes.")
def command(host: str, port: int, workers: int) -> None:
    """Run the HTTP API alone."""
    with migrated_backend() as backend:
        if backend.settings.api_key:
            ensure_first_key(backend)
    become(api_command(host, port, workers))

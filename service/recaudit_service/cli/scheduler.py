import click

from recaudit_service.cli._server import become, data_dir_flag, migrated_backend
from recaudit_service.processes import scheduler_command


@click.command("scheduler")
@data_dir_flag
def command() -> None:
    """Run the scheduler alone. It also recovers lost jobs."""
    with migrated_backend():
        become(scheduler_command())

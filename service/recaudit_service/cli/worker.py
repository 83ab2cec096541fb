import click

from recaudit_service.cli._server import become, concurrency_flag, data_dir_flag, migrated_backend
from recaudit_service.processes import worker_command


@click.command("worker")
@data_dir_flag
@concurrency_flag
def command(concurrency: int) -> None:
    """Run a Celery worker alone."""
    with migrated_backend():
        become(worker_command(concurrency))

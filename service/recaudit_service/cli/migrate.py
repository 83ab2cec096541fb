import click

from recaudit_service.cli._server import data_dir_flag, reaching_stores
from recaudit_service.platform.migrate import migrate
from recaudit_service.wiring import connect


@click.command("migrate")
@data_dir_flag
def command() -> None:
    """Create or upgrade the database."""
    with reaching_stores():
        backend = connect()
        migrate(backend.database)
    backend.broker.declare()
    click.echo("The database is up to date.")

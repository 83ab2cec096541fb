import click

from recaudit_service.backend import connect
from recaudit_service.cli._server import data_dir_flag
from recaudit_service.keys.issue import DEFAULT_PROJECT, SCOPES, add_key, new_secret


@click.group("keys")
def command() -> None:
    """Manage API keys."""


@command.command()
@data_dir_flag
@click.option("--project", default=DEFAULT_PROJECT, show_default=True, help="Created if it is new.")
@click.option("--name", default="", help="What the key is for.")
@click.option(
    "--scope", "scopes", type=click.Choice(SCOPES), multiple=True, help="Repeatable.  [default: all]"
)
def create(project: str, name: str, scopes: tuple[str, ...]) -> None:
    """Make a key and print it. It cannot be shown again."""
    secret = new_secret()
    with connect().database.write() as session:
        add_key(session, secret, project, name, set(scopes or SCOPES))
    click.echo(secret)

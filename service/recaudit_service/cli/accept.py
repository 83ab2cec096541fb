import click

from recaudit.client import Client, ServiceError
from recaudit_service.cli import Failure
from recaudit_service.cli._service import key_flag, url_flag


@click.command("accept")
@click.argument("audit")
@click.option("--reason", required=True, help="Why the change was meant.")
@url_flag
@key_flag
def command(audit: str, reason: str, url: str, key: str) -> None:
    """Take an audit's change as meant, so that later versions are compared with it."""
    try:
        with Client(url, key) as client:
            client.accept(audit, reason)
    except ServiceError as error:
        raise Failure(str(error)) from None
    click.echo(f"Accepted {audit}. It keeps its verdict.")

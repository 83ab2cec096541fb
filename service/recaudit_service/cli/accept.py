import click

from recaudit_client.cli.gate import accept


@click.command("accept", params=accept.params)
def command(**flags: str) -> None:
    """Take an audit's change as meant, so that later versions are compared with it."""
    click.get_current_context().invoke(accept, **flags)

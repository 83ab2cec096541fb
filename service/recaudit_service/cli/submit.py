from typing import Any

import click

from recaudit.client import Client
from recaudit_client.cli.gate import submit


@click.command("submit", params=submit.params, help=submit.help)
def command(**flags: Any) -> None:
    """Upload a snapshot and start an audit."""
    # The library's client refuses bad options or a bad policy before anything is uploaded.
    click.get_current_context().invoke(submit, client_class=Client, **flags)

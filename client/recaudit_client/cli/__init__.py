"""The `recaudit-client` command."""

from typing import Any

import click

from recaudit_client.cli.gate import accept, submit
from recaudit_client.cli.probe import probe
from recaudit_client.errors import InputError, ServiceError


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, ServiceError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)  # Exit code 1 is kept for a failed policy.


@click.group(cls=Commands, commands=[accept, probe, submit])
def main() -> None:
    """Submits audits to a recaudit service, and asks a model the questions of a probes table."""

from contextlib import suppress

import click

from recaudit_service.cli import Failure
from recaudit_service.cli._server import (
    concurrency_flag,
    data_dir_flag,
    host_flag,
    port_flag,
    reaching_stores,
)
from recaudit_service.platform.settings import Settings
from recaudit_service.processes import ServiceStopped, running_service
from recaudit_service.tenancy.keys import saved_key_path


@click.command("serve")
@data_dir_flag
@host_flag
@port_flag
@concurrency_flag
def command(host: str, port: int, concurrency: int) -> None:
    """Run the API, a worker and the scheduler together."""
    try:
        with (
            suppress(KeyboardInterrupt),
            reaching_stores(),
            running_service(host, port, concurrency) as service,
        ):
            settings = Settings()
            click.echo(f"recaudit is serving at {service.url} (API reference: {service.url}/docs)")
            click.echo(
                f"API key: {'RECAUDIT_API_KEY' if settings.api_key else saved_key_path(settings.data_dir)}"
            )
            service.watch()
    except ServiceStopped as error:
        raise Failure(str(error)) from None

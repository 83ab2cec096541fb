"""Flags shared by the commands that run or manage the service."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

import click
from pydantic import ValidationError

from recaudit.core.errors import describe_invalid
from recaudit_service.cli import Failure
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.migrate import needs_migrating
from recaudit_service.platform.outages import store_down
from recaudit_service.wiring import connect


def _export(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value:
        os.environ["RECAUDIT_DATA_DIR"] = value


data_dir_flag = click.option(
    "--data-dir",
    callback=_export,
    expose_value=False,
    help="Holds the embedded stores.  [default: recaudit-data]",
)
host_flag = click.option("--host", default="127.0.0.1", show_default=True)
port_flag = click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
concurrency_flag = click.option(
    "--concurrency",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    help="Audits at a time; each uses all cores.",
)


def become(command: list[str]) -> NoReturn:
    os.execv(command[0], command)


@contextmanager
def migrated_backend() -> Iterator[Backend]:
    """The backend, for a command that should name an outage or an old schema and not print a traceback."""
    with reaching_stores():
        backend = connect()
        if needs_migrating(backend.database):
            raise Failure("The database is new or out of date. Run `recaudit migrate` first.")
        yield backend


@contextmanager
def reaching_stores() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise Failure(f"A RECAUDIT_… setting is invalid. {describe_invalid(error)}") from None
    except Exception as error:
        if store := store_down(error):
            raise Failure(f"The {store} is unavailable: {getattr(error, 'orig', error)}") from None
        raise


def echo_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[str(cell) or "-" for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())

"""Flags shared by the commands that run or manage the service."""

import os
from typing import NoReturn

import click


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

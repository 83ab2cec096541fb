"""Flags that say which service to talk to."""

import click

from recaudit.client import DEFAULT_URL

url_flag = click.option(
    "--url", envvar="RECAUDIT_URL", default=DEFAULT_URL, show_default=True, show_envvar=True
)
key_flag = click.option("--key", envvar="RECAUDIT_API_KEY", required=True, show_envvar=True)

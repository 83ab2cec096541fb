"""Shows how far a local audit has come."""

import sys
from dataclasses import dataclass

import click

from recaudit.core.progress import Counted

LOGGED_STEPS = 4


@dataclass
class Terminal:
    """One line that is rewritten. In a log, a few lines for each stage that goes by partitions."""

    shown: object = None

    def __call__(self, stage: str, fraction: float) -> None:
        is_counted = isinstance(fraction, Counted)
        done = (
            f"{fraction.done} of {fraction.total} partitions"
            if isinstance(fraction, Counted)
            else f"{fraction:.0%}"
        )
        if sys.stderr.isatty():
            self._show((stage, done), f"\r\x1b[K{stage}: {done}")
        elif is_counted:
            self._show((stage, int(fraction * LOGGED_STEPS)), f"{stage}: {done}\n")

    def clear(self) -> None:
        if sys.stderr.isatty():
            self._show(None, "\r\x1b[K")

    def _show(self, state: object, text: str) -> None:
        if state != self.shown:
            self.shown = state
            click.echo(text, nl=False, err=True)

import os
import signal
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from recaudit_client.cli import flags
from recaudit_client.probes.asking import ENDPOINT_CONCURRENCY, ask
from recaudit_client.probes.endpoint import Endpoint
from recaudit_client.probes.table import Row

HEADERS_VARIABLE = "RECAUDIT_PROBE_HEADERS"
ABOVE_ZERO = click.FloatRange(0, 86_400, min_open=True)


def _headers(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    lines = [line for line in (*os.environ.get(HEADERS_VARIABLE, "").splitlines(), *values) if line.strip()]
    if not all(":" in line for line in lines):
        raise click.BadParameter(f"expected 'Name: value', here and on each line of {HEADERS_VARIABLE}")
    return {name.strip().lower(): value for name, _, value in (line.partition(":") for line in lines)}


_ASKING_FLAGS = (
    click.option(
        "--output",
        type=flags.WRITABLE,
        required=True,
        callback=flags.in_a_folder,
        help="The table with its answers. An unfinished one is continued.",
    ),
    click.option(
        "--header",
        "headers",
        multiple=True,
        callback=_headers,
        metavar="'NAME: VALUE'",
        help=f"Give secret ones as lines of {HEADERS_VARIABLE}.",
    ),
    click.option(
        "--concurrency", type=click.IntRange(1, 256), default=ENDPOINT_CONCURRENCY, show_default=True
    ),
    click.option("--rate", type=ABOVE_ZERO, metavar="N", help="At most this many calls a second."),
    click.option(
        "--timeout", type=ABOVE_ZERO, default=30, show_default=True, metavar="SECONDS", help="For one call."
    ),
    click.option("--retries", type=click.IntRange(0, 100), default=3, show_default=True),
    click.option("--restart", is_flag=True, help="Replace the output, and ask every question again."),
)


def asking_flags(command: flags.Command) -> flags.Command:
    for flag in reversed(_ASKING_FLAGS):
        command = flag(command)
    return command


@click.command("probe")
@click.option("--questions", type=flags.READABLE, required=True, help="A probes table, as JSON Lines.")
@click.option("--endpoint", required=True, metavar="URL", help="Takes each question as a POST.")
@asking_flags
def probe(
    questions: Path, endpoint: str, output: Path, headers: dict[str, str], timeout: float, **settings: Any
) -> None:
    """Ask a model the questions of a probes table.

    Exit codes: 0 all answered, 2 error, 3 some unanswered.
    """
    ask_endpoint(
        endpoint,
        headers,
        timeout,
        lambda model: ask(model, questions, output, on_progress=flags.tell, **settings),
    )


def ask_endpoint(
    url: str, headers: dict[str, str], timeout: float, run: Callable[[Endpoint], list[Row]]
) -> None:
    """Exits, saying why, unless `run` gets every answer."""
    # A cancelled CI job saves its answers, as Ctrl-C does.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Endpoint(url, headers, timeout) as model:
            rows = run(model)
    except KeyboardInterrupt:
        flags.tell("Interrupted. The same command goes on from here.")
        raise SystemExit(flags.EXIT_CODES["inconclusive"]) from None
    finally:
        signal.signal(signal.SIGTERM, before)
    if errors := Counter(row["error"] for row in rows if row["list"] is None):
        for error, count in errors.most_common(5):
            flags.tell(f"  {count:,} unanswered: {error}")
        flags.tell("The same command asks only these again.")
        raise SystemExit(flags.EXIT_CODES["inconclusive"])

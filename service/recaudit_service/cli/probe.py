from functools import partial
from pathlib import Path
from typing import Any

import click

from recaudit import probe
from recaudit.probes.questions import DEPTH, QUESTIONS
from recaudit_client.cli import flags
from recaudit_client.cli.probe import ask_endpoint, asking_flags

ROLES = ("ratings", "items", "users", "item_ids", "user_ids")


@click.command("probe")
@partial(flags.snapshot_flags, roles=ROLES)
@click.option("--questions", type=flags.INPUT, help="An earlier probes table, to ask again.")
@click.option("--max-questions", type=int, default=QUESTIONS, show_default=True)
@click.option("--depth", type=int, help=f"Length of the list for one interest alone.  [default: {DEPTH}]")
@click.option("--endpoint", metavar="URL", help="Takes each question as a POST. Without it, none is asked.")
@asking_flags
def command(
    endpoint: str | None, output: Path, headers: dict[str, str], timeout: float, **given: Any
) -> None:
    """Send made-up users to a model, or write them for a batch job.

    Exit codes: 0 done, 2 error, 3 some unanswered.
    """
    files = flags.given({role: given.pop(role) for role in ROLES})
    given |= files | {"output": output, "on_progress": flags.tell}
    if endpoint:
        ask_endpoint(endpoint, headers, timeout, lambda model: probe(model, **given).to_dict("records"))
    else:
        flags.tell(f"Wrote {len(probe(**given)):,} questions to {output}. Put each answer in `list`.")
    flags.tell(f"Then: recaudit audit --probes {output}")

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from recaudit.client import Client
from recaudit.gate.audited import Audited
from recaudit.gate.causes import causes_of, explain
from recaudit.gate.comparison import compare
from recaudit.gate.judging import judge_audit
from recaudit.gate.phrases import names_of
from recaudit.gate.policy import STARTER, Policy, parse_policy
from recaudit.render.text import render_differences
from recaudit.report.rows import Group
from recaudit_client.cli.flags import url_flag
from recaudit_service.cli import Failure
from recaudit_service.cli._policy import policy_flag


def _group(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> Group:
    if not all("=" in value for value in values):
        raise click.BadParameter("expected KEY=LABEL, such as gender=F or age=>=50")
    return {key: label or None for key, _, label in (value.partition("=") for value in values)}


@click.command("diff")
@click.argument("before")
@click.argument("after")
@click.option(
    "--group", multiple=True, callback=_group, metavar="KEY=LABEL", help="Default: the groups that fail."
)
@policy_flag
@url_flag
@click.option(
    "--key", envvar="RECAUDIT_API_KEY", show_envvar=True, help="For audit ids; needs the users scope."
)
def command(before: str, after: str, group: Group, policy: Policy | None, url: str, key: str | None) -> None:
    """Say whose lists changed between two output folders or audit ids, and how.

    The groups are those that fail the policy: by default AFTER's own, or else the starter.
    """
    with ExitStack() as stack:
        baseline, current = (_audited(name, url, key, stack) for name in (before, after))
        given = current.report.provenance.get("options", {}).get("policy")
        report = current.report.model_copy(update={"comparison": compare(current, baseline), "drift": None})
        report = judge_audit(
            Audited(report, current.open), policy or parse_policy(given or STARTER), baseline
        )
        with names_of(report):
            causes = [] if group else explain(report, current, baseline)
            causes = causes or causes_of(current, baseline, [group])
    if not causes:
        raise Failure(
            "There are no lists to compare: both audits need their per-user tables, and the group at least "
            "min_group_size users."
        )
    click.echo(render_differences(report.model_copy(update={"causes": causes})))


def _audited(name: str, url: str, key: str | None, stack: ExitStack) -> Audited:
    if Path(name).exists() or not name.startswith("aud_"):
        return Audited.saved(Path(name))
    if not key:
        raise click.UsageError("An audit id needs --key or RECAUDIT_API_KEY.")
    folder = Path(stack.enter_context(TemporaryDirectory(prefix="recaudit-")))
    with Client(url, key) as client:
        client.download(name, folder)
    return Audited.saved(folder)

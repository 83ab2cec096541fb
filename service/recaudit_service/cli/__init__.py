"""The `recaudit` command. Each public module here is a subcommand, loaded only when it is used."""

import ast
import pkgutil
from importlib.resources import files
from typing import Any

import click

from recaudit.core.importing import import_uncollected
from recaudit_client.errors import InputError, ServiceError


class Failure(click.ClickException):
    """Exit code 1 is kept for a failed policy."""

    exit_code = 2


def _summary(name: str) -> str:
    """The first line of a command's docstring, from its source: importing every command takes seconds."""
    module = ast.parse(files(__name__).joinpath(f"{name}.py").read_bytes())
    command = next(
        node for node in module.body if isinstance(node, ast.FunctionDef) and node.name == "command"
    )
    return (ast.get_docstring(command) or "").partition("\n")[0]


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_uncollected(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(name)) for name in self.list_commands(ctx)])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, ServiceError, OSError) as error:
            raise Failure(str(error)) from None


@click.group(cls=Commands)
@click.version_option(package_name="recaudit")
def main() -> None:
    """Audits recommender systems for joint accessibility, stereotyping and popularity bias."""

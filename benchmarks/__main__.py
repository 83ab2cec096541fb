"""Runs benchmarks and prints a Markdown table for each."""

import importlib
import pkgutil

import click

import benchmarks
from benchmarks.harness import HEADER, MissingInputError
from recaudit.core.cores import thread_count


@click.command()
@click.argument("names", nargs=-1)
@click.option("--scale", default=1.0, help="Share of the full size, for a quick try.")
def main(names: tuple[str, ...], scale: float) -> None:
    """Runs the named benchmarks, or all but those that set `BY_NAME_ONLY`."""
    found = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name[0] != "_"]
    if unknown := set(names) - set(found):
        raise click.UsageError(f"No such benchmark: {', '.join(sorted(unknown))}.")
    click.echo(f"Threads: {thread_count()}")
    for name in names or found:
        module = importlib.import_module(f"benchmarks.{name}")
        if not hasattr(module, "run") or (getattr(module, "BY_NAME_ONLY", False) and not names):
            continue
        click.echo(f"\n### {name}\n\n{HEADER}")
        try:
            for row in module.run(scale):
                click.echo(f"| {' | '.join(row.cells())} |")
        except MissingInputError as missing:
            click.echo(f"\nSkipped: {missing}.")


if __name__ == "__main__":
    main()

"""Finds each resource's tables and routes, so that adding a resource is adding a package."""

from importlib import import_module
from pathlib import Path
from types import ModuleType


def resource_modules(name: str) -> list[ModuleType]:
    """The module called `name` of every resource package that has one."""
    paths = sorted(Path(__file__).parent.glob(f"*/{name}.py"))
    return [import_module(f"{__package__}.{path.parent.name}.{name}") for path in paths]

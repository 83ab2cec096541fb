"""Tells builds apart. A release's number does not: a fix may be deployed under the same one."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache
from importlib.metadata import requires, version
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("recaudit", "recaudit_client", "recaudit_service", "recaudit_workers")
# A wheel has the migrations inside a package, and a checkout beside it.
NOT_SOURCE = re.compile(r"^migrations/|(^|/)(__pycache__/|\.)")


def source_digest(packages: Iterable[Path]) -> str:
    """Of the names and contents of the packages' source files, wherever they are installed."""
    digest = hashlib.sha256()
    for package in packages:
        names = (path.relative_to(package).as_posix() for path in package.rglob("*"))
        for name in sorted(name for name in names if not NOT_SOURCE.search(name)):
            if (package / name).is_file():
                content = (package / name).read_bytes()
                digest.update(f"{package.name}/{name} {len(content)}\n".encode() + content)
    return digest.hexdigest()


def _folder(package: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


RELEASE = version("recaudit")
# Read at import, since the files may be replaced while this process still runs the old ones.
BUILD = f"{RELEASE}+{source_digest(map(_folder, PACKAGES))[:12]}"


@cache
def _libraries() -> dict[str, str]:
    """The versions of those that every install has. Extras may differ between the API and the workers."""
    always = (line for line in requires("recaudit") or () if ";" not in line)
    return {name: version(name) for name in (re.split(r"[^\w.-]", line)[0] for line in always)}


def build_key(*causes: object) -> str:
    """Keys a result that is kept and used again. It changes with the causes, our code and its libraries."""
    return hashlib.sha256(json.dumps([BUILD, _libraries(), causes], sort_keys=True).encode()).hexdigest()

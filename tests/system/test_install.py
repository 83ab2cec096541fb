"""Both distributions, installed away from the checkout: the light one gates a release on the full one."""

import json
import os
import shutil
import site
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.gates import BY_GENDER, GOOD, POLICY, WORSE
from tests.support.service import Served, environment

ROOT = Path(__file__).parents[2]


def run(*command, cwd=ROOT):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_wheels(folder):
    for project in (ROOT, ROOT / "client"):
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=project)
    return next(folder.glob("recaudit-*.whl")), next(folder.glob("recaudit_client-*.whl"))


def as_git_urls(folder):
    """A repository of the working tree, so that uncommitted changes are tested too."""
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "test", cwd=folder)
    return f"git+{folder.as_uri()}", f"git+{folder.as_uri()}#subdirectory=client"


def install(home, source):
    """Returns the new environment's folder of packages. No registry is asked for anything."""
    venv.create(home, symlinks=True)
    flags = ("--no-deps", "--no-build-isolation", "--ignore-installed", "--no-index", "--no-compile")
    python = home / "bin" / "python"
    packages = Path(run(python, "-c", "import site; print(site.getsitepackages()[0])").strip())
    # Dependencies are borrowed by path, which leaves out the editable install's own path file.
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])
    run(python, "-m", "pip", "install", *flags, source, cwd=home)
    return packages


def copy_dependencies(requirements, packages, extras=frozenset()):
    for requirement in map(Requirement, requirements):
        marker = requirement.marker
        if not marker or any(marker.evaluate({"extra": extra}) for extra in {"", *extras}):
            found = distribution(requirement.name)
            for name in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
                copy = shutil.copytree if found.locate_file(name).is_dir() else shutil.copy
                if not (packages / name).exists():
                    copy(found.locate_file(name), packages / name)
            copy_dependencies(found.requires or [], packages, requirement.extras)


@pytest.mark.parametrize("sources", [as_wheels, pytest.param(as_git_urls, marks=pytest.mark.soak)])
def test_the_light_client_gates_a_release_on_the_full_service(tmp_path, sources):
    full, light = sources(tmp_path / "source")
    packages = install(tmp_path / "full", full)
    where = "import recaudit, recaudit_client; print(recaudit.__file__, recaudit_client.__file__)"
    found = run(tmp_path / "full/bin/python", "-c", where, cwd=tmp_path).split()
    assert all(Path(file).is_relative_to(packages) for file in found)

    packages = install(tmp_path / "light", light)
    (packages / "dependencies.pth").unlink()
    project = tomllib.loads((ROOT / "client/pyproject.toml").read_text(encoding="utf-8"))["project"]
    copy_dependencies(project["dependencies"], packages)
    assert not (packages / "numpy").exists() and not (packages / "recaudit").exists()
    assert sum(file.stat().st_size for file in packages.rglob("*")) < 30e6

    (tmp_path / "policy.json").write_text(json.dumps(POLICY), encoding="utf-16")
    service = Served(tmp_path / "data", command=[str(tmp_path / "full/bin/recaudit")])
    # With nowhere to keep kernels, as in a read-only container, only the needed ones are compiled.
    service.environment["NUMBA_CACHE_DIR"] = os.devnull
    with service:

        def client(*arguments):
            settings = environment(url=service.url, api_key=service.key)
            command = [tmp_path / "light/bin/recaudit-client", *arguments]
            return subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)

        def submit(version, files, policy="policy.json"):
            for role, content in files.items():
                (tmp_path / f"{role}.csv").write_bytes(content)
            return client(
                *("submit", "--model=feed", f"--version={version}", f"--options={json.dumps(BY_GENDER)}"),
                *(f"--{role}={role}.csv" for role in files),
                *(f"--policy={policy}", "--wait", "--strict", "--summary=summary.md"),
            )

        first, harmful = submit(1, GOOD), submit(2, WORSE)
        assert first.returncode == 3 and "Nothing to compare with" in first.stdout, first.stderr
        assert harmful.returncode == 1 and "Verdict: fail" in harmful.stdout
        title = (tmp_path / "summary.md").read_text(encoding="utf-8").splitlines()[0]
        assert "Audit of feed 2" in title and "fail" in title
        assert submit(3, GOOD).returncode == 0
        assert client("accept", audit_id := harmful.stdout.split()[0], "--reason=Meant").returncode == 0
        assert service.get(f"/v1/audits/{audit_id}")["accepted"]["reason"] == "Meant"
        mistaken = submit(4, GOOD, '{"rules": [{"metric": "ndgc", "min": 0}]}')
        assert mistaken.returncode == 2 and "'ndgc' is not a metric" in mistaken.stderr
        assert service.http.get("/docs").is_success

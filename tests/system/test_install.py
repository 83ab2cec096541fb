"""The distribution, installed away from the checkout, holds all that the service needs."""

import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.samples import as_csv, small_snapshot
from tests.support.service import Served

ROOT = Path(__file__).parents[2]


def run(*command, cwd=ROOT):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder)
    return next(folder.glob("*.whl"))


def as_git_url(folder):
    """A repository of the working tree, so that uncommitted changes are tested too."""
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "test", cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [as_wheel, as_git_url])
def test_an_installed_copy_serves_and_finishes_an_audit(tmp_path, source):
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    # Dependencies are borrowed by path, which leaves out the editable install's own path file.
    packages = run(python, "-c", "import site; print(site.getsitepackages()[0])").strip()
    Path(packages, "dependencies.pth").write_text(site.getsitepackages()[0])
    install = ("install", "--no-deps", "--no-build-isolation", "--ignore-installed", "--no-index")
    run(python, "-m", "pip", *install, source(tmp_path / "source"), cwd=tmp_path)
    assert run(python, "-c", "import recaudit; print(recaudit.__file__)", cwd=tmp_path).startswith(packages)

    frames = small_snapshot()
    lists = frames["ratings"].groupby("user_id").head(1).rename(columns={"rating": "rank"})
    with Served(tmp_path / "data", command=[str(home / "bin" / "recaudit")]) as service:
        audit = service.audit(as_csv({"ratings": frames["ratings"], "recommendations": lists}))
        assert audit["status"] == "succeeded", audit
        assert service.get(f"/v1/audits/{audit['id']}/report")["data"]["users"] == 90
        assert service.http.get("/docs").is_success

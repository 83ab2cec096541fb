import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from recaudit_service.platform.settings import Settings
from tests.support.cluster import COMPOSE
from tests.support.servers import find_program

SECRETS = {"POSTGRES_PASSWORD": "first", "REDIS_PASSWORD": "second"}
OWN_STORES = {
    "RECAUDIT_DATABASE_URL": "postgresql://me@db.example/audits",
    "RECAUDIT_BROKER_URL": "rediss://queue.example",
}


@pytest.fixture
def configure(tmp_path):
    """Runs Compose's `config`, which needs no engine, with these lines in docker/.env."""
    has_plugin = (
        shutil.which("docker")
        and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode
    )
    compose = ["docker", "compose"] if has_plugin else [find_program("docker-compose")]
    folder = shutil.copytree(COMPOSE.parent, tmp_path / "docker")

    def run(settings):
        (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        inherited = {name: value for name, value in os.environ.items() if name not in SECRETS}
        command = [*compose, "--file", "docker/compose.yaml", "config"]
        return subprocess.run(command, cwd=tmp_path, env=inherited, capture_output=True, text=True)

    return run


def test_the_stack_is_valid_and_every_lasting_service_has_a_health_check(configure):
    result = configure(SECRETS | {"RECAUDIT_RETENTION_DAYS": 30})
    assert result.returncode == 0, result.stderr
    services = yaml.safe_load(result.stdout)["services"]
    assert {name for name, service in services.items() if "healthcheck" not in service} == {"migrate"}
    assert services["scheduler"]["environment"]["RECAUDIT_RETENTION_DAYS"] == "30"


@pytest.mark.parametrize(("chosen", "target"), [({}, "service"), ({"IMAGE_TARGET": "spark"}, "spark")])
def test_the_image_is_a_stage_of_the_dockerfile(configure, chosen, target):
    services = yaml.safe_load(configure(SECRETS | chosen).stdout)["services"]
    assert services["worker"]["build"]["target"] == target
    assert re.search(rf"^FROM \S+ AS {target}$", (COMPOSE.parent / "Dockerfile").read_text(), re.MULTILINE)


def test_a_spawned_worker_does_not_load_the_test_tools_that_the_images_pyspark_cannot_run():
    program = (
        "import sys; from recaudit.pipeline.engines import spark; spark._name_main_module(); "
        "import pyspark.sql.connect.session; sys.exit('pyspark.testing.connectutils' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("missing", SECRETS)
def test_the_stack_has_no_default_secret(configure, missing):
    result = configure({name: value for name, value in SECRETS.items() if name != missing})
    assert result.returncode != 0 and "set it in docker/.env" in result.stderr


@pytest.mark.parametrize("chosen", [{}, OWN_STORES], ids=["the stack's stores", "stores named in .env"])
def test_every_process_uses_the_stores_that_the_env_file_names(configure, monkeypatch, chosen):
    services = yaml.safe_load(configure(SECRETS | chosen).stdout)["services"]
    for name in ("migrate", "api", "worker", "scheduler"):
        monkeypatch.setattr(os, "environ", services[name]["environment"])
        settings = Settings()
        expected = ["postgresql://recaudit@postgres/recaudit", "redis://:second@redis/0"]
        assert [settings.database_url, settings.broker_url] == (list(chosen.values()) or expected)


def test_the_stack_overrules_no_setting(configure):
    names = [f"RECAUDIT_{name.upper()}" for name in Settings.model_fields if not name.startswith("default_")]
    services = yaml.safe_load(configure(SECRETS | dict.fromkeys(names, "mine")).stdout)["services"]
    assert {services["api"]["environment"][name] for name in names} == {"mine"}

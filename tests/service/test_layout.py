import subprocess
import sys
from pathlib import Path

import recaudit_service
from recaudit_service import wiring
from recaudit_service.app import ROUTES

PACKAGE = Path(recaudit_service.__file__).parent


def modules_with(text):
    paths = [path for path in PACKAGE.rglob("*.py") if text in path.read_text(encoding="utf-8")]
    return {".".join(path.relative_to(PACKAGE).with_suffix("").parts) for path in paths}


def test_every_module_of_tables_or_routes_is_listed():
    assert modules_with("__tablename__") == set(wiring.TABLES)
    assert modules_with("\napi = ") == set(ROUTES)


def test_help_lists_each_command_without_loading_it():
    code = "import sys, recaudit_service.cli as c; c.main(['--help'], standalone_mode=0); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "Create or upgrade the database." in printed and "Manage API keys." in printed
    assert not {"numpy", "pydantic", "flask", "sqlalchemy"} & set(printed.split())

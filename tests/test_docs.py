import re
from pathlib import Path

import pytest

from recaudit import Options
from recaudit.accessibility.options import AccessibilityOptions
from recaudit.core.limits import Limits
from recaudit.gate.policy import Rule
from recaudit.inputs.options import ReadOptions
from recaudit.inputs.role_table import ROLES
from recaudit.metrics.registry import METRICS
from recaudit_service.platform.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def defined_in(*pages):
    """The names in code font in the first cell of a row of a table."""
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    return set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| ([^|]+) \|", text, re.MULTILINE))))


def test_every_setting_has_a_row_on_the_settings_page():
    settings = {f"RECAUDIT_{name.upper()}" for name in (*Settings.model_fields, *Limits.model_fields)}
    assert settings - defined_in(ROOT / "docs/settings.md") == set()


def test_every_metric_has_a_row_on_the_metrics_page():
    assert set(METRICS) - defined_in(ROOT / "docs/metrics.md") == set()


def test_every_role_has_a_row_on_the_inputs_page():
    assert set(ROLES) - defined_in(ROOT / "docs/inputs.md") == set()


@pytest.mark.parametrize(
    "model", [Options, AccessibilityOptions, ReadOptions, Rule], ids=lambda model: model.__name__
)
def test_every_option_has_a_row_of_its_own(model):
    assert set(model.model_fields) - defined_in(*PAGES) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]

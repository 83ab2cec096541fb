import re
from pathlib import Path

import pytest

from recaudit import Options
from recaudit.core.limits import Limits
from recaudit.metrics.registry import DEFINITIONS
from recaudit_service.platform.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_every_setting_option_and_metric_is_documented():
    words = set(re.findall(r"\w+", " ".join(page.read_text(encoding="utf-8") for page in PAGES)))
    settings = {f"RECAUDIT_{name.upper()}" for name in (*Settings.model_fields, *Limits.model_fields)}
    assert {*settings, *Options.model_fields, *DEFINITIONS} - words == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]

from pathlib import Path

import pytest

RELEASES = sorted(Path(__file__).parent.glob("releases/*/"))


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    """The folder that `record_release.py` wrote for one release."""
    return request.param

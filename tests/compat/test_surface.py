import re

import pytest

from tests.compat.surface import surface

# A released client refuses a value that it does not know in these. It never looks into the other sections.
CHECKED_BY_THE_CLIENT = re.compile(
    r"api GET /v1/audits/\{audit_id\}"
    r"( 200 json\.status|/report 200 json\.(verdict|rules|comparison|metrics|findings)\S*) = "
)


@pytest.fixture(scope="module")
def current():
    return surface()


@pytest.fixture
def released(release):
    return set((release / "surface.txt").read_text(encoding="utf-8").splitlines())


def test_no_released_name_is_lost(released, current):
    lost = {line for line in released - current if not line.endswith(" is required")}
    assert len(released) > 1000 and sorted(lost) == []


def test_enums_that_the_released_client_checks_gain_no_value(released, current):
    closed = {line.partition(" = ")[0] for line in released if CHECKED_BY_THE_CLIENT.match(line)}
    assert {place.rpartition(".")[2] for place in closed} >= {"status", "kind", "result", "verdict"}
    assert sorted(line for line in current - released if line.partition(" = ")[0] in closed) == []


def test_nothing_that_a_released_caller_leaves_out_becomes_required(released, current):
    def owner(line):
        return re.sub(r"(\.[^. ]+|\(\w+\)| (query|header) \S+| \S+) is required$", "", line)

    known = released | {line.partition(" is called ")[0] for line in released}
    required = [line for line in current - released if line.endswith(" is required")]
    # A new alternative to a released object, such as another kind of source, may require what it likes.
    alternatives = {owner(line) for line in released if line.endswith(" is required") and " json." in line}
    assert sorted(line for line in required if owner(line) in known - alternatives) == []

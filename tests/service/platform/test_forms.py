import pytest

from tests.support.pages import Visitor
from tests.support.service import LocalService

MIB = 2**20


@pytest.fixture
def service(tmp_path):
    return LocalService(tmp_path, max_json_bytes=2 * MIB)


def test_the_text_of_a_form_is_bounded_in_all_but_its_files_are_not(service):
    large = {"ratings": b"user_id,item_id\n" + b"1,2\n" * 2 * MIB}
    assert service.post_audit(large).status_code == 202
    response = service.post_audit(large, **{f"field{number}": "x" * MIB for number in range(3)})
    assert (response.status_code, response.json()["code"]) == (413, "limit_exceeded")


def test_a_form_without_files_is_bounded(service):
    response = Visitor(service, service.key).submit("/monitors/new", model="x" * 2 * MIB)
    assert response.status_code == 413

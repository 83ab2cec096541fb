import dataclasses
import inspect

import pytest

import recaudit
from recaudit.inputs.role_table import ROLES
from recaudit.inputs.roles.read import Inputs


@pytest.mark.parametrize("role", ROLES)
def test_each_role_can_be_passed_and_has_somewhere_to_go(role):
    assert role in inspect.signature(recaudit.audit).parameters
    assert ROLES[role].kind == "ids" or role in {field.name for field in dataclasses.fields(Inputs)}


def test_a_role_with_a_row_a_user_is_split_and_erased():
    by_user = {role for role, spec in ROLES.items() if spec.side == "user" or "user_id" in spec.columns}
    assert by_user | {"impressions"} == {role for role, spec in ROLES.items() if spec.has_user_ids}

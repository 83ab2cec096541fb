"""Schemathesis calls every operation on PostgreSQL, and checks each answer against the API's description."""

import os
from contextlib import nullcontext, suppress
from itertools import product

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.control import SkipTest
from schemathesis.specs.openapi import checks

from tests.support.furnished import furnish
from tests.support.service import LocalService

pytestmark = pytest.mark.server

EXAMPLES = int(os.environ.get("RECAUDIT_SOAK_EXAMPLES", 2))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def service(tmp_path_factory, postgres):
    limits = {"max_requests_per_minute": 10**9, "max_queued_audits": 10**9}
    folder, url = tmp_path_factory.mktemp("contract"), postgres.new_database()
    return LocalService(folder, database_url=url, allow_private_webhooks=True, **limits)


def fuzz(operation, mode, service, ids):
    key = {"Authorization": f"Bearer {service.key}"}

    @given(operation.as_strategy(generation_mode=mode))
    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    def call(case):
        case.call_and_validate(headers=key, checks=CHECKS)
        # A made-up id gets 404, so the same request goes to real rows too.
        if case.path_parameters and case.method != "DELETE":
            case.path_parameters = {name: ids[name] for name in case.path_parameters}
            case.call_and_validate(headers=key, checks=CHECKS)

    # An operation that takes any text, or nothing, has no invalid request.
    with suppress(SkipTest, Unsatisfiable) if mode == GenerationMode.NEGATIVE else nullcontext():
        call()


def test_no_request_gets_a_server_error_or_an_undescribed_answer(service, subtests):
    ids = furnish(service)
    description = schemathesis.openapi.from_wsgi("/openapi.yaml", service.app)
    operations = [result.ok() for result in description.get_all_operations()]
    assert len(operations) > 50
    for operation, mode in product(operations, GenerationMode):
        with subtests.test(f"{operation.label}, {mode.value}"):
            fuzz(operation, mode, service, ids)

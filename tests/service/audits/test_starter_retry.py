from recaudit_service.audits.idempotency import request_digest
from recaudit_service.audits.submit import AuditRequest


def test_a_request_with_the_starter_policy_keeps_the_first_releases_digest():
    request = AuditRequest.model_validate({"snapshot": "snp_1", "options": {"policy": "starter"}})
    assert request_digest(request) == "e62e1de72a77741cdd399659f4a3ef6ba8d6406ef59e784ff3c8f76f8e672024"

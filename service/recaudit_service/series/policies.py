"""A policy as the body of a request."""

from recaudit.gate.policy import Policy, parse_policy
from recaudit_service.platform.bodies import documented_body, raw_body

POLICY_BODY = documented_body(
    Policy, **{"application/yaml": {"schema": {"$ref": "#/components/schemas/Policy"}}}
)


def requested_policy() -> Policy:
    """YAML, JSON or the word `starter`, whatever the content type says."""
    return parse_policy(raw_body())

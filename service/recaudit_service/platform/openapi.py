"""The API's description."""

from copy import deepcopy
from typing import Any

import yaml

from recaudit_service.platform.bodies import documented_models
from recaudit_service.platform.problems import MEDIA_TYPE

PROBLEM = {
    "description": "A problem document (RFC 9457).",
    "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}


def openapi_yaml(app: Any) -> str:
    document = deepcopy(app.api_doc)
    schemas = document["components"]["schemas"]
    for name, model in sorted(documented_models.items()):
        schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
        schemas.update(schema.pop("$defs", {}), **{name: schema})
    for operations in document["paths"].values():
        for operation in operations.values():
            del operation["responses"]["422"]
            operation["responses"]["default"] = deepcopy(PROBLEM)
    return yaml.safe_dump(document, allow_unicode=True, width=110)

from typing import Any

from flask_openapi3.models.tag import Tag
from pydantic import Field

from recaudit_service.monitoring.state.model_state import ModelState, StateView, state_of, states_of
from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.paging import Page, PageQuery, View
from recaudit_service.platform.web import current_backend
from recaudit_service.series.routes import ModelPath, VersionView
from recaudit_service.series.versions import get_model, models_of
from recaudit_service.tenancy.access import current_key, resource
from recaudit_service.uploads.snapshots.models import Model

api = resource("states", tagged=False)
MODELS = [Tag(name="models")]


class ModelView(View):
    name: str
    state: StateView = Field(description="How it stands now. A stored verdict never changes, but this does.")
    policy: dict[str, Any] | None
    baseline: str | None = Field(description="The pinned audit.")
    latest: VersionView | None = Field(
        description="The newest version's audit; of several monitors', the one with the worst verdict."
    )


def _view(model: Model, state: ModelState) -> dict[str, Any]:
    return {
        "name": model.name,
        "state": StateView.of(state),
        "policy": model.policy,
        "baseline": model.baseline_id,
        "latest": state.audit and VersionView.of(state.audit),
    }


# Generated clients name their methods by the tag and the id.
@api.get(
    "/models", responses={200: Page[ModelView]}, tags=MODELS, operation_id="models_list_models_models_get"
)
def list_models(query: PageQuery) -> Reply:
    """List models by name, each with its state and latest verdict"""
    models = models_of(current_key().project_id).where(Model.name > (query.cursor or ""))
    with current_backend().database.read() as session:
        found = session.scalars(models.limit(query.limit + 1)).all()
        states = states_of(session, shown := found[: query.limit])
        data = [_view(model, states[model.name]) for model in shown]
    return {"data": data, "next_cursor": data[-1]["name"] if len(found) > len(data) else None}


@api.get(
    "/models/<name>",
    responses={200: ModelView},
    tags=MODELS,
    operation_id="models_describe_model_models__name__get",
)
def describe_model(path: ModelPath) -> Reply:
    """Describe a model"""
    with current_backend().database.read() as session:
        model = get_model(session, current_key().project_id, path.name)
        return _view(model, state_of(session, model))

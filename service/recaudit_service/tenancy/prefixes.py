"""Where a project's `uri` sources may be."""

from recaudit_service.platform.backend import Backend
from recaudit_service.tenancy.tables import Project


def uri_prefixes_of(backend: Backend, project_id: str) -> list[str]:
    """The project's own, which replace the service's."""
    with backend.database.read() as session:
        own = session.get_one(Project, project_id).uri_prefixes
    return backend.settings.uri_prefixes if own is None else own

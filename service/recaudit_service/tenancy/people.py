"""People who sign in through the provider. Each has a key without a secret in every project of theirs.

So scopes, approvals, share links and revoking work for a person just as they do for a program.
"""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import Select, func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.settings import Settings
from recaudit_service.tenancy.events import record_keyless
from recaudit_service.tenancy.keys import project_named
from recaudit_service.tenancy.tables import ApiKey, Project


@dataclass(frozen=True)
class Person:
    subject: str
    """The issuer and its id for them, which outlasts a change of name."""
    name: str
    groups: list[str]


def keys_of(subject: str) -> Select[ApiKey]:
    own = select(ApiKey).where(ApiKey.subject == subject, ApiKey.revoked_at.is_(None))
    return own.join(Project).order_by(Project.name)


# Two sign-ins at once race to add the same project or key.
@retry(retry=retry_if_exception_type(IntegrityError), stop=stop_after_attempt(3), reraise=True)
def admit_person(backend: Backend, person: Person) -> list[ApiKey]:
    """Makes their keys match their groups, and returns those keys."""
    granted = _scopes_by_project(person, backend.settings)
    with backend.database.write() as session:
        held = {key.project.name: key for key in session.scalars(keys_of(person.subject))}
        for project in held.keys() - granted.keys():
            key = held[project]
            key.revoked_at = now()
            record_keyless(session, key.project_id, "person.removed", key.id, name=key.name)
        return [_grant(session, person, name, granted[name], held.get(name)) for name in sorted(granted)]


def _scopes_by_project(person: Person, settings: Settings) -> dict[str, list[str]]:
    """The scopes of several groups add up. The pages are of no use without `read`."""
    granted: dict[str, set[str]] = defaultdict(set)
    for group in person.groups:
        for project, scopes in settings.oidc_groups.get(group, {}).items():
            granted[project].update(scopes)
    return {project: sorted(scopes) for project, scopes in granted.items() if "read" in scopes}


def _grant(session: Session, person: Person, project: str, scopes: list[str], key: ApiKey | None) -> ApiKey:
    if key is None:
        owner, key_id = project_named(session, project), new_id("key")
        earlier = session.scalar(select(func.count()).where(ApiKey.subject == person.subject))
        # No secret hashes to this. It is unique, so of two sign-ins at once only one adds the key.
        digest = f"person {earlier} {person.subject}"
        key = ApiKey(id=key_id, project_id=owner.id, digest=digest, subject=person.subject)
        session.add(key)
    if (key.name, key.scopes) != (person.name, scopes):
        key.name, key.scopes = person.name, scopes
        record_keyless(
            session,
            key.project_id,
            "person.admitted",
            key.id,
            name=key.name,
            account=key.subject,
            scopes=scopes,
        )
    return key

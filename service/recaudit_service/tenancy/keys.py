"""Makes and finds API keys. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from recaudit.core.errors import InputError
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import new_id
from recaudit_service.tenancy.events import record_keyless
from recaudit_service.tenancy.tables import ApiKey, Project

SCOPES = ("read", "write", "users")
"""What a key gets by default. `approve` must be asked for."""
DEFAULT_PROJECT = "default"


def new_secret() -> str:
    return f"ra_{secrets.token_urlsafe(32)}"


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def find_key(session: Session, secret: str) -> ApiKey | None:
    return session.scalar(
        select(ApiKey).where(ApiKey.digest == digest_of(secret), ApiKey.revoked_at.is_(None))
    )


def project_named(session: Session, name: str) -> Project:
    """Created if it is new."""
    project = session.scalar(select(Project).where(Project.name == name))
    if project is None:
        project = Project(id=new_id("prj"), name=name)
        session.add(project)
        session.flush()
    return project


def add_key(session: Session, secret: str, project_name: str, name: str, scopes: Iterable[str]) -> ApiKey:
    project = project_named(session, project_name)
    key = ApiKey(
        id=new_id("key"), project_id=project.id, name=name, digest=digest_of(secret), scopes=sorted(scopes)
    )
    session.add(key)
    record_keyless(session, project.id, "key.created", key.id, name=name, scopes=key.scopes)
    return key


def saved_key_path(data_dir: Path) -> Path:
    return data_dir / "api-key"


def ensure_first_key(backend: Backend) -> str:
    """Registers `RECAUDIT_API_KEY`, or a key made on first start and saved in the data folder."""
    if given := backend.settings.api_key:
        if not _register(backend, given):
            raise InputError("revoked_key", "RECAUDIT_API_KEY has been revoked. Set another, or unset it.")
        return given
    path = saved_key_path(backend.settings.data_dir)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    while not ((secret := path.read_text().strip()) and _register(backend, secret)):
        path.write_text(new_secret())
    return secret


# Replicas that start together race to add the same key.
@retry(retry=retry_if_exception_type(IntegrityError), stop=stop_after_attempt(3), reraise=True)
def _register(backend: Backend, secret: str) -> bool:
    """Says whether the key works. One that was revoked stays so."""
    with backend.database.write() as session:
        key = session.scalar(select(ApiKey).where(ApiKey.digest == digest_of(secret)))
        return (key or add_key(session, secret, DEFAULT_PROJECT, "first key", SCOPES)).revoked_at is None

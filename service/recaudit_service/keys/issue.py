"""Makes and finds API keys. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit_service.backend import Backend
from recaudit_service.database import new_id
from recaudit_service.keys.tables import ApiKey, Project

SCOPES = ("read", "write", "users")
DEFAULT_PROJECT = "default"


def new_secret() -> str:
    return f"ra_{secrets.token_urlsafe(32)}"


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def find_key(session: Session, secret: str) -> ApiKey | None:
    return session.scalar(
        select(ApiKey).where(ApiKey.digest == digest_of(secret), ApiKey.revoked_at.is_(None))
    )


def add_key(session: Session, secret: str, project_name: str, name: str, scopes: Iterable[str]) -> ApiKey:
    project = session.scalar(select(Project).where(Project.name == project_name))
    if project is None:
        project = Project(id=new_id("prj"), name=project_name)
        session.add(project)
        session.flush()
    key = ApiKey(
        id=new_id("key"), project_id=project.id, name=name, digest=digest_of(secret), scopes=sorted(scopes)
    )
    session.add(key)
    return key


def saved_key_path(data_dir: Path) -> Path:
    return data_dir / "api-key"


def ensure_first_key(backend: Backend) -> str:
    """Registers `RECAUDIT_API_KEY`, or a key made on first start and saved in the data folder."""
    secret, path = backend.settings.api_key, saved_key_path(backend.settings.data_dir)
    if secret is None:
        if not path.exists() or not path.stat().st_size:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            path.write_text(new_secret())
        secret = path.read_text().strip()
    with backend.database.write() as session:
        if not session.scalar(select(ApiKey.id).where(ApiKey.digest == digest_of(secret))):
            add_key(session, secret, DEFAULT_PROJECT, "first key", SCOPES)
    return secret

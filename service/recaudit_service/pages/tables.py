from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from recaudit_service.platform.database import Base, now
from recaudit_service.tenancy.tables import ApiKey, InProject


class SigningSecret(Base):
    """One row for the whole service: a cookie is signed before anyone's project is known."""

    __tablename__ = "signing_secrets"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    secret: Mapped[str]


class SignIn(InProject, Base):
    """A signed-in browser. Only a hash of its token is stored, so a copy of the database opens no session."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str] = mapped_column(ForeignKey("api_keys.id", ondelete="CASCADE"))
    expires_at: Mapped[datetime]


class Link(InProject, Base):
    """A share link."""

    __tablename__ = "share_links"

    id: Mapped[str] = mapped_column(primary_key=True)
    audit_id: Mapped[str] = mapped_column(ForeignKey("audits.id", ondelete="CASCADE"), index=True)
    key_id: Mapped[str] = mapped_column(ForeignKey("api_keys.id", ondelete="CASCADE"))
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime]
    withdrawn_at: Mapped[datetime | None]
    key: Mapped[ApiKey] = relationship(lazy="selectin")

    @property
    def state(self) -> str:
        if self.withdrawn_at or self.key.revoked_at:
            return "withdrawn"
        return "expired" if self.expires_at < now() else "active"


class UploadDraft(InProject, Base):
    """Files that have arrived, and the settings so far of the audit that they are for."""

    __tablename__ = "upload_drafts"

    id: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str] = mapped_column(ForeignKey("api_keys.id", ondelete="CASCADE"))
    inputs: Mapped[dict[str, Any]]
    settings: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.platform.database import Base
from recaudit_service.tenancy.tables import InProject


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

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.platform.database import Base, now
from recaudit_service.tenancy.tables import InProject


class Discard(InProject, Base):
    """A storage key to delete. It commits with the change that frees the key, so no crash leaks a file."""

    __tablename__ = "discards"

    id: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str]
    due_at: Mapped[datetime] = mapped_column(default=now, index=True)

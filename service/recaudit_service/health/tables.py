"""Facts about the service as a whole, which its processes pass to each other."""

from datetime import datetime

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.platform.database import Base


class Heartbeat(Base):
    __tablename__ = "heartbeats"

    role: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[datetime]


class StageTime(Base):
    """One bucket of the histogram of a stage's seconds."""

    __tablename__ = "stage_times"

    stage: Mapped[str] = mapped_column(primary_key=True)
    bucket: Mapped[int] = mapped_column(primary_key=True)
    runs: Mapped[int] = mapped_column(BigInteger)
    seconds: Mapped[float]

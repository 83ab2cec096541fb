from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.platform.jobs import Job
from recaudit_service.tenancy.tables import InProject


class Shard(InProject, Job):
    """One step's work on a part of the files, a partition or a slice of pairs.

    Its row and files last only while its audit runs.
    """

    __tablename__ = "shards"
    __table_args__ = (
        UniqueConstraint("audit_id", "folder", "number"),
        Index(None, "status", "project_id", "id"),
    )
    task = "recaudit.shard"

    audit_id: Mapped[str] = mapped_column(ForeignKey("audits.id", ondelete="CASCADE"))
    step: Mapped[str]
    folder: Mapped[str]
    """Storage prefix of the stage. It ends in the stage's number, so a new attempt finds it again."""
    number: Mapped[int]

    @property
    def stage_key(self) -> str:
        return f"{self.folder}/stage.arrow"

    @property
    def answer_key(self) -> str:
        """Each attempt has its own, so a worker that thaws after losing its lease overwrites nothing."""
        return f"{self.folder}/answer-{self.number}-{self.attempt}.arrow"

    @property
    def kept_key(self) -> str:
        """The rows that it read, or its partition's state after the step."""
        return f"{self.folder}/state-{self.number}-{self.attempt}.arrow"

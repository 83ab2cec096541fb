from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.platform.jobs import Job
from recaudit_service.tenancy.tables import InProject


class Shard(InProject, Job):
    """A slice of one stage's users or pairs. Its row and files last only while its audit runs."""

    __tablename__ = "shards"
    __table_args__ = (
        UniqueConstraint("audit_id", "folder", "number"),
        Index(None, "status", "project_id", "id"),
    )
    task = "recaudit.shard"

    audit_id: Mapped[str] = mapped_column(ForeignKey("audits.id", ondelete="CASCADE"))
    solver: Mapped[str]
    folder: Mapped[str]
    """Storage prefix of the stage. It ends in a hash of the inputs, so a new attempt finds it again."""
    number: Mapped[int]
    seal: Mapped[str | None]
    """For a partition, the key that its files are signed with."""

    @property
    def arguments_key(self) -> str:
        return f"{self.folder}/arguments.npz"

    @property
    def part_key(self) -> str:
        return f"{self.folder}/part-{self.number}.npz"

    @property
    def answer_key(self) -> str:
        """Each attempt has its own, so a worker that thaws after losing its lease overwrites nothing."""
        return f"{self.folder}/answer-{self.number}-{self.attempt}.npz"

    @property
    def state_key(self) -> str:
        """A partition's state after the step."""
        return f"{self.folder}/state-{self.number}-{self.attempt}"

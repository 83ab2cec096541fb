"""All that reading has shown. The users themselves are in the partitions."""

from dataclasses import dataclass, field, replace

from recaudit.core.notes import ReportWarning
from recaudit.data.probes import Probes
from recaudit.data.snapshot import Snapshot
from recaudit.inputs.alignment.cross_checks import CATALOGS
from recaudit.inputs.roles.impressions import LogLayout
from recaudit.pipeline.aligning.labels import ListLabel
from recaudit.pipeline.aligning.outline import LISTING_ROLES, Outline
from recaudit.pipeline.aligning.partition import WHOLE, Census, Partition
from recaudit.pipeline.splitting.previews import Preview
from recaudit.report.provenance import Provenance


@dataclass(frozen=True)
class Dataset:
    outline: Outline
    census: Census
    labels: dict[str, ListLabel]
    roles: frozenset[str]
    log: LogLayout | None
    warnings: list[ReportWarning]
    provenance: Provenance
    probes: Probes | None = None
    previews: dict[str, Preview] = field(default_factory=dict)

    @property
    def has_lists(self) -> bool:
        return not self.roles.isdisjoint(LISTING_ROLES)

    @property
    def is_own_catalog(self) -> bool:
        """Whether nothing but a log says what the catalogue holds."""
        return self.log is not None and self.roles.isdisjoint(CATALOGS)

    @property
    def segments(self) -> list[int]:
        """Those that have users to measure."""
        return sorted(self.census.measured.keys() - {WHOLE})

    def snapshot_without_users(self, segment: int = WHOLE) -> Snapshot:
        vectors = self.census.vectors
        return replace(
            self.outline.snapshot_of(segment), user_vectors=vectors.without_users() if vectors else None
        )

    def snapshot_of(self, partition: Partition) -> Snapshot:
        return self.outline.snapshot.with_users(partition.users)

    @property
    def feedback(self) -> str | None:
        snapshot = self.outline.snapshot
        return None if snapshot.ratings is None else "explicit" if snapshot.explicit else "implicit"

    @property
    def bias_columns(self) -> list[int]:
        """Those in which every user has 1 or, with no user vectors, that the model's file shows."""
        if self.census.vectors:
            return self.census.vectors.bias_columns
        reading = self.provenance["reading"].get("item_embeddings")
        return list(reading["files"][0].get("bias_columns", [])) if reading else []

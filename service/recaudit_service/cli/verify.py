from collections.abc import Iterator

import click
from sqlalchemy import select

from recaudit_service.audits.tables import Audit
from recaudit_service.cli import Failure
from recaudit_service.cli._server import data_dir_flag, migrated_backend
from recaudit_service.platform.backend import Backend
from recaudit_service.uploads.files.tables import File


@click.command("verify")
@data_dir_flag
def command() -> None:
    """Check that storage holds every file that the database refers to, as after a restore."""
    with migrated_backend() as backend:
        faults = list(_faults(backend))
    if faults:
        click.echo("\n".join(faults))
        raise Failure(f"Storage does not match the database in {len(faults):,} places.")
    click.echo("Storage holds every file that the database refers to.")


def _faults(backend: Backend) -> Iterator[str]:
    with backend.database.read() as session:
        expected: dict[str, int | None] = {
            file.storage_key: file.size for file in session.scalars(select(File))
        }
        results = select(Audit.output_key, Audit.stored_bytes).where(Audit.output_key.is_not(None))
        expected |= {str(key): size for key, size in session.execute(results)}
    for key, size in expected.items():
        found = sum(backend.storage.sizes(key).values())
        if size is None and not found:
            yield f"{key}: missing"
        elif size not in (None, found):
            yield f"{key}: {found:,} bytes, not {size:,}"

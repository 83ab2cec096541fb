"""Settings, each read from a `RECAUDIT_…` environment variable."""

from pathlib import Path
from typing import Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RECAUDIT_", env_ignore_empty=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("recaudit-data")
    database_url: str = ""
    broker_url: str = ""
    storage_url: str = ""
    api_key: str | None = Field(None, repr=False)

    public_url: str = ""
    uri_prefixes: list[str] = []
    allow_private_webhooks: bool = False

    max_upload_bytes: PositiveInt = 20 * 2**30
    max_json_bytes: PositiveInt = 32 * 2**20
    max_queued_audits: PositiveInt = 1000

    shard_seconds: PositiveFloat = Field(
        4, description="Rough seconds of one core in a shard. Workers share a stage of four or more shards."
    )
    lease_seconds: PositiveFloat = 60
    sweep_seconds: PositiveFloat = 5
    republish_seconds: PositiveFloat = 60
    max_attempts: PositiveInt = 3

    @model_validator(mode="after")
    def _default_to_the_data_folder(self) -> Self:
        self.data_dir = self.data_dir.resolve()
        self.database_url = self.database_url or f"sqlite:///{self.data_dir / 'recaudit.db'}"
        self.broker_url = self.broker_url or f"sqla+sqlite:///{self.data_dir / 'broker.db'}"
        self.storage_url = self.storage_url or str(self.data_dir / "storage")
        return self

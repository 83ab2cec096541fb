"""Settings, each read from a `RECAUDIT_…` environment variable."""

from pathlib import Path
from typing import Literal, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import Field, FilePath, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from recaudit_client.network import is_this_machine

Scope = Literal["read", "write", "users", "approve"]


def with_tls_defaults(broker_url: str, **defaults: str) -> str:
    """Adds the parameters that a rediss:// address lacks. Semicolons part alternative addresses."""

    def completed(url: str) -> str:
        address, _, query = url.partition("?")
        parameters = urlencode(defaults | dict(parse_qsl(query)))
        return f"{address}?{parameters}" if url.lower().startswith("rediss://") else url

    return ";".join(map(completed, broker_url.split(";")))


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RECAUDIT_", env_ignore_empty=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("recaudit-data")
    database_url: str = ""
    broker_url: str = ""
    storage_url: str = ""
    default_database_url: str = Field(
        "", description="Set by the Compose file, so that .env can overrule it."
    )
    default_broker_url: str = ""
    broker_ca_file: FilePath | None = Field(None, description="A private authority that rediss:// trusts.")
    api_key: str | None = Field(None, repr=False)

    public_url: str = ""
    uri_prefixes: list[str] = []
    allow_private_webhooks: bool = False

    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: str = Field("", repr=False)
    oidc_groups: dict[str, dict[str, list[Scope]]] = Field({}, description="Scopes by group and project.")
    oidc_groups_claim: str = "groups"
    oidc_scopes: str = ""
    oidc_session_seconds: PositiveFloat = Field(
        3600, le=86_400, description="How long the provider's word holds before it is asked again."
    )
    oidc_allow_keys: bool = Field(False, description="Keys still sign in to the pages.")

    max_upload_bytes: PositiveInt = 20 * 2**30
    max_uri_bytes: PositiveInt = Field(
        2**40, description="What a `uri` source that a worker copies may hold."
    )
    max_json_bytes: PositiveInt = 32 * 2**20
    stall_seconds: PositiveFloat = Field(
        60, le=86_400, description="A client that is silent this long is cut off."
    )
    max_queued_audits: PositiveInt = Field(1000, description="Audits that a project may have waiting.")
    max_requests_per_minute: PositiveInt = Field(12_000, description="API requests that a project may make.")
    max_storage_bytes: PositiveInt = Field(2**40, description="Uploads and results that a project may keep.")
    max_job_seconds: PositiveFloat = Field(6 * 3600, description="An audit or shard that runs longer fails.")
    max_job_memory_bytes: PositiveInt | None = Field(
        None, description="An audit or shard that holds more fails. Default: 80% of the memory it may use."
    )

    retention_days: NonNegativeFloat = Field(
        90, le=36_500, description="Age at which uploads and per-user tables are removed; 0 keeps them."
    )
    unused_file_seconds: PositiveFloat = Field(
        86_400, description="How long an upload is kept when no snapshot uses it."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="`recaudit serve` and `recaudit demo` default to warning."
    )

    spark_url: str | None = Field(None, description="A Spark master, on whose executors workers run audits.")
    shard_seconds: PositiveFloat = Field(
        4, description="Rough seconds of one core in a shard. Workers share a stage of two or more shards."
    )
    lease_seconds: PositiveFloat = Field(60, description="A worker that is silent this long loses its job.")
    sweep_seconds: PositiveFloat = Field(5, description="The pause between the scheduler's rounds.")
    republish_seconds: PositiveFloat = Field(15, description="When a job's message counts as lost.")
    max_attempts: PositiveInt = Field(3, description="A job fails once this many workers have died on it.")
    drain_seconds: NonNegativeFloat = Field(
        5, description="After SIGTERM, how long a worker goes on with a job before handing it back."
    )

    @property
    def keys_sign_in(self) -> bool:
        return self.oidc_allow_keys or not self.oidc_issuer

    @model_validator(mode="after")
    def _has_a_whole_provider_or_none(self) -> Self:
        """Half a set-up must not leave the pages open to keys."""
        parts = ("oidc_issuer", "oidc_client_id", "oidc_client_secret", "oidc_groups")
        missing = [f"RECAUDIT_{name.upper()}" for name in parts if not getattr(self, name)]
        if 0 < len(missing) < len(parts):
            raise ValueError(f"sign-in through a provider also needs {', '.join(missing)}")
        issuer = urlsplit(self.oidc_issuer)
        is_local = issuer.scheme == "http" and is_this_machine(issuer.hostname or "")
        if self.oidc_issuer and not (is_local or (issuer.scheme == "https" and issuer.hostname)):
            raise ValueError("RECAUDIT_OIDC_ISSUER must begin with https://")
        return self

    @model_validator(mode="after")
    def _default_to_the_data_folder(self) -> Self:
        self.data_dir = self.data_dir.resolve()
        self.database_url = (
            self.database_url or self.default_database_url or f"sqlite:///{self.data_dir / 'recaudit.db'}"
        )
        self.broker_url = (
            self.broker_url or self.default_broker_url or f"sqla+sqlite:///{self.data_dir / 'broker.db'}"
        )
        if self.broker_ca_file:
            self.broker_url = with_tls_defaults(
                self.broker_url, ssl_ca_certs=str(self.broker_ca_file.resolve())
            )
        self.storage_url = self.storage_url or str(self.data_dir / "storage")
        return self

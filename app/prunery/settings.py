"""Settings, read from `PRUNERY_` environment variables."""

import os
from functools import lru_cache
from ipaddress import IPv6Address, ip_address
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from prunery.errors import InvalidInput
from prunery.limits import Limits

PREFIX = "PRUNERY_"

Keys = Annotated[list[SecretStr], NoDecode]


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    data_dir: Path = user_data_path("prunery")
    """Holds the SQLite database, unless `database_url` names another."""
    database_url: Annotated[str | None, Field(repr=False)] = None
    broker_url: Annotated[str | None, Field(repr=False)] = None
    threads: Annotated[PositiveInt, Field(default_factory=_usable_cores)]
    """Tuning threads in each worker."""
    api_keys: Keys = []
    predict_keys: Keys = []
    root_path: Annotated[str, Field(pattern=r"^(/[\w.~-]+)*/?$")] = ""
    """The path prefix under which a proxy offers the service."""
    model_cache_bytes: PositiveInt = 2**30
    """Estimated memory for loaded models, in each API process."""
    max_queued_runs: PositiveInt = 100
    lease_seconds: PositiveFloat = 15
    """How long a worker may stay silent before its unit goes to another."""
    unit_timeout_seconds: PositiveFloat = 6 * 3600
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("api_keys", "predict_keys", mode="before")
    @classmethod
    def _split(cls, keys: object) -> object:
        if isinstance(keys, str):
            return [key.strip() for key in keys.split(",") if key.strip()]
        return keys

    @field_validator("broker_url")
    @classmethod
    def _one_redis(cls, url: str | None) -> str | None:
        if url and not url.startswith(("redis://", "rediss://", "redis+socket://")):
            raise ValueError(
                "give one Redis server, as redis://HOST:6379/0 or rediss://HOST:6380/0. Sentinel "
                "and other brokers are not supported"
            )
        return url

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.predict_keys)


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"{PREFIX}{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
        raise InvalidInput(" ".join(faults).replace("Value error, ", "")) from None


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    """Whether a host is this machine alone: the only kind that is served with no keys."""
    try:
        address = ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped.is_loopback
    return address.is_loopback

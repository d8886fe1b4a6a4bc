"""Settings for the daemon's door: limits, tokens and TLS."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ByteSize, Field, PositiveInt, SecretStr, model_validator
from pydantic_settings import NoDecode

from monitor.policy import Caps
from monitor.settings.base import Duration, Section


class LimitSettings(Section):
    body: ByteSize = Field("32MiB", gt=0)  # type: ignore[assignment]
    """The largest request body, as sent."""
    body_unpacked: ByteSize = Field("64MiB", gt=0)  # type: ignore[assignment]
    """The largest request body after gzip."""
    events_per_request: PositiveInt = 100_000
    """The most events in one request."""
    nesting: int = Field(32, ge=3, le=500)
    """How deep a body's arrays and objects may nest."""
    in_flight: ByteSize = Field("128MiB", gt=0)  # type: ignore[assignment]
    """Body bytes held at once, across requests. Past it, producers get 503."""
    connections: PositiveInt = 2_000
    """Open connections. Past it, producers get 503."""
    client_timeout: Duration = Field("30s", gt=0)  # type: ignore[assignment]
    """How long a client may take to send a request, or stay idle."""
    name_length: PositiveInt = Caps.name_length
    """Characters in an id, name, queue, tag name or tag value."""
    tags: PositiveInt = Caps.tags
    """Tags on one event."""
    configs: PositiveInt = Caps.configs
    """Configs at once. Events of further ones are rejected."""
    strata: PositiveInt = Caps.strata
    """Named strata in one config. Further ones count as `_other`."""
    series: PositiveInt = Caps.series
    """Named strata across all configs. Further ones count as `_other`."""
    events_per_ticket: PositiveInt = Caps.events_per_ticket
    """Events with different times, runs or graders for one ticket id."""

    @model_validator(mode="after")
    def _fit_one_request(self) -> Self:
        if self.in_flight < self.body:
            raise ValueError("in_flight must be at least body")
        return self

    def caps(self) -> Caps:
        return Caps(**{field.name: getattr(self, field.name) for field in fields(Caps)})


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Tokens = Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_split)]


class AuthSettings(Section):
    ingest_tokens: Tokens = ()
    """Tokens that may post events. In the environment, separate several with commas."""
    read_tokens: Tokens = ()
    """Tokens that may read figures, metrics and the page."""
    admin_tokens: Tokens = ()
    """Tokens that may do all of that, and `reset` and `retire`."""
    ingest_tokens_file: Path | None = None
    """A file of ingest tokens, one on each line."""
    read_tokens_file: Path | None = None
    """A file of read tokens, one on each line."""
    admin_tokens_file: Path | None = None
    """A file of admin tokens, one on each line."""
    allow_anonymous: bool = False
    """Allow listening beyond loopback with no tokens, where the network keeps others out."""
    hosts: tuple[str, ...] = ()
    """Further host names by which a daemon with no tokens may be reached."""


class TlsSettings(Section):
    cert_file: Path
    """The certificate chain, in PEM."""
    key_file: Path
    """Its private key, in PEM."""

"""All settings."""

from pathlib import Path
from typing import Literal

from pydantic import field_validator

from monitor.policy import Caps, Policy
from monitor.settings.cluster import SQLITE, ClusterSettings, Store
from monitor.settings.judging import JudgingSettings
from monitor.settings.notify import NotifySettings
from monitor.settings.serving import AuthSettings, LimitSettings, TlsSettings


class Settings(JudgingSettings):
    """`Settings()` is the defaults; `load_settings` adds a file and the environment."""

    listen: str = "127.0.0.1:8470"
    """The address and port to serve on."""
    data_dir: Path = Path("monitor-data")
    """Where the database and checkpoints are kept."""
    store: Store = SQLITE
    """Where the log of events is kept: `sqlite`, or NATS URLs separated by commas."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least severe level that is logged."""
    log_format: Literal["auto", "json", "text"] = "auto"
    """`auto` is text on a terminal and JSON elsewhere."""
    limits: LimitSettings = LimitSettings()
    auth: AuthSettings = AuthSettings()
    tls: TlsSettings | None = None
    notify: NotifySettings = NotifySettings()
    cluster: ClusterSettings = ClusterSettings()

    @field_validator("listen")
    @classmethod
    def _check_listen(cls, listen: str) -> str:
        host, _, port = listen.rpartition(":")
        if not (host and port.isascii() and port.isdigit() and int(port) < 2**16):
            raise ValueError("must be a host and port, such as 127.0.0.1:8470")
        return listen

    @property
    def host(self) -> str:
        return self.listen.rpartition(":")[0].strip("[]")

    @property
    def port(self) -> int:
        return int(self.listen.rpartition(":")[2])

    def policy(self, caps: Caps | None = None) -> Policy:
        return super().policy(caps or self.limits.caps())

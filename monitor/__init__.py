"""Alerts on unstable LLM ticket routing, with sampling noise taken out."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> Any:
    # Every command imports this package, and most have no use for an HTTP client.
    if name == "Client":
        from monitor.client import Client

        return Client
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""How delivery is going, in terms that are safe to show anywhere."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReceiverHealth:
    name: str
    """Its kind and its place in the settings, such as `webhook-1`."""
    kind: str
    sent: int
    failures: int
    """Attempts that failed, whether or not they were tried again."""
    dropped: int
    """Messages given up: refused for good, or still waiting at the end of retention."""
    pending: int
    oldest_pending_seconds: float
    """0 when nothing is pending."""

"""Sends the simulated tickets to a daemon over HTTP."""

import time
from collections.abc import Callable, Iterator, Sequence

import msgspec

from monitor.demo.traffic import Event, Traffic
from monitor.errors import UserError
from monitor.remote import Remote
from monitor.text import printable

_BATCH = 5_000


def send(
    remote: Remote, events: Sequence[Event], advance: Callable[[float], None] | None = None
) -> None:
    for start in range(0, len(events), _BATCH):
        batch = events[start : start + _BATCH]
        if rejected := remote.post_events(msgspec.json.encode(batch)).rejected:
            cause = printable(rejected[0].message)
            raise UserError(f"the daemon's settings reject the demo's tickets: {cause}")
        if advance:
            advance(len(batch))


def send_live(remote: Remote, traffic: Traffic) -> Iterator[None]:
    """Send each second's tickets as it ends, for ever, and yield after each."""
    sent_until = traffic.started_at
    while True:
        now = int(time.time())
        if now > sent_until:
            # After a laptop's sleep, hours of tickets would be made and sent at once.
            send(remote, traffic.live(max(sent_until, now - 600), now))
            sent_until = now
        yield
        time.sleep(1)

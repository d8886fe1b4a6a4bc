"""One receiver's queue and the loop that empties it, in order."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import NoReturn

import structlog

from monitor.clock import Clock
from monitor.notify.health import ReceiverHealth
from monitor.notify.incidents import Notice
from monitor.notify.journal import Journal
from monitor.notify.receivers.base import Receiver
from monitor.notify.transport import DeliveryError, Transport
from monitor.store import outbox

log = structlog.get_logger()

REFRESH_INTERVAL = 60.0
_FIRST_BACKOFF = 1.0
_LONGEST_BACKOFF = 30.0
_LEASE_POLL = 0.5


class Lane:
    """A message leaves the store only once accepted, so a crash may repeat it but not lose it."""

    def __init__(self, receiver: Receiver, journal: Journal, clock: Clock) -> None:
        self.receiver = receiver
        self.queue: deque[tuple[int, Notice]] = deque()
        self._journal = journal
        self._clock = clock
        self._wake = asyncio.Event()
        self._refresh_at = clock.monotonic()
        self._backoff = _FIRST_BACKOFF
        self._sent = self._failures = self._dropped = 0

    def put(self, position: int, notice: Notice) -> None:
        self.queue.append((position, notice))
        digest = self.receiver.digest
        self._journal.note(("outbox", position), outbox.save_message, position, digest, notice)
        self._wake.set()

    def expire(self, before: float) -> None:
        while self.queue and self.queue[0][1].created_at < before:
            self._drop(self.queue[0][1], "not delivered within retention")

    def forget(self, before: float) -> None:
        """Another replica has delivered the messages about configs from before then."""
        for _, notice in list(self.queue):
            if notice.config and notice.created_at < before:
                self._remove(notice)

    def health(self) -> ReceiverHealth:
        age = self._clock.now() - self.queue[0][1].created_at if self.queue else 0.0
        return ReceiverHealth(
            name=self.receiver.name,
            kind=self.receiver.kind,
            sent=self._sent,
            failures=self._failures,
            dropped=self._dropped,
            pending=len(self.queue),
            oldest_pending_seconds=max(age, 0.0),
        )

    async def run(
        self,
        transport: Transport,
        standing: Callable[[], Notice],
        may_deliver: Callable[[str], bool],
    ) -> NoReturn:
        """`standing` gives all that Alertmanager should hold, which it forgets unless reminded."""
        while True:
            self._wake.clear()
            head = self._next(may_deliver)
            # The message, and the success of the one before, reach the disk before it is sent.
            await self._journal.flush()
            if head is not self._next(may_deliver):
                continue
            if head:
                await self._attempt(head, transport)
            elif self.queue:
                await self._clock.sleep(_LEASE_POLL)
            elif self.receiver.direct:
                await self._wake.wait()
            elif (wait := self._refresh_at - self._clock.monotonic()) > 0:
                await self._rest(wait)
            else:
                self._refresh_at = self._clock.monotonic() + REFRESH_INTERVAL
                if (notice := standing()).firing or notice.ended:
                    await self._attempt(notice, transport)

    def _next(self, may_deliver: Callable[[str], bool]) -> Notice | None:
        # What concerns the monitor itself needs no leave: it may be why none can be had.
        allowed = not self.receiver.direct or may_deliver(self.receiver.digest)
        return next((notice for _, notice in self.queue if allowed or not notice.config), None)

    async def _attempt(self, notice: Notice, transport: Transport) -> None:
        try:
            await self.receiver.send(notice, transport, self._clock.now())
        except DeliveryError as error:
            self._failures += 1
            if error.final:
                self._drop(notice, str(error))
            else:
                await self._back_off(error)
                return
        else:
            self._sent += 1
            if self._remove(notice):
                log.info("notification_sent", receiver=self.receiver.name, config=notice.config)
        self._backoff = _FIRST_BACKOFF
        if self.receiver.spacing:
            await self._journal.flush()
            await self._clock.sleep(self.receiver.spacing)

    async def _back_off(self, error: DeliveryError) -> None:
        wait = max(self._backoff, error.retry_after)
        self._backoff = min(2 * self._backoff, _LONGEST_BACKOFF)
        # An Alertmanager that was away may have restarted, and so forgotten everything.
        self._refresh_at = self._clock.monotonic()
        log.warning(
            "notification_failed",
            receiver=self.receiver.name,
            cause=str(error),
            retry_in_seconds=wait,
            pending=len(self.queue),
        )
        await self._clock.sleep(wait)

    async def _rest(self, seconds: float) -> None:
        """Sleep, but no longer than until a message comes."""

        async def alarm() -> None:
            await self._clock.sleep(seconds)
            self._wake.set()

        timer = asyncio.create_task(alarm())
        try:
            await self._wake.wait()
        finally:
            timer.cancel()

    def _drop(self, notice: Notice, cause: str) -> None:
        self._dropped += self._remove(notice)
        name = self.receiver.name
        log.error("notification_dropped", receiver=name, config=notice.config, cause=cause)

    def _remove(self, notice: Notice) -> bool:
        """False for a refresh, which is never queued, and for one that expired in flight."""
        for index, (position, queued) in enumerate(self.queue):
            if queued is notice:
                del self.queue[index]
                self._journal.note(("outbox", position), outbox.delete_message, position)
                return True
        return False

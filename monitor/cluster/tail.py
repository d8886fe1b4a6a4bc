"""Keeps up with the end of the stream, and knows how recently this node was level with it."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, NoReturn

from nats.aio.msg import Msg

from monitor.clock import Clock
from monitor.cluster.link import reaching
from monitor.cluster.messages import Message
from monitor.cluster.provision import bucket
from monitor.cluster.stream import Stream
from monitor.store.database import StoreUnavailable

STALE_SECONDS = 5.0
"""Figures that may lack events older than this are not vouched for."""
_FAR_SECONDS = 30.0
_FAR_MESSAGES = 8
_SOUNDING_SECONDS = 0.5
_PUSH_PATIENCE = 0.05
_PUSHED_BYTES = 16 * 2**20


class _Sounding(NamedTuple):
    """All that was acknowledged before this moment lies at or before `end`."""

    end: int
    monotonic: float
    wall: float


class Tail:
    """NATS pushes each message as it is stored. One that does not arrive is fetched."""

    def __init__(self, stream: Stream, clock: Clock) -> None:
        self.done = 0
        """The last message that has been dealt with."""
        self.failures = 0
        self._stream = stream
        self._clock = clock
        self._end = 0
        self._pushed: dict[int, Message] = {}
        self._pushed_bytes = 0
        self._news = asyncio.Event()
        self._ahead: deque[_Sounding] = deque()
        self._level = _Sounding(0, time.monotonic(), 0.0)
        self._cause: str | None = None
        self._following = False

    @property
    def level_at(self) -> float:
        """Everything acknowledged before this time has been dealt with."""
        return self._level.wall

    @property
    def far_behind(self) -> bool:
        return self._stale_for > _FAR_SECONDS and self._end - self.done > _FAR_MESSAGES

    @property
    def _stale_for(self) -> float:
        return time.monotonic() - self._level.monotonic

    @property
    def trouble(self) -> str | None:
        if not self._following or self._stale_for < STALE_SECONDS:
            return None
        if self._cause:
            return f"this replica is cut off: {self._cause}"
        return "this replica is behind the log"

    async def listen(self) -> None:
        await self._stream.link.subscribe(f"{self._stream.link.name}.stored", self._on_push)

    @contextmanager
    def following(self, after: int) -> Iterator[None]:
        """The caller has just read up to here, which was the end."""
        self.done = self._end = after
        self._pushed, self._pushed_bytes = {}, 0
        self._ahead.clear()
        self._level = self._level._replace(monotonic=time.monotonic())
        self._following = True
        try:
            yield
        finally:
            self._following = False

    def reach(self, sequence: int) -> None:
        """Note that this message exists."""
        if sequence > self._end:
            self._end = sequence
            self._news.set()

    def advance(self, sequence: int) -> None:
        self.done = sequence
        while self._ahead and self._ahead[0].end <= sequence:
            self._level = self._ahead.popleft()

    async def next(self) -> list[Message]:
        """Waits for the messages after `done`. Raises StoreUnavailable."""
        while self._end <= self.done:
            self._news.clear()
            await self._news.wait()
        if not self._pushed:
            # The acknowledgement of a message may overtake its push.
            self._news.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(_PUSH_PATIENCE):
                    await self._news.wait()
        if message := self._take(self.done + 1):
            return [message]
        end = min((s - 1 for s in self._pushed if s > self.done + 1), default=self._end)
        page = await self._stream.page(self.done, end)
        for sequence in [s for s in self._pushed if s <= page[-1].sequence]:
            self._take(sequence)
        return page

    async def require_quorum(self) -> None:
        """A leader that has lost its quorum answers reads for a while, so this writes."""
        with reaching():
            await bucket(self._stream.link).put("sounding", b"")

    async def run(self) -> NoReturn:
        last_end = None
        while True:
            moment, wall = time.monotonic(), self._clock.now()
            try:
                end = (await self._stream.state()).last_seq
                if last_end is None or end <= last_end:
                    await self.require_quorum()
            except StoreUnavailable as error:
                self._cause, last_end = str(error), None
                self.failures += 1
            else:
                self._cause, last_end = None, end
                self._ahead.append(_Sounding(end, moment, wall))
                self.reach(end)
                self.advance(self.done)
            await asyncio.sleep(_SOUNDING_SECONDS)

    async def _on_push(self, push: Msg) -> None:
        sequence = int((push.headers or {}).get("Nats-Sequence", 0))
        wanted = sequence > self.done and sequence not in self._pushed
        if wanted and self._pushed_bytes < _PUSHED_BYTES:
            self._pushed[sequence] = Message.of(sequence, push.headers, push.data)
            self._pushed_bytes += len(push.data)
            self._news.set()
        self.reach(sequence)

    def _take(self, sequence: int) -> Message | None:
        if message := self._pushed.pop(sequence, None):
            self._pushed_bytes -= len(message.payload)
        return message

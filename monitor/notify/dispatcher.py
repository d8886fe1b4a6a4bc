"""Keeps one lane running for each receiver, through reloads and restarts."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import NoReturn

import structlog

from monitor.clock import Clock
from monitor.notify.incidents import Notice
from monitor.notify.journal import Journal
from monitor.notify.lane import Lane
from monitor.notify.receivers.base import Receiver
from monitor.notify.transport import Transport
from monitor.store import outbox

log = structlog.get_logger()

Waiting = Sequence[tuple[int, str, Notice]]
"""Messages in order: each one's position, its receiver's digest, and itself."""


class Dispatcher:
    def __init__(self, receivers: Sequence[Receiver], journal: Journal, clock: Clock) -> None:
        self.lanes = [Lane(receiver, journal, clock) for receiver in receivers]
        self._journal = journal
        self._clock = clock
        self._positions = count()
        self._lanes_changed = asyncio.Event()

    def restore(self, known: Mapping[str, str], waiting: Waiting, recaps: Sequence[Notice]) -> None:
        """Take up what the last run left: its receivers' names by digest, and its messages."""
        self._positions = count(waiting[-1][0] + 1 if waiting else 0)
        self._hand_over(known, waiting, recaps)

    def replace(self, receivers: Sequence[Receiver], recaps: Sequence[Notice]) -> None:
        """A receiver whose address is unchanged keeps its lane, and is not interrupted."""
        known = self._names()
        old = {lane.receiver.digest: lane for lane in self.lanes}
        self.lanes = []
        for receiver in receivers:
            lane = old.pop(receiver.digest, None) or Lane(receiver, self._journal, self._clock)
            lane.receiver = receiver
            self.lanes.append(lane)
        orphans = [
            (position, digest, notice)
            for digest, lane in old.items()
            for position, notice in lane.queue
        ]
        for lane in old.values():
            lane.queue.clear()
        self._hand_over(known, orphans, recaps)
        self._lanes_changed.set()

    def post(self, notice: Notice, *, direct: bool) -> None:
        """Queue a notice for the direct receivers, or for the Alertmanagers."""
        for lane in self.lanes:
            if lane.receiver.direct == direct:
                self._offer(lane, notice)

    async def run(
        self, standing: Callable[[], Notice], may_deliver: Callable[[str], bool]
    ) -> NoReturn:
        running: dict[Lane, asyncio.Task[None]] = {}
        async with Transport() as transport, asyncio.TaskGroup() as tasks:
            while True:
                self._lanes_changed.clear()
                for lane in running.keys() - set(self.lanes):
                    running.pop(lane).cancel()
                for lane in set(self.lanes) - running.keys():
                    running[lane] = tasks.create_task(lane.run(transport, standing, may_deliver))
                await self._lanes_changed.wait()

    def _hand_over(
        self, known: Mapping[str, str], waiting: Waiting, recaps: Sequence[Notice]
    ) -> None:
        """A message follows its address, or else goes to a new address in the same place.

        So reordering receivers misdirects nothing, and correcting a URL loses nothing.
        """
        by_digest = {lane.receiver.digest: lane for lane in self.lanes}
        new = {
            lane.receiver.name: lane for digest, lane in by_digest.items() if digest not in known
        }
        for position, digest, notice in waiting:
            name = known.get(digest, "")
            if heir := by_digest.get(digest) or new.get(name):
                heir.put(position, notice)
            else:
                self._journal.note(("outbox", position), outbox.delete_message, position)
                cause = "the receiver was removed from the settings"
                log.warning(
                    "notification_dropped", receiver=name, config=notice.config, cause=cause
                )
        for lane in new.values():
            covered = {notice.config for _, notice in lane.queue}
            for notice in recaps:
                if lane.receiver.direct and notice.config not in covered:
                    self._offer(lane, notice)
        if self._names() != known:
            self._journal.note("receivers", outbox.save_receivers, self._names())

    def _offer(self, lane: Lane, notice: Notice) -> None:
        if lane.receiver.wants(notice):
            lane.put(next(self._positions), notice)

    def _names(self) -> dict[str, str]:
        return {lane.receiver.digest: lane.receiver.name for lane in self.lanes}

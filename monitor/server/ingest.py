"""Validates and commits waiting requests as a group, and gives each its own receipt."""

import asyncio
from bisect import bisect_left
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
import structlog

from monitor.clock import Clock
from monitor.events.fields import Receipt
from monitor.events.objects import Layout, sent_among, validate_objects
from monitor.events.records import Record
from monitor.events.validate import Validated
from monitor.policy import Policy
from monitor.server.body import read_events
from monitor.server.refusal import Refused
from monitor.settings.serving import LimitSettings
from monitor.text import printable
from monitor.tickets.identity import Outcome
from monitor.tickets.intake import Applied

log = structlog.get_logger()

_GROUP_EVENTS = 2_000
"""A group this large has spread its fixed costs, and waiting for more would idle the disk."""
_COMMITS_AT_ONCE = 2
_FIELDS_NAMED = 50


@dataclass(slots=True)
class _Request:
    body: bytes
    gzipped: bool
    done: asyncio.Future[Receipt]
    size: int = 0
    ignored: tuple[str, ...] = ()


class Ingest:
    def __init__(
        self,
        policy: Policy,
        limits: LimitSettings,
        clock: Clock,
        commit: Callable[[Record], Awaitable[Applied]],
    ) -> None:
        """`commit` may raise Refused, which then answers every request of its group."""
        self._policy = policy
        self._limits = limits
        self._layout = Layout(policy)
        self._clock = clock
        self._commit = commit
        self._waiting: deque[_Request] = deque()
        self._arrived = asyncio.Event()
        self._one_by_one = 0

    def submit(self, body: bytes, *, gzipped: bool) -> asyncio.Future[Receipt]:
        """Resolves once the valid events are durable and counted, or raises Refused."""
        done: asyncio.Future[Receipt] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Request(body, gzipped, done))
        self._arrived.set()
        return done

    async def run(self) -> None:
        places = asyncio.Semaphore(_COMMITS_AT_ONCE)
        async with asyncio.TaskGroup() as tasks:
            while True:
                await places.acquire()
                if not self._waiting:
                    self._arrived.clear()
                    await self._arrived.wait()
                task = tasks.create_task(self._finish(*self._next_group()))
                task.add_done_callback(lambda _: places.release())
                await asyncio.sleep(0)

    def _next_group(self) -> tuple[list[_Request], Validated]:
        group: list[_Request] = []
        try:
            return group, self._validate_into(group)
        except Exception:
            # Input that we did not foresee must cost its own request, not the daemon.
            log.exception("validation_failed")
        if len(group) == 1:
            _refuse(group, Refused("unreadable", "the monitor failed on this body; see its log"))
        else:
            self._one_by_one = len(group)
            self._waiting.extendleft(reversed(group))
        return [], validate_objects([], self._policy, None)[0]

    def _validate_into(self, group: list[_Request]) -> Validated:
        most = 1 if self._one_by_one else len(self._waiting)
        self._one_by_one = max(self._one_by_one - 1, 0)
        parts: list[list[Any]] = []
        total = 0
        while len(group) < most and total < _GROUP_EVENTS:
            group.append(request := self._waiting.popleft())
            try:
                events = read_events(
                    request.body, gzipped=request.gzipped, limits=self._limits, layout=self._layout
                )
            except Refused as refused:
                _refuse([group.pop()], refused)
                break  # It may have been costly, so let the loop's other work have a turn.
            request.size = len(events)
            total += len(events)
            parts.append(events)
        events = list(chain.from_iterable(parts))
        validated, ignored = validate_objects(events, self._policy, self._clock.now())
        if ignored:
            for request, part in zip(group, parts, strict=True):
                own = sorted(sent_among(ignored, part))[:_FIELDS_NAMED]
                request.ignored = tuple(printable(name[:100]) for name in own)
        return validated

    async def _finish(self, group: list[_Request], validated: Validated) -> None:
        bounds = [0, *accumulate(request.size for request in group)]
        outcomes = np.full(bounds[-1], Outcome.REJECTED)
        rejected = validated.rejected
        if len(validated.batch):
            try:
                applied = await self._commit(validated.batch)
            except Refused as refused:
                _refuse(group, refused)
                return
            outcomes[validated.kept] = applied.outcomes
            if applied.rejected:
                capped = [cause.at(int(validated.kept[cause.index])) for cause in applied.rejected]
                rejected = sorted([*rejected, *capped], key=lambda cause: cause.index)

        owner = np.repeat(np.arange(len(group)), np.diff(bounds))
        counts = np.bincount(owner * len(Outcome) + outcomes, minlength=len(group) * len(Outcome))
        indexes = [cause.index for cause in rejected]
        for request, (first, last), (accepted, duplicates, corrected, failed) in zip(
            group, pairwise(bounds), counts.reshape(-1, len(Outcome)).tolist(), strict=True
        ):
            own = (
                rejected[bisect_left(indexes, first) : bisect_left(indexes, last)] if failed else []
            )
            causes = [cause.at(cause.index - first) for cause in own]
            if not request.done.done():
                receipt = Receipt(accepted, duplicates, corrected, causes, list(request.ignored))
                request.done.set_result(receipt)


def _refuse(group: list[_Request], refused: Refused) -> None:
    for request in group:
        if not request.done.done():
            # A fresh one, since the original's traceback holds on to the body.
            request.done.set_exception(Refused(refused.reason, str(refused)))

"""Time for the loops around the core, injected so that tests need not wait."""

import asyncio
import time
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since the epoch. May jump either way."""

    def monotonic(self) -> float:
        """Seconds since an arbitrary start. Never jumps."""

    async def sleep(self, seconds: float) -> None: ...


class SystemClock:
    now = staticmethod(time.time)
    monotonic = staticmethod(time.monotonic)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

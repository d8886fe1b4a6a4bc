"""Seeded tickets of three configs that share a mean quality of 4.2.

A ticket follows from the seed and its time, so a feed that starts again repeats its history
and does not double it.
"""

import math
from dataclasses import dataclass
from random import Random
from typing import Any

from monitor.durations import DAY, MINUTE

Event = dict[str, Any]

STEADY = "steady"
SWINGING = "swinging"
"""Its bad days are those on which most tickets were routed at a high temperature."""
DEGRADING = "degrading"
"""Steady until `Traffic.fault_at`, and then bad, above all for billing tickets."""
CONFIGS = (STEADY, SWINGING, DEGRADING)

DAYS = 30
TICKETS_A_DAY = 600
LIVE_TICKETS_A_SECOND = 2
SECONDS_TO_FAULT = 20

# Each stratum's share of tickets, how much easier it is than the average, and its right queue.
_STRATA = {
    "billing": (0.35, 0.06, "finance"),
    "technical": (0.30, -0.04, "tier-2"),
    "account": (0.20, 0.04, "tier-1"),
    "security": (0.15, -0.11, "secops"),
}
_NAMES = list(_STRATA)
_SHARES = [share for share, _, _ in _STRATA.values()]
# A third of any thirty days, or minutes of live traffic, run hot.
_HOT_SPELLS = [spell == "H" for spell in "..H..HH...H..H."]
_FAILURE_RATIO = 0.01
_LIVE_LEAD = 30 * MINUTE


@dataclass(frozen=True)
class Traffic:
    started_at: int
    """Epoch seconds. History ends here, and live traffic begins."""
    seed: int = 0

    @property
    def fault_at(self) -> int:
        return self.started_at + SECONDS_TO_FAULT

    def history(self) -> list[Event]:
        """Thirty days, oldest first. The last half hour is at the live rate, to fill `30m`."""
        today = self.started_at // DAY
        events = [
            event
            for day in range(today - DAYS + 1, today + 1)
            for config in CONFIGS
            for event in self._tickets(config, day * DAY, DAY, TICKETS_A_DAY, spell=day)
            if event["timestamp"] < self.started_at
        ]
        events += self.live(self.started_at - _LIVE_LEAD, self.started_at)
        return sorted(events, key=lambda event: event["timestamp"])

    def live(self, since: int, until: int) -> list[Event]:
        """The tickets handled from one whole second up to another."""
        return [
            event
            for second in range(since, until)
            for config in CONFIGS
            for event in self._tickets(
                config, second, 1, LIVE_TICKETS_A_SECOND, spell=second // MINUTE
            )
        ]

    def _tickets(self, config: str, start: int, length: int, count: int, spell: int) -> list[Event]:
        random = Random(f"{self.seed} {config} {start} {length}")
        wobble = random.gauss(0, 0.05)
        hot_share = 0.9 if _HOT_SPELLS[spell % len(_HOT_SPELLS)] else 0.1
        # Seeded without the config: all three handle the same tickets, so `compare` can pair them.
        strata = Random(f"{self.seed} {start} {length}").choices(_NAMES, _SHARES, k=count)
        events = []
        for index, stratum in enumerate(strata):
            handled_at = start + length * index / count
            hot = config == SWINGING and random.random() < hot_share
            quality, accuracy = self._skill(config, stratum, handled_at, hot)
            event = {
                "ticket_id": f"T-{start}-{length}-{index}",
                "config": config,
                "stratum": stratum,
                "timestamp": handled_at,
                "temperature": 1.0 if hot else 0.2,
            }
            events.append(event | _outcome(random, stratum, quality + wobble, accuracy))
        return events

    def _skill(self, config: str, stratum: str, time: float, hot: bool) -> tuple[float, float]:
        """The true mean quality and routing accuracy."""
        if config == SWINGING:
            return (3.25, 0.69) if hot else (4.75, 0.98)
        if config == DEGRADING and time >= self.fault_at:
            return (1.8, 0.35) if stratum == "billing" else (3.2, 0.75)
        return 4.2, 0.88


def _outcome(random: Random, stratum: str, quality: float, accuracy: float) -> Event:
    _, ease, queue = _STRATA[stratum]
    if random.random() < _FAILURE_RATIO:
        return {"status": "timeout"}
    slip = (5 - quality - ease) / 4
    wrong_queue = "tier-2" if queue == "tier-1" else "tier-1"
    return {
        "status": "ok",
        "quality": 5 - sum(random.random() < slip for _ in range(4)),
        "routed_to": queue if random.random() < accuracy else wrong_queue,
        "expected_queue": queue,
        "latency_ms": round(random.lognormvariate(math.log(800), 0.35)),
        "cost": round(random.lognormvariate(math.log(0.004), 0.25), 5),
        # Neither has any effect, so `explain` has something to rule out.
        "truncated": random.random() < 0.03,
        "tags": {"channel": random.choice(("email", "chat", "phone"))},
    }

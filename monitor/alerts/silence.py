"""Watches each config's feeds: raises `StabilityNoData` for silence, and reports lag."""

import math
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from monitor.alerts.book import DATA_AGAIN, NO_DATA, Book, moment
from monitor.alerts.feeds import Feeds, MeasureFeeds
from monitor.alerts.gaps import SHORTEST_SILENCE, allowed_gap
from monitor.alerts.text import clock_time
from monitor.durations import HOUR, MINUTE, format_duration
from monitor.policy import ALL, FAILURE, Measure, Policy
from monitor.snapshot import Alert, Feed, Figures
from monitor.text import printable

FILE_WINDOW = "file"
"""A policy with this window judges a file, which has an end and no silence."""

FeedKey = tuple[str, str]
"""Config and measure."""


class SilenceWatch:
    def __init__(self, policy: Policy, book: Book) -> None:
        self._policy = policy
        self._book = book
        self._feeds: dict[FeedKey, Feed] = {}
        self._allowed: dict[FeedKey, float] = {}
        self._listening_since: float | None = None
        self._due = -math.inf
        """No feed can fall silent before this."""
        self.listed: list[Feed] = []

    def step(
        self,
        feeds: Feeds,
        watched_since: Mapping[str, float],
        changed: set[FeedKey],
        figures: Callable[[str, str], Sequence[Figures]],
        now: float,
        listening_since: float | None,
    ) -> None:
        """`watched_since`: the configs to watch, and from when their quiet counts as silence.

        `changed`: feeds with news. `figures` gives a config's `_all` in every window.
        """
        if not changed and now < self._due and listening_since == self._listening_since:
            return
        self._listening_since, self._due = listening_since, math.inf
        known = {
            (config, measure): (history, row)
            for config, measure, history, row in feeds
            if measure in self._policy.measures and config in watched_since
        }
        # Every ticket feeds `failure`, so it only speaks for a config that sends only statuses.
        others = {config for config, measure in known if measure != FAILURE}
        held, self._feeds = self._feeds, {}
        for key in sorted(known):
            config, measure = key
            history, row = known[key]
            if measure == FAILURE and (config in others or not figures(config, measure)):
                continue
            feed = held.get(key)
            if feed is None or key in changed:
                shown = self._describe(config, measure, history, row, figures(config, measure))
                if feed is None or shown.last_arrival != feed.last_arrival:
                    self._allowed.pop(key, None)
                feed = feed if shown == feed else shown
            silent = self._judge(key, history, row, watched_since[config], now)
            self._feeds[key] = feed if feed.silent == silent else replace(feed, silent=silent)
        for key in held.keys() - self._feeds.keys():
            self._allowed.pop(key, None)
        for config in others:
            if alert := self._alert(config, FAILURE):
                self._book.end(alert, DATA_AGAIN, now)
        self.listed = list(self._feeds.values())

    def _alert(self, config: str, measure: str) -> Alert | None:
        return self._book.of((config, ALL, measure)).get((NO_DATA, ""))

    def _judge(
        self, key: FeedKey, history: MeasureFeeds, row: int, watched_since: float, now: float
    ) -> bool:
        last = float(history.arrivals.newest[row])
        if alert := self._alert(*key):
            if last <= float(alert.state.get("last_arrival", alert.started_at.timestamp())):
                return True
            self._book.end(alert, DATA_AGAIN, now)
        if self._listening_since is None or FILE_WINDOW in self._policy.windows:
            return False
        quiet_since = max(last, watched_since, self._listening_since)
        if key not in self._allowed and now - quiet_since > SHORTEST_SILENCE:
            self._allowed[key] = allowed_gap(history.arrivals, history.tickets, row)
        deadline = quiet_since + self._allowed.get(key, SHORTEST_SILENCE)
        if now <= deadline:
            self._due = min(self._due, deadline)
            return False
        self._book.put(_silence(*key, last, self._allowed[key], now))
        return True

    def _describe(
        self, config: str, name: str, history: MeasureFeeds, row: int, figures: Sequence[Figures]
    ) -> Feed:
        lag, measure = history.lag(row), self._policy.measures[name]
        empty = [
            f.window
            for f in figures
            if not f.tickets
            and lag.median > measure.settle + self._policy.windows[f.window].length
            # Otherwise the lag may be that of a back-fill, which no setting should follow.
            and (f.handled or _span(history, row) > lag.median)
        ]
        return Feed(
            config=config,
            measure=name,
            last_arrival=moment(history.arrivals.newest[row]),
            silent=self._alert(config, name) is not None,
            lag_seconds=lag.median,
            advice=_advice(measure, lag.median, lag.p90, empty) if empty else "",
        )


def _span(history: MeasureFeeds, row: int) -> float:
    first, last = history.arrivals.marks(row)
    return float(last[-1] - first[0])


def _advice(measure: Measure, usual: float, longest: float, windows: Sequence[str]) -> str:
    step = HOUR if longest > HOUR else MINUTE
    settle = format_duration(math.ceil(longest / step) * step)
    return (
        f"{measure.name} arrives about {format_duration(usual)} after its ticket, which leaves"
        f" {' and '.join(windows)} empty, and an empty window cannot page: set"
        f' measures.{measure.name}.settle = "{settle}" and restart the monitor'
    )


def _silence(config: str, measure: str, last: float, allowed: float, now: float) -> Alert:
    return Alert(
        alertname=NO_DATA,
        config=config,
        stratum=ALL,
        measure=measure,
        window="",
        gate="",
        severity="warning",
        started_at=moment(now),
        summary=f"{printable(config)}: no {measure} has arrived since {clock_time(last)}",
        description=(
            f"This feed's history allows a gap of {format_duration(allowed)}.\n"
            f"Nothing is known of its {measure} since then, good or bad.\n"
            "Check what sends it, or retire the config if it is out of use."
        ),
        state={"last_arrival": last},
    )

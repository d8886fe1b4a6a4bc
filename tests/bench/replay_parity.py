"""Holds `backtest` against an engine that skips no tick, on more streams than the tests can afford.

`python -m tests.bench.replay_parity [FIRST_SEED LAST_SEED]`. Exits 1 if any alert differs.
"""

import sys
from dataclasses import replace

from monitor.analysis.backtest import backtest
from monitor.durations import HOUR, MINUTE
from tests.analysis.streams import (
    SHORT_WINDOWS,
    VARIED_SETTINGS,
    alerts_on_clock,
    episodes,
    ticks_of,
    troubled,
)


def main(first=0, last=19):
    differing = 0
    for seed in range(first, last + 1):
        policy = VARIED_SETTINGS[seed % len(VARIED_SETTINGS)].policy()
        policy = replace(policy, windows=SHORT_WINDOWS, verdict_window="1h", retention=1.5 * HOUR)
        batch = troubled(policy, seed, 6 * HOUR, (15, 40, 70)[seed % 3] * MINUTE, configs="a")
        ticks = ticks_of(batch, MINUTE)
        result, expected = backtest(batch, policy), alerts_on_clock(batch, policy, ticks)
        unshared = set(episodes(result.alerts)) ^ set(expected)
        differing += len(unshared)
        print(
            f"seed {seed}: {len(expected)} alerts, {len(unshared)} differ; "
            f"{result.evaluations} of {len(ticks)} ticks evaluated",
            *sorted(unshared, key=lambda episode: episode[0])[:4],
            sep="\n  ",
            flush=True,
        )
    sys.exit(bool(differing))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

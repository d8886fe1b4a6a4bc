"""What `monitor.Client` costs its caller, and whether it keeps up with a fast producer."""

import argparse
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from monitor import Client
from tests.support.daemon import Daemon

BURST = 2_000


def produce(client, first):
    for ticket in range(first, first + BURST):
        client.routed(
            ticket,
            "prompt-a",
            stratum="billing",
            quality=4,
            routed_to="finance",
            expected_queue="finance",
            latency_ms=840,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=200_000, help="events a second to offer")
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()
    total = options.rate * options.seconds // BURST * BURST

    with TemporaryDirectory() as directory, Daemon(Path(directory)) as daemon:
        client = Client(daemon.url)
        wall, cpu, deepest = [], [], 0
        started, process_started = time.perf_counter(), time.process_time()
        for first in range(0, total, BURST):
            time.sleep(max(0, started + first / options.rate - time.perf_counter()))
            wall_before, cpu_before = time.perf_counter(), time.thread_time()
            produce(client, first)
            wall.append((time.perf_counter() - wall_before) / BURST)
            cpu.append((time.thread_time() - cpu_before) / BURST)
            deepest = max(deepest, client.counts.queued)
        assert client.flush(120)
        elapsed, process = time.perf_counter() - started, time.process_time() - process_started
        counts = client.counts
        assert daemon.figures("prompt-a")["tickets"] == counts.delivered

    print(f"caller's time, us an event: {1e6 * median(wall):.2f} (target: under 5)")
    print(f"caller's CPU, us an event:  {1e6 * median(cpu):.2f}")
    print(f"with the sender's CPU:      {1e6 * process / total:.2f}")
    print(f"delivered a second:         {counts.delivered / elapsed:,.0f} of {options.rate:,}")
    print(f"dropped: {counts.dropped:,} of {total:,}; deepest queue: {deepest:,}")


if __name__ == "__main__":
    main()

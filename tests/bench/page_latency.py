"""Time from pushing the events that prove a breach to a webhook receiving the page.

    python -m tests.bench.page_latency [--pages 30]

The daemon is a real process. It also has a receiver that never answers and one that always fails,
both listed first. Exits 1 if any page takes longer than the target.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.daemon import Daemon, eventually
from tests.support.receiver import HANG, Receiver

TARGET_SECONDS = 2.0


def time_one_page(daemon, receiver, config):
    events = [
        {"config": config, "ticket_id": number, "quality": 1 + number % 2} for number in range(200)
    ]
    pushed_at = time.monotonic()
    daemon.post(events).raise_for_status()
    pages = eventually(
        lambda: [r for r in receiver.requests if r.json["groupLabels"].get("config") == config]
    )
    return pages[0].arrived_at - pushed_at


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=30)
    pages = parser.parse_args().pages
    chance = random.Random(1)
    seconds = []
    with (
        tempfile.TemporaryDirectory() as directory,
        Receiver(default=HANG) as hanging,
        Receiver(default=500) as failing,
        Receiver() as receiver,
    ):
        settings = f"[notify]\nwebhooks = {[hanging.url, failing.url, receiver.url]}"
        with Daemon(Path(directory), settings) as daemon:
            for number in range(pages):
                # Without this, every push would fall at the same point of the evaluation cycle.
                time.sleep(chance.uniform(0, 0.5))
                seconds.append(time_one_page(daemon, receiver, f"config-{number}"))
    print(
        f"push to receiver over {pages} pages: median {statistics.median(seconds):.2f} s,"
        f" worst {max(seconds):.2f} s (target: under {TARGET_SECONDS:g} s)"
    )
    sys.exit(max(seconds) >= TARGET_SECONDS)


if __name__ == "__main__":
    main()

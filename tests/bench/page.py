"""How long the status page and `monitor status` take with many configs."""

import argparse
import time
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from monitor.durations import DAY
from tests.support.browser import chromium
from tests.support.daemon import Daemon, run_monitor

# Notes, on the page's own clock, the first frame after each part appears.
WATCH = """
window.marks = {};
const parts = {verdicts: "#verdicts table", charts: "#periods table"};
new MutationObserver(() => {
  for (const [name, selector] of Object.entries(parts))
    if (document.querySelector(selector))
      requestAnimationFrame(() => setTimeout(() => (marks[name] ??= performance.now())));
}).observe(document, {childList: true, subtree: true});
"""


def load(daemon, configs):
    random, now = Random(0), time.time()
    for number in range(configs):
        swing = 0.25 * (number % 10 == 0)
        events = [
            {
                "ticket_id": f"{day}-{ticket}",
                "config": f"prompt-{number}",
                "stratum": f"stratum-{ticket % 4}",
                "timestamp": now - day * DAY,
                "quality": 5 - sum(random.random() < 0.15 + swing * (day % 2) for _ in range(4)),
                "routing_correct": random.random() < 0.9,
                "latency_ms": random.randrange(500, 1500),
            }
            for day in range(30)
            for ticket in range(24)
        ]
        daemon.post(events).raise_for_status()
    assert len(daemon.stats(stratum="_all")["verdicts"]) == configs


def visit(page, url):
    page.goto(url)
    page.wait_for_function("() => window.marks.charts")
    return page.evaluate("() => window.marks")


def seconds(*arguments):
    started = time.perf_counter()
    assert run_monitor(*arguments).returncode in (0, 1, 3)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--configs", type=int, default=200)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    runs = range(options.runs)

    with TemporaryDirectory() as directory, Daemon(Path(directory)) as daemon:
        load(daemon, options.configs)
        visits = {"first visit": [], "next visit": []}
        with chromium() as browser:
            for _ in runs:
                page = browser.new_page()
                page.add_init_script(WATCH)
                for marks in visits.values():
                    marks.append(visit(page, daemon.url))
                assert page.locator("#verdicts tbody tr").count() == options.configs
                page.close()
        print(f"{options.configs} configs, medians of {options.runs}")
        for kind, marks in visits.items():
            parts = (f"{p} {median(m[p] for m in marks) / 1000:.2f} s" for p in marks[0])
            print(f"page, {kind}: {', '.join(parts)} (target: under 1 s)")
        for command in (["status"], ["status", "prompt-1"]):
            taken = median(seconds(*command, "--url", daemon.url) for _ in runs)
            print(f"monitor {' '.join(command)}: {taken:.2f} s (target: under 0.5 s)")


if __name__ == "__main__":
    main()

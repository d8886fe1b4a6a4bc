"""The long forms of the fault tests: `make chaos`, or name some of ORDEALS as arguments."""

import gzip
import json
import random
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPResponse
from itertools import cycle, takewhile
from multiprocessing import get_context
from socket import create_connection

import httpx

from monitor.settings.serving import LimitSettings
from tests.bench import load, targets, workloads
from tests.support import chaos
from tests.support.clocked import ClockedDaemon
from tests.support.core import DAY, event
from tests.support.daemon import Daemon, eventually
from tests.support.receiver import Receiver

MB = 2**20


def kills(directory):
    acknowledged = chaos.survive_kills(directory, 200)
    return f"200 kills; all {acknowledged:,} acknowledged events counted once, equal to the oracle"


def full_disk(directory):
    mount = ["mount", "-t", "tmpfs", "-o", "size=24m", "none", directory]
    if subprocess.run(mount, capture_output=True).returncode:
        return "skipped: mounting a small disk needs root"
    try:
        with (
            Receiver() as receiver,
            Daemon(directory, f'notify.webhooks = ["{receiver.url}"]') as daemon,
        ):
            ballast = directory / "ballast"
            kept = chaos.fill_and_free(
                daemon, receiver, lambda: ballast.write_bytes(bytes(23 * MB)), ballast.unlink
            )
    finally:
        subprocess.run(["umount", directory], check=True)
    return f"503 and a page after {kept:,} events, none lost; recovered by itself"


def damage(directory):
    original, events = chaos.stored(directory / "original", 25_000)
    results = Counter()
    for seed in range(36):
        rng, copy = random.Random(seed), directory / str(seed)
        shutil.copytree(original, copy / "monitor-data")
        pattern = ("monitor.db", "checkpoint/*.state", "monitor.db", "checkpoint/*.rows")[seed % 4]
        path = next((copy / "monitor-data").glob(pattern))
        if seed % 3:
            chaos.flip_bytes(path, rng, rng.choice([1, 20, 500]))
        else:
            chaos.cut_short(path, rng)
        if seed % 4 == 2:
            shutil.rmtree(copy / "monitor-data/checkpoint")
        results[path.suffix, chaos.open_damaged(copy, events)] += 1
    return ", ".join(f"{kind} {result}: {n}" for (kind, result), n in sorted(results.items()))


def clock_jumps(directory):
    rng = random.Random(0)
    with ClockedDaemon(directory, checkpoint_events=1) as daemon:
        events = chaos.tickets(rng, "a", 0, 2000, time.time())
        daemon.post(events)
        for _ in range(20):
            jump = rng.choice([-DAY, -300, 6 * 3600, 40 * DAY, 3650 * DAY])
            daemon.jump(jump)
            daemon.advance(120)
            if rng.random() < 0.3:
                daemon.kill()
                daemon.start()
            daemon.jump(-jump)
            chaos.assert_holds(daemon, events)
    return "20 jumps from a day back to ten years ahead; every figure returned"


def _flood(port, seconds):
    requests = workloads.fresh(500_000, 0, size=2000).requests
    end = time.monotonic() + seconds
    return load.send(
        port, takewhile(lambda _: time.monotonic() < end, cycle(requests)), 1000
    ).statuses


def overload(directory):
    """A thousand connections, each sending 2,000 events again as soon as it is answered."""
    with Daemon(directory) as daemon, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        flood, slowest = pool.submit(_flood, daemon.port, 30), Counter()
        while not flood.done():
            for path in ("/-/healthy", "/metrics", "/v1/alerts"):
                took = daemon.get(path).raise_for_status().elapsed.total_seconds()
                slowest[path] = max(slowest[path], took)
            time.sleep(0.2)
        statuses, peak = flood.result(), targets.memory(daemon, "VmHWM")
        assert statuses.keys() == {200, 503}
        assert daemon.post([event(1, quality=4)]).is_success
    times = ", ".join(f"{path} {took:.2f} s" for path, took in slowest.items())
    offered = statuses.total() / statuses[200]
    return f"offered {offered:.1f}x what it took; peak {peak / MB:.0f} MB; slowest {times}"


def limits(directory):
    """Each default limit at ten times its value, with the daemon's data capped at 1.5 GB."""
    limit = LimitSettings()

    def packed(body):
        return {"content": gzip.compress(body, 1), "headers": {"content-encoding": "gzip"}}

    def many(count, make):
        return {"content": json.dumps([make(n) for n in range(count)])}

    depth = 10 * limit.nesting
    cases = {
        "body_unpacked": (packed(bytes(10 * limit.body_unpacked)), 413),
        "events_per_request": (packed(b'{"a":1}\n' * 10 * limit.events_per_request), 413),
        "nesting": ({"content": "[" * depth + "]" * depth}, 413),
        "name_length": ({"json": event("x" * 10 * limit.name_length, quality=4)}, 422),
        "tags": ({"json": event(1, quality=4, tags=list(range(10 * limit.tags)))}, 422),
        "events_per_ticket": (
            many(10 * limit.events_per_ticket, lambda n: event(1, run_id=n, cost=1)),
            422,
        ),
        "strata": (many(10 * limit.strata, lambda n: event(n, stratum=n, quality=4)), 200),
        "configs": (many(10 * limit.configs, lambda n: event(1, config=n, quality=4)), 422),
        "series": (
            many(10 * limit.series, lambda n: event(n, config=n % 400, stratum=n, cost=1)),
            200,
        ),
    }
    took = {}
    with Daemon(directory) as daemon:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, (1500 * MB, 1500 * MB))

        def attempt(name, request, status):
            started = time.perf_counter()
            reply = daemon.http.post("/v1/events", **request)
            took[name] = time.perf_counter() - started
            assert reply.status_code == status, (name, reply.text[:200])
            assert status == 200 or f"limits.{name}" in reply.text

        address = ("127.0.0.1", daemon.port)
        _, descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))
        with ExitStack() as held, ThreadPoolExecutor() as pool:
            unfinished = load.request(bytes(limit.body))[:-1]
            senders = [
                held.enter_context(create_connection(address))
                for _ in range(10 * limit.in_flight // limit.body)
            ]
            for sender in senders:
                pool.submit(sender.sendall, unfinished).result()
            attempt("in_flight", {"content": bytes(MB)}, 503)
        with ExitStack() as held:
            for _ in range(min(10 * limit.connections, descriptors - 100)):
                held.enter_context(create_connection(address))
            daemon.http = httpx.Client(base_url=daemon.url, trust_env=False)
            attempt("connections", {"json": []}, 503)
        eventually(lambda: daemon.post([]).is_success)
        # httpx would finish its upload before it looked for the reply.
        with create_connection(address) as sender:
            start = memoryview(load.request(bytes(10 * limit.body)))[:MB]
            started = time.perf_counter()
            sender.sendall(start)
            reply = HTTPResponse(sender)
            reply.begin()
            assert (reply.status, b"limits.body" in reply.read()) == (413, True)
            took["body"] = time.perf_counter() - started
        for name, (request, status) in cases.items():
            attempt(name, request, status)
            daemon.stats(config="none")
        peak = targets.memory(daemon, "VmHWM")
    return ", ".join(f"{name} {s:.2f} s" for name, s in took.items()) + f"; peak {peak / MB:.0f} MB"


def seventy_days(directory):
    lines = []
    with ClockedDaemon(directory, checkpoint_events=50_000) as daemon:
        for day in chaos.live_through(daemon, 70, 20_000):
            if day % 10 == 0:
                time.sleep(3)
                files = [path for path in daemon.data_dir.rglob("*") if path.is_file()]
                disk, series = (
                    sum(p.stat().st_size for p in files),
                    daemon.metric("stability_series"),
                )
                memory = targets.memory(daemon, "RssAnon")
                lines.append(
                    f"day {day}: {memory // MB} MB, {disk // MB} MB on disk, {series:.0f} strata"
                )
    return "; ".join(lines)


ORDEALS = [full_disk, damage, clock_jumps, overload, limits, seventy_days, kills]

if __name__ == "__main__":
    for ordeal in ORDEALS:
        if ordeal.__name__ in (sys.argv[1:] or [ordeal.__name__]):
            with targets.scratch() as directory:
                print(f"{ordeal.__name__}: {ordeal(directory)}", flush=True)

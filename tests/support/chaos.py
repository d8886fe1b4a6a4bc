"""Ordeals for the real process. The tests run them briefly, and `make chaos` at length."""

import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from tests.support.clocked import ClockedDaemon
from tests.support.core import DAY, HOUR
from tests.support.daemon import Daemon, eventually
from tests.support.oracle import Oracle, assert_matches

RETENTION = 35 * DAY


def tickets(rng, config, first, count, now):
    return [
        {
            "config": config,
            "ticket_id": number,
            "stratum": rng.choice("xyz"),
            "timestamp": round(now - rng.uniform(0, 20 * DAY)),
            "quality": rng.randint(1, 5),
            "latency_ms": rng.uniform(100, 2000),
        }
        for number in range(first, first + count)
    ]


def assert_holds(daemon, events):
    oracle = Oracle()
    for event in events:
        oracle.add(event)
    assert_matches(daemon.stats(window="30d")["series"], oracle.figures("30d", daemon.now()))


def produce(url, config, stop):
    """Sends tickets, corrections and late grades, each until it is acknowledged and never again.

    Returns them all, in order.
    """
    rng, sent, count = random.Random(config), [], 0
    with httpx.Client(base_url=url, trust_env=False, timeout=30) as http:
        while not stop.is_set():
            size = rng.choice([1, 1, 10, 200])
            batch = tickets(rng, config, count, size, time.time())
            if sent and rng.random() < 0.5:
                earlier = rng.choice(sent)
                batch.append(earlier | {"quality": rng.randint(1, 5)})
                batch.append(
                    {"config": config, "ticket_id": earlier["ticket_id"], "cost": rng.random()}
                )
            # These expire within seconds, which gives expiry work to be killed in.
            doomed = {"config": config, "ticket_id": f"old-{count}", "quality": 1}
            with suppress(httpx.TransportError):
                http.post("/v1/events", json=doomed | {"timestamp": time.time() - RETENTION + 2})
            eventually(
                lambda batch=batch: http.post("/v1/events", json=batch).status_code == 200, 300
            )
            sent += batch
            count += size
            time.sleep(0.01)
    return sent


def survive_kills(directory, kills, seed=0):
    """Returns how many events were acknowledged."""
    rng, stop = random.Random(seed), threading.Event()
    with ClockedDaemon(directory, checkpoint_events=500) as daemon, ThreadPoolExecutor() as pool:
        producers = [pool.submit(produce, daemon.url, config, stop) for config in "abc"]
        try:
            for _ in range(kills):
                time.sleep(rng.uniform(0.05, 0.8))
                daemon.kill()
                # One in five is killed again before it is ready.
                daemon.start(wait=rng.random() < 0.8)
        finally:
            stop.set()
        sent = [event for producer in producers for event in producer.result()]
        assert_holds(daemon, sent)
        daemon.kill()
        shutil.rmtree(daemon.data_dir / "checkpoint", ignore_errors=True)
        assert_holds(daemon.start(), sent)
        assert not daemon.logged("checkpoint_unusable") + daemon.logged("crashed")
    return len(sent)


def fill_and_free(daemon, receiver, fill, free):
    """`fill` leaves the daemon's disk little room, and `free` gives it back."""
    rng, sent = random.Random(0), []
    fill()
    for first in range(0, 10**6, 1000):
        batch = tickets(rng, "a", first, 1000, time.time())
        reply = daemon.post(batch)
        if not reply.is_success:
            break
        sent += batch
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
    assert "cannot store" in reply.json()["error"]
    assert (daemon.get("/-/ready").status_code, daemon.get("/-/healthy").status_code) == (503, 200)
    assert daemon.metric("stability_store_writable") == 0
    assert daemon.get("/v1/verdict", config="a").json()["verdict"] != "go"
    assert_holds(daemon, sent)

    def told():
        alerts = [alert for message in receiver.accepted for alert in message["alerts"]]
        return [a["status"] for a in alerts if a["labels"]["alertname"] == "StabilityStoreFailing"]

    eventually(lambda: told() == ["firing"])
    free()
    eventually(lambda: daemon.get("/-/ready").is_success)
    assert daemon.post(batch).json()["accepted"] == len(batch)
    eventually(lambda: told() == ["firing", "resolved"])
    daemon.kill()
    assert_holds(daemon.start(), sent + batch)
    return len(sent)


def stored(directory, count=3000):
    """A stopped daemon with a checkpoint, and the events that it holds."""
    rng, daemon = random.Random(0), Daemon(directory)
    events = tickets(rng, "a", 0, count, time.time())
    with daemon:
        for batch in (events[:500], events[500:1000], events[1000:]):
            daemon.post(batch).raise_for_status()
        assert daemon.stop() == 0
    return daemon.data_dir, events


def cut_short(path, rng):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip_bytes(path, rng, count=20):
    content = bytearray(path.read_bytes())
    for index in rng.sample(range(len(content)), count):
        content[index] ^= 1 << rng.randrange(8)
    path.write_bytes(content)


def open_damaged(directory, events):
    """Returns "refused", with the database untouched, or "right", with every figure right."""
    daemon = Daemon(directory)
    database = daemon.data_dir / "monitor.db"
    before = database.read_bytes()
    try:
        daemon.start()
    except RuntimeError:
        assert daemon.process.returncode == 2, daemon.log_file.read_text()
        assert "monitor.db" in daemon.log_file.read_text().splitlines()[-1]
        assert database.read_bytes() == before
        return "refused"
    else:
        assert_holds(daemon, events)
        return "right"
    finally:
        daemon.__exit__()


def live_through(daemon, days, per_day):
    """A new config starts each day and lasts five. Yields each day's number once it is over."""
    rng = random.Random(0)
    for day in range(days):
        for config in range(max(0, day - 4), day + 1):
            events = tickets(rng, f"c{config}", day * per_day, per_day // 5, 0)
            now = daemon.now()
            dated = [event | {"timestamp": now - rng.uniform(0, HOUR)} for event in events]
            daemon.post(dated).raise_for_status()
        daemon.advance(DAY)
        yield day + 1

"""Seeded events in each shape that the benchmarks send, with the figures they must give."""

import gzip
import time
from dataclasses import dataclass, field

import msgspec
import numpy as np

from tests.bench.load import request

SKEWED = [0.03, 0.05, 0.12, 0.29, 0.51]
QUEUES = ["tier-1", "tier-2", "billing", "secops", "returns", "sales"]
OTHER_NAMES = {"ticket_id": "task_id", "config": "model_version", "stratum": "task_type"}
OTHER_NAMES["quality"] = "score"


@dataclass
class Workload:
    requests: list
    events: int
    tickets: int
    """How many scored tickets it adds."""
    total: float
    """How much it adds to the sum of their scores."""
    connections: int = 4
    prelude: list = field(default_factory=list)
    """Sent before the clock starts."""


def tickets(count, seed, configs=10, strata=10, span=60, end=None):
    """Unique tickets with quality, routing and latency, handled over the last `span` seconds."""
    rng = np.random.default_rng(seed)
    ages = rng.uniform(0, span, count) if span > 60 else np.linspace(span, 0, count)
    millis = (((end or time.time()) - ages) * 1000).astype("datetime64[ms]")
    expected = rng.integers(len(QUEUES), size=count)
    routed = np.where(rng.random(count) < 0.87, expected, (expected + 1) % len(QUEUES))
    columns = zip(
        rng.integers(configs, size=count).tolist(),
        rng.integers(strata, size=count).tolist(),
        np.datetime_as_string(millis, timezone="UTC").tolist(),
        (rng.choice(5, size=count, p=SKEWED) + 1).tolist(),
        routed.tolist(),
        expected.tolist(),
        rng.lognormal(6.7, 0.5, count).round(1).tolist(),
        strict=True,
    )
    return [
        {
            "ticket_id": f"T-{seed}-{number:07d}",
            "config": f"prompt-{config}",
            "stratum": f"stratum-{stratum}",
            "timestamp": stamp,
            "quality": quality,
            "routed_to": QUEUES[route],
            "expected_queue": QUEUES[right],
            "latency_ms": latency,
        }
        for number, (config, stratum, stamp, quality, route, right, latency) in enumerate(columns)
    ]


def batches(events, size):
    return [events[first : first + size] for first in range(0, len(events), size)]


def arrays(events, size=1000):
    return [request(msgspec.json.encode(batch)) for batch in batches(events, size)]


def _of(events, requests, sent=None, **options):
    total = sum(event["quality"] for event in events)
    return Workload(requests, sent or len(events), len(events), total, **options)


def fresh(count, seed, size=1000, connections=4, **shape):
    events = tickets(count, seed, **shape)
    return _of(events, arrays(events, size), connections=connections)


def singles(count, seed):
    events = tickets(count, seed)
    return _of(events, [request(msgspec.json.encode(event)) for event in events], connections=64)


def ndjson(count, seed):
    events = tickets(count, seed)
    bodies = map(msgspec.json.Encoder().encode_lines, batches(events, 1000))
    return _of(events, [request(body, content_type="application/x-ndjson") for body in bodies])


def gzipped(count, seed):
    events = tickets(count, seed)
    bodies = map(msgspec.json.encode, batches(events, 1000))
    return _of(events, [request(gzip.compress(body, 3), gzipped=True) for body in bodies])


def other_names(count, seed):
    events = tickets(count, seed)
    renamed = [{OTHER_NAMES.get(name, name): x for name, x in event.items()} for event in events]
    return _of(events, arrays(renamed))


def unknown_fields(count, seed):
    events = tickets(count, seed)
    extra = {"subject": "Cannot sign in after the update", "agent": {"team": "emea", "level": 2}}
    return _of(events, arrays([event | extra for event in events]))


def epoch_times(count, seed):
    events, now = tickets(count, seed), int(time.time() * 1000)
    return _of(events, arrays([e | {"timestamp": now - n % 60_000} for n, e in enumerate(events)]))


def one_bad(count, seed):
    events = tickets(count, seed)
    faults = [{"quality": 9}, {"timestamp": "soon"}, {"latency_ms": "slow"}, {"ticket_id": None}]
    sent = [e | faults[n // 1000 % 4] if n % 1000 == 500 else e for n, e in enumerate(events)]
    return _of([e for n, e in enumerate(events) if n % 1000 != 500], arrays(sent), count)


def pieces(count, seed):
    """All the routing reports, then the undated grades, then the undated right queues."""
    events = tickets(count // 3, seed)
    shuffled = [events[n] for n in np.random.default_rng(seed).permutation(len(events)).tolist()]
    report = ("stratum", "timestamp", "routed_to", "latency_ms")
    sent = [
        {name: event[name] for name in ("ticket_id", "config", *names)}
        for names, order in (
            (report, events),
            (["quality"], shuffled),
            (["expected_queue"], events),
        )
        for event in order
    ]
    return _of(events, arrays(sent), len(sent))


def duplicates(count, seed):
    events = tickets(count, seed)
    return _of(events, arrays(events), prelude=arrays(events))


def corrections(count, seed):
    """A tenth of the events correct a score that was sent earlier."""
    events, sent = tickets(count * 9 // 10, seed), []
    rng = np.random.default_rng(seed)
    for first in range(0, len(events), 900):
        sent += [dict(event) for event in events[first : first + 900]]
        uncorrected = np.arange(first % 9000 // 900, max(first - 9000, 0), 10)
        for number in rng.choice(uncorrected, min(100, len(uncorrected)), replace=False).tolist():
            events[number]["quality"] = events[number]["quality"] % 5 + 1
            sent.append(dict(events[number]))
    return _of(events, arrays(sent), len(sent))


def runs(count, seed, together=True):
    """Each ticket's twenty runs one after another, or else the whole suite twenty times over."""
    events = tickets(count // 20, seed)
    scores = np.random.default_rng(seed).choice(5, size=(20, len(events)), p=SKEWED) + 1
    sent = [
        event | {"run_id": run, "quality": score}
        for run in range(20)
        for event, score in zip(events, scores[run].tolist(), strict=True)
    ]
    if together:
        sent.sort(key=lambda event: event["ticket_id"])
    return Workload(arrays(sent), len(sent), len(events), scores.mean(axis=0).sum())


def spread(count, seed):
    return fresh(count, seed, span=29 * 86400)

"""Seeded months of traffic, with one cause of variance planted or none."""

from datetime import UTC, datetime

import numpy as np

from monitor.analysis.compare import compare
from monitor.analysis.dataset import Dataset
from monitor.analysis.explain import explain
from monitor.analysis.source import Source
from monitor.durations import DAY
from monitor.events.batch import MICROS, Batch, Coded, concatenate
from monitor.settings.schema import Settings

POLICY = Settings().policy()
START = int(datetime(2027, 1, 4, tzinfo=UTC).timestamp())
STRATA = ["billing", "access", "outage", "security"]
TAGS = ['{"channel":"email"}', '{"channel":"chat"}', '{"channel":"phone"}']

PLANTED = {
    "mix shifts by day": "mix",
    "one stratum swings": "stratum",
    "hot tickets scatter": "temperature",
    "hot days are worse": "temperature",
    "hot days stray": "temperature",
    "truncation comes in bursts": "truncation",
    "high entropy is worse": "entropy",
    "one grader is harsh": "grader",
    "one channel is worse": "tag",
    "runs disagree": "runs",
}
"""Each scenario, and the kind of driver that should be ranked first."""
UNEXPLAINED = ["steady", "days swing", "days and fields swing apart", "20 runs a ticket", "routing"]
EQUAL = {
    "separate tickets": {},
    "shared tickets": {"shared": True},
    "20 runs a ticket": {"shared": True, "runs": 20, "days": 7, "tickets": 15},
    "20 runs, one day": {"runs": 20, "days": 1, "tickets": 60},
    "days swing": {"swing": 0.25},
    "a week of swings": {"swing": 0.25, "days": 7},
    "a suite rerun nightly": {"shared": True, "suite": True},
    "a small canary": {"tickets": 240, "canary": 0.05, "days": 10, "swing": 0.1},
    "different mixes": {"skew": True},
}


def batch(config, ticket, day, texts, numbers):
    time = (START + day * DAY + 9 * 3600) * MICROS
    columns = {"config": ([config], np.zeros(len(day), int)), **texts}
    coded = {name: Coded(values, codes.astype(int)) for name, (values, codes) in columns.items()}
    return Batch(list(map(str, ticket.tolist())), time, time, coded, numbers)


def dataset(*batches):
    return Dataset(Source("simulated", concatenate(batches), POLICY))


def graded(latent):
    return np.clip(np.rint(latent), 1, 5)


def month(scenario, seed, days=30, tickets=60):
    """Every candidate is recorded, and entropy is partly a proxy of truncation."""
    random = np.random.default_rng(seed)
    runs = {"runs disagree": 3, "20 runs a ticket": 20}.get(scenario, 1)
    tickets = 15 if runs == 20 else tickets
    day = np.repeat(np.arange(days), tickets)
    size = len(day)

    def by_day(*scenarios):
        return scenario in (*scenarios, "days and fields swing apart")

    def some(share, varies):
        return random.random(size) < (random.uniform(0, 2 * share, days)[day] if varies else share)

    stratum = np.where(some(0.25, by_day("mix shifts by day")), 3, random.integers(3, size=size))
    hot_days = by_day("hot days are worse", "hot days stray")
    hot = random.permutation(days)[day] % 2 == 0 if hot_days else some(0.5, False)
    truncated = some(0.15, by_day("truncation comes in bursts"))
    entropy = random.gamma(4, 0.25, size) + 0.5 * truncated
    harsh = some(0.4, by_day())
    channel = random.integers(3, size=size)
    swing = random.normal(0, 1, days)[day]
    noise = random.normal(0, 0.8, size)
    latent = 3.9 + noise + {
        "mix shifts by day": -1.2 * (stratum == 3),
        "one stratum swings": 0.8 * swing * (stratum == 3),
        "hot tickets scatter": 0.7 * noise * hot,
        "hot days are worse": -0.5 * hot,
        "hot days stray": 0.8 * swing * hot,
        "truncation comes in bursts": -1.2 * truncated,
        "high entropy is worse": -0.5 * (entropy - 1),
        "one grader is harsh": -0.4 * harsh,
        "one channel is worse": -0.4 * (channel == 2),
        "days swing": 0.35 * swing,
        "days and fields swing apart": 0.35 * swing,
    }.get(scenario, 0)  # fmt: skip
    each = np.repeat(np.arange(size), runs)
    between_runs = {"runs disagree": 0.9, "20 runs a ticket": 0.2}.get(scenario, 0)
    numbers = {"quality": graded(latent[each] + random.normal(0, between_runs, len(each)))}
    if scenario == "routing":
        numbers = {"routing": (random.random(size) < 0.95 + 0.04 * np.tanh(swing)).astype(float)}
    numbers |= {
        "temperature": np.where(hot, 0.9, 0.2)[each],
        "truncated": truncated[each].astype(float),
        "entropy": entropy[each],
    }
    texts = {
        "stratum": (STRATA, stratum[each]),
        "grader_id": (["lenient", "harsh"], harsh[each]),
        "tags": (TAGS, channel[each]),
        "run_id": (list(map(str, range(runs))), np.arange(len(each)) % runs),
    }
    return dataset(batch("a", each, day[each], texts, numbers))


def ranked_kinds(scenario, seed):
    return [driver.kind for driver in explain(month(scenario, seed), "a").drivers]


def rivals(
    seed,
    *,
    days=30,
    tickets=40,
    runs=1,
    shared=False,
    suite=False,
    swing=0.0,
    canary=1.0,
    skew=False,
    gain=0.0,
):
    """Configs a and b with every measure. They are equal but for b's `gain` in quality."""
    random = np.random.default_rng(seed)
    difficulty = random.normal(0, 0.6, 2 * days * tickets)
    strata = random.integers(4, size=len(difficulty))
    batches = []
    for side, config in enumerate("ab"):
        daily = round(tickets * canary) if side else tickets
        day = np.repeat(np.arange(days), daily * runs)
        ticket = np.arange(len(day)) // runs % (daily if suite else len(day))
        ticket = ticket if shared else ticket + side * days * tickets
        stratum = strata[ticket]
        if skew and side:
            stratum = np.maximum(stratum, random.integers(4, size=len(ticket)))
        # Equal configs are still better and worse at particular tickets and on particular days.
        knack = random.normal(0, 0.4, len(difficulty))
        latent = 4.9 + gain * side - 0.25 * stratum + (difficulty + knack)[ticket]
        latent += random.normal(0, swing, days)[day] + random.normal(0, 0.3, len(day))
        numbers = {
            "quality": graded(latent),
            "routing": ((knack - difficulty)[ticket] + random.normal(0, 0.3, len(day)) > -1) * 1.0,
            "latency": random.lognormal(6.5, 0.6, len(day)),
            "cost": random.gamma(3, 0.001, len(day)),
        }
        texts = {
            "stratum": (STRATA, stratum),
            "run_id": (list(map(str, range(runs))), np.arange(len(day)) % runs),
            "status": (["ok", "timeout"], random.random(len(day)) < 0.02),
        }
        batches.append(batch(config, ticket, day, texts, numbers))
    return dataset(*batches)


def winner(seed, **design):
    return compare(rivals(seed, **design), "a", "b").recommendation.winner

"""The rules for events and figures again, one event at a time in plain Python and NumPy.

It shares no code with the product. Timestamps are epoch seconds.
"""

from collections import defaultdict

import numpy as np

WINDOWS = {"30m": (60, 30), "24h": (3600, 24), "30d": (86400, 30)}
SCORES = {"quality", "routing_correct", "routed_to"}
INCIDENTAL = {"latency_ms", "cost"}
LEVELS = {"p5": 5, "p25": 25, "p50": 50, "p75": 75, "p95": 95, "p99": 99}


class Handling:
    def __init__(self, time, run, undated):
        self.time, self.run, self.undated = time, run, undated
        self.by_grader = {}
        self.scored_at = {}


class Oracle:
    def __init__(self):
        self.tickets = defaultdict(list)

    def add(self, event, now=0):
        """Returns "accepted", "duplicates" or "corrected"."""
        fields = {name: value for name, value in event.items() if value is not None}
        handlings = self.tickets[fields.pop("config"), str(fields.pop("ticket_id"))]
        time, run, grader = (fields.pop(n, None) for n in ("timestamp", "run_id", "grader_id"))
        for queue in {"routed_to", "expected_queue"} & fields.keys():
            fields[queue] = fields[queue].strip().lower()
        dated_it = False
        if time is None:
            joinable = [h for h in handlings if run is None or h.run == run]
            handling = max(joinable, key=lambda h: h.time, default=None)
            if handling and handling.undated:
                scores = fields.keys() & SCORES or fields.keys() & INCIDENTAL
                repeated = scores & handling.by_grader.get(grader, {}).keys()
                if repeated and now - handling.scored_at[grader] > 12 * 3600:
                    handling = None
        else:
            same = [h for h in handlings if (h.time, h.run) == (time, run)]
            open_to_it = [h for h in handlings if h.undated and h.run in (run, None)]
            handling = max(same or open_to_it, key=lambda h: h.time, default=None)
            if handling and handling.undated:
                handling.time, handling.run, handling.undated, dated_it = time, run, False, True
        if handling is None:
            handling = Handling(now if time is None else time, run, time is None)
            handlings.append(handling)
        is_new = grader not in handling.by_grader
        held = handling.by_grader.setdefault(grader, {})
        gained = fields.keys() - held.keys()
        if is_new or gained & (SCORES | INCIDENTAL):
            handling.scored_at[grader] = now
        differs = any(held[name] != fields[name] for name in fields.keys() & held.keys())
        held.update(fields)
        if differs:
            return "corrected"
        return "accepted" if is_new or gained or dated_it else "duplicates"

    def observations(self, window, now, since=None, until=np.inf):
        """By (config, stratum, measure): a list of (period, value)."""
        length, count = WINDOWS[window]
        found = defaultdict(list)
        for (config, _), handlings in self.tickets.items():
            by_period, route = defaultdict(list), None
            for handling in sorted(handlings, key=lambda h: h.time):
                route = handling.by_grader.get(None, {}).get("routed_to", route)
                if (since or {}).get(config, -np.inf) <= handling.time < until:
                    by_period[handling.time // length].append((handling, route))
            for period, together in by_period.items():
                if period > now // length - count:
                    stratum, values = _observe(together)
                    for measure, value in values.items():
                        for name in (stratum, "_all"):
                            found[config, name, measure].append((period, value))
        return found

    def figures(self, window, now, **scope):
        """By (config, stratum, measure): what the product should report."""
        found = {}
        for key, pairs in self.observations(window, now, **scope).items():
            values = np.array([value for _, value in pairs], dtype=float)
            found[key] = {
                "tickets": len(values),
                "mean": values.mean(),
                "ticket_sigma": values.std(ddof=1) if len(values) > 1 else None,
                "quantiles": {name: np.percentile(values, q) for name, q in LEVELS.items()},
            }
        return found


def _observe(handlings):
    values, strata, failed_runs = defaultdict(list), [], defaultdict(bool)
    for handling, route in handlings:
        rows = [handling.by_grader[g] for g in sorted(handling.by_grader, key=lambda g: g or "")]
        for row in rows:
            failed = row.get("status", "ok") != "ok"
            failed_runs[handling.run] |= failed
            strata += [row["stratum"]] if "stratum" in row else []
            values["quality"] += [row["quality"]] if "quality" in row else []
            values["cost"] += [row["cost"]] if "cost" in row else []
            values["latency"] += [row["latency_ms"]] if "latency_ms" in row and not failed else []
            if "routing_correct" in row:
                values["routing"].append(row["routing_correct"])
            elif "expected_queue" in row and route is not None:
                values["routing"].append(route == row["expected_queue"])
    values["failure"] = list(failed_runs.values())
    means = {measure: np.mean(scores) for measure, scores in values.items() if scores}
    return (strata or ["_none"])[0], means


def assert_matches(series, expected):
    """Compare one window's rows of the stats document with `Oracle.figures`."""
    rows = {(r["config"], r["stratum"], r["measure"]): r for r in series if r["tickets"]}
    with_status = {config for config, _, measure in rows if measure == "failure"}
    hidden = {key for key in expected if key[2] == "failure" and key[0] not in with_status}
    assert all(expected[key]["mean"] == 0 for key in hidden)
    assert rows.keys() == expected.keys() - hidden
    for key, row in rows.items():
        right = expected[key]
        assert row["tickets"] == right["tickets"], key
        for name in ("mean", "ticket_sigma"):
            if right[name] is None:
                assert row[name] is None, key
            else:
                np.testing.assert_allclose(row[name], right[name], 1e-9, 1e-9, err_msg=str(key))
        bounded = {"quality": 4, "routing": 1, "failure": 1}.get(key[2])
        for name, value in right["quantiles"].items():
            bound = bounded / 800 if bounded else value / 100
            assert abs(row["quantiles"][name] - value) <= bound + 1e-9, (key, name)

"""Rows for small files, with means that are exact by construction."""

from datetime import date, timedelta


def day(number):
    """Day 0 is a Monday."""
    return (date(2026, 3, 2) + timedelta(number)).isoformat()


def daily(config, scores):
    return [{"date": day(n), "config": config, "quality": s} for n, s in enumerate(scores)]


def tickets(config, means, size=100, **fields):
    """For each day, `size` whole scores with the given mean."""
    return [
        {
            "ticket_id": f"{number}-{ticket}",
            "config": config,
            "date": day(number),
            "quality": int(mean) + (ticket < round(mean % 1 * size)),
            **fields,
        }
        for number, mean in enumerate(means)
        for ticket in range(size)
    ]


def routed(config, accuracies, size=500):
    """Misroutes go from billing to sales, but every fourth from secops to tier-1."""
    return [
        {
            "ticket_id": f"{number}-{ticket}",
            "config": config,
            "date": day(number),
            "stratum": "billing" if ticket % 4 else "security",
            "expected_queue": (expected := "billing" if ticket % 4 else "secops"),
            "routed_to": expected
            if ticket < round(accuracy * size)
            else "sales"
            if ticket % 4
            else "tier-1",
        }
        for number, accuracy in enumerate(accuracies)
        for ticket in range(size)
    ]

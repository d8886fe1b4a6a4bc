"""The reference tables of docs/metrics.md."""

from monitor.events.fields import REASONS
from monitor.metrics import catalog
from monitor.metrics.health import OUTCOMES, REFUSALS

VALUES = {catalog.EVENTS: OUTCOMES, catalog.REJECTIONS: REASONS, catalog.REFUSALS: REFUSALS}


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def section(title, group):
    lines = ["", f"### {title}", ""]
    if group.labels:
        lines += [f"All are labelled {code(group.labels)}.", ""]
    lines += ["| Metric | Type | Labels | Meaning |", "|---|---|---|---|"]
    for metric in group:
        labels = code(metric.labels[len(group.labels) :])
        meaning = metric.help + (f" One of {code(VALUES[metric])}." if metric in VALUES else "")
        lines.append(f"| `{metric.name}` | {metric.kind} | {labels} | {meaning} |")
    return "".join(f"{line}\n" for line in lines)


def tables():
    return "".join(section(*item) for item in catalog.GROUPS.items())

"""Validates events that came as JSON objects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

from monitor.events.fields import Rejection
from monitor.events.validate import Validated, known_fields, validate
from monitor.events.values import kind
from monitor.policy import Policy


@dataclass(frozen=True)
class Unreadable:
    """Stands for a line that was not JSON, so that the lines after it keep their indexes."""

    message: str


def validate_objects(
    events: Sequence[Any], policy: Policy, now: float | None
) -> tuple[Validated, set[str]]:
    """Validate decoded JSON values. Also returns the names of the fields that were ignored."""
    misfits = {}
    if not set(map(type, events)) <= {dict}:
        misfits = {row: event for row, event in enumerate(events) if type(event) is not dict}
        events = [{} if row in misfits else event for row, event in enumerate(events)]
    sent: set[str] = set().union(*events)
    known = known_fields(policy)
    raw = {name: list(map(dict.get, events, repeat(name))) for name in sent & known}
    validated = validate(raw, len(events), policy, now)
    if misfits:
        rejected = [
            _not_an_event(cause.index, misfits[cause.index]) if cause.index in misfits else cause
            for cause in validated.rejected
        ]
        validated = replace(validated, rejected=rejected)
    return validated, sent - known


def _not_an_event(index: int, value: Any) -> Rejection:
    if isinstance(value, Unreadable):
        return Rejection(index, "not_an_event", value.message)
    return Rejection(index, "not_an_event", f"an event must be a JSON object, not {kind(value)}")

"""The rule for each kind of field, on one value. Each raises `Invalid` or returns the clean value.

Messages quote little of what was sent, because a misplaced field may be ticket text.
"""

import math
import re
from datetime import UTC, datetime
from typing import Any

import msgspec

from monitor.events.fields import STATUSES, Invalid
from monitor.policy import ALL, NONE, OTHER, Caps

LARGEST = 1e100
"""Squares of larger numbers would overflow a variance."""
EPOCH_SECONDS_END = 1e11
"""The year 5138. Larger epoch numbers are milliseconds, and so on by thousands."""
NOT_A_TIME = "is not a time between the years 1900 and 2200"

_KINDS = {bool: "a boolean", str: "text", list: "a list", dict: "an object", float: "a fraction"}
_EPOCH_TEXT = re.compile(r"[0-9]{9,19}(\.[0-9]+)?")


def kind(value: Any) -> str:
    return "null" if value is None else _KINDS.get(type(value), "a number")


def queue(value: Any, caps: Caps) -> str:
    """Text or an integer, trimmed. It may be empty."""
    if type(value) not in (str, int):
        raise Invalid("invalid_value", f"must be text or an integer, not {kind(value)}")
    text = str(value).strip()
    if len(text) > caps.name_length:
        raise Invalid("too_long", f"is over {caps.name_length} characters (limits.name_length)")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise Invalid("invalid_value", "is not valid Unicode") from None
    return text


def name(value: Any, caps: Caps) -> str | None:
    """As a queue, but empty means absent."""
    return queue(value, caps) or None


def stratum(value: Any, caps: Caps) -> str | None:
    text = name(value, caps)
    if text in (ALL, NONE, OTHER):
        raise Invalid("reserved_name", f"cannot be {text}, which is reserved")
    return text


def status(value: Any, caps: Caps) -> str | None:
    text = name(value, caps)
    if text is not None and text.lower() not in STATUSES:
        raise Invalid("invalid_value", f"must be one of {', '.join(STATUSES)}")
    return text and text.lower()


def tags(value: Any, caps: Caps) -> str | None:
    """An object of plain values, or a list of names, as JSON text with sorted keys."""
    if not isinstance(value, dict | list):
        raise Invalid("invalid_value", f"must be an object or a list of names, not {kind(value)}")
    if len(value) > caps.tags:
        raise Invalid("too_long", f"has over {caps.tags} entries (limits.tags)")
    pairs = value.items() if isinstance(value, dict) else ((tag, True) for tag in value)
    clean = {
        queue(key, caps): queue(str(item).lower() if type(item) in (bool, float) else item, caps)
        for key, item in pairs
        if item is not None
    }
    return msgspec.json.encode(clean, order="sorted").decode() if clean else None


def number(value: Any, *, boolean: bool) -> float:
    if type(value) not in (int, float) and not (boolean and type(value) is bool):
        expected = "true, false or a number" if boolean else "a number"
        raise Invalid("invalid_value", f"must be {expected}, not {kind(value)}")
    if isinstance(value, float) and not math.isfinite(value):
        raise Invalid("invalid_value", f"must be a finite number, not {value}")
    if abs(value) > LARGEST:
        raise Invalid("out_of_range", f"is beyond {LARGEST:g}")
    return float(value)


def epoch(value: Any) -> float:
    """RFC 3339 or a plain date as epoch seconds; an epoch number, in whatever unit, as it is."""
    if not isinstance(value, str):
        return number(value, boolean=False)
    text = value.strip()
    if _EPOCH_TEXT.fullmatch(text):
        return float(text)
    try:
        moment = msgspec.convert(text, datetime)
    except (msgspec.ValidationError, UnicodeEncodeError):
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise Invalid(
                "invalid_value",
                "must be RFC 3339 (2027-01-04T09:30:00Z), a date or an epoch number",
            ) from None
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if seconds >= EPOCH_SECONDS_END:
        raise Invalid("invalid_value", NOT_A_TIME)
    return seconds

"""Lengths of time, as people write and read them. Inside, a duration is seconds."""

import re

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": 1}
_PART = r"(\d{1,9}(?:\.\d{1,9})?)([wdhms])"


def parse_duration(text: str) -> float:
    """Read a duration, or raise ValueError.

    >>> parse_duration("1h30m")
    5400.0
    """
    if text != "0" and not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError(f"{text!r} is not a duration such as 90s, 15m, 4h or 35d")
    return float(sum(float(count) * _UNITS[unit] for count, unit in re.findall(_PART, text)))


def format_duration(seconds: float) -> str:
    """Write a duration in its two largest units, in the form that `parse_duration` reads.

    >>> format_duration(93_784)
    '1d2h'
    """
    days, rest = divmod(round(seconds), DAY)
    hours, rest = divmod(rest, HOUR)
    parts = list(zip((days, hours, *divmod(rest, MINUTE)), "dhms", strict=True))
    while parts and not parts[0][0]:
        del parts[0]
    return "".join(f"{count}{unit}" for count, unit in parts[:2] if count) or "0s"

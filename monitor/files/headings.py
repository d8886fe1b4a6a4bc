"""Which column holds which field."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from monitor.errors import UserError
from monitor.events.fields import ALIASES, QUEUE_FIELDS
from monitor.events.validate import known_fields
from monitor.files.table import listed, quoted
from monitor.policy import Policy

TAG_PREFIX = "tags."
CLOCK = "time of day"
"""Stands for a `time` column beside a `date` column."""

# In order of preference, after `timestamp` itself.
_TIME_HEADINGS = ("datetime", "date", "createdat")
_REMARK = re.compile(r"\s*[(\[].*[)\]]\s*$")


def key(heading: str) -> str:
    """A heading without its case, spacing and punctuation.

    >>> key(" Ticket ID "), key("latency (ms)")
    ('ticketid', 'latencyms')
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())


class Headings:
    def __init__(self, policy: Policy, mapped: Mapping[str, str]) -> None:
        self._names = {key(name): name for name in sorted(known_fields(policy))}
        self.measures = {m.field: m for m in policy.measures.values() if m.field}
        self.outcomes = {*self.measures, *QUEUE_FIELDS, "status"}
        """The fields of which an event needs one."""
        self.mapped = {self.field(name, "--map"): heading for name, heading in mapped.items()}

    def find_field(self, name: str) -> str | None:
        """The field that a user means by this name, which may be an alias or a measure's."""
        if name.lower().startswith(TAG_PREFIX):
            return TAG_PREFIX + name[len(TAG_PREFIX) :].strip()
        if known := self._names.get(key(name)):
            return ALIASES.get(known, known)
        others = {key(m.name): field for field, m in self.measures.items()} | {"date": "timestamp"}
        return others.get(key(name))

    def field(self, name: str, flag: str) -> str:
        if found := self.find_field(name):
            return found
        fields = sorted(set(self._names.values()) - ALIASES.keys())
        close = get_close_matches(name, fields, 1)
        hint = f"did you mean {close[0]}?" if close else f"the fields are {', '.join(fields)}"
        raise UserError(f"{flag}: {quoted(name)} is not a field; {hint}")

    def likeness(self, cells: Sequence[str]) -> tuple[bool, int]:
        """Whether a row names an outcome, as a header would, and how many fields it names."""
        keys = set(map(key, cells))
        fields = {ALIASES.get(name, name) for name in map(self._name, cells) if name}
        fields |= {field for field, wanted in self.mapped.items() if wanted and key(wanted) in keys}
        fields |= {"timestamp"} if keys.intersection(_TIME_HEADINGS) else set()
        return bool(fields & self.outcomes), len(fields)

    def match(self, headings: Sequence[str]) -> dict[str, list[int]]:
        """For each field, the column that holds it, then any under its other accepted name."""
        found = {
            field: [self._find_mapped(field, wanted, headings)]
            for field, wanted in self.mapped.items()
            if wanted
        }
        taken = {columns[0] for columns in found.values()}
        free = {column: text for column, text in enumerate(headings) if column not in taken}
        by_name: dict[str, list[int]] = {}
        for column, heading in free.items():
            if (name := self._name(heading)) and ALIASES.get(name, name) not in self.mapped:
                by_name.setdefault(name, []).append(column)
        for name in sorted(by_name, key=ALIASES.__contains__):
            field = ALIASES.get(name, name)
            exact = [column for column in by_name[name] if key(headings[column]) == key(name)]
            if exact or field not in found:
                found.setdefault(field, []).append(_only(field, exact or by_name[name], headings))
        if "timestamp" not in found and "timestamp" not in self.mapped:
            found |= _time_columns(free, headings)
        if not found.keys() & self.outcomes:
            raise UserError(
                f"no column holds a measure, a queue or a status (it has {listed(headings)}); "
                "name one with --map, as in --map quality=COLUMN"
            )
        return found

    def _name(self, heading: str) -> str | None:
        if heading.lower().startswith(TAG_PREFIX):
            return self.find_field(heading)
        return self._names.get(key(heading)) or self._names.get(_bare_key(heading))

    def _find_mapped(self, field: str, wanted: str, headings: Sequence[str]) -> int:
        columns = [n for n, heading in enumerate(headings) if heading.strip() == wanted] or [
            n for n, heading in enumerate(headings) if key(heading) == key(wanted) != ""
        ]
        if not columns:
            raise UserError(f"--map: no column is named {quoted(wanted)}, only {listed(headings)}")
        return _only(field, columns, headings)


def _bare_key(heading: str) -> str:
    """The key of `Quality (1-5)` is that of `quality`."""
    return key(_REMARK.sub("", unicodedata.normalize("NFKC", heading)))


def _only(field: str, columns: Sequence[int], headings: Sequence[str]) -> int:
    if len(columns) > 1:
        names = [headings[column].strip() for column in columns]
        fix = f"choose with --map {field}=COLUMN" if len(set(names)) > 1 else "rename one"
        raise UserError(f"the columns {listed(names)} could each be {field}; {fix}")
    return columns[0]


def _time_columns(free: Mapping[int, str], headings: Sequence[str]) -> dict[str, list[int]]:
    def named(name: str) -> list[int]:
        return [column for column, heading in free.items() if _bare_key(heading) == name]

    for name in _TIME_HEADINGS:
        if columns := named(name):
            found = {"timestamp": [_only("timestamp", columns, headings)]}
            return found | ({CLOCK: named("time")[:1]} if name == "date" and named("time") else {})
    return {}

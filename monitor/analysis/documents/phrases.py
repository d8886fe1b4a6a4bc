"""Wording that the analyses share."""

from monitor.alerts.text import counted
from monitor.analysis.bootstrap import Interval
from monitor.analysis.periods import Period
from monitor.document import ABSENT, Block, Paragraph, Toned, number


def amount(tickets: float) -> str:
    """A count of tickets, which has a fraction where their runs disagree."""
    return f"{tickets:,.1f}".removesuffix(".0")


def stretch(interval: Interval | None, *, signed: bool = False) -> str:
    return " to ".join(number(end, signed=signed) for end in interval) if interval else ABSENT


def period_sentence(period: Period) -> str:
    if period.kind == "none":
        return f"There are no periods, as {period.reason}."
    return f"A period is one {period.noun.removesuffix(' period')} ({period.reason})."


def unused_warning(rows: int) -> list[Block]:
    text = f"{counted(rows, 'row')} could not be used; `monitor check` lists them."
    return [Paragraph(Toned(text, "unsure"))] if rows else []

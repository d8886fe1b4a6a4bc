"""A request that is turned away whole, and the log and counts of all that is turned away."""

from collections.abc import Mapping
from typing import Any

import msgspec
import structlog
from starlette.responses import Response

from monitor.clock import Clock
from monitor.events.fields import Receipt
from monitor.logs import Allowance
from monitor.metrics.health import Health, Refusal

log = structlog.get_logger()

_STATUS: dict[Refusal, int] = {
    "unreadable": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "timeout": 408,
    "too_large": 413,
    "overloaded": 503,
    "cannot_store": 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": 'Basic realm="Stability monitor: any name, and a read token"'},
    503: {"Retry-After": "1"},
}


class Refused(Exception):
    """The message is for the sender. It names the cause and holds no secret."""

    def __init__(self, reason: Refusal, message: str) -> None:
        super().__init__(message)
        self.reason: Refusal = reason

    def __reduce__(self) -> tuple[Any, ...]:
        return Refused, (self.reason, str(self))


def json_response(
    content: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


def error_response(status: int, message: str) -> Response:
    return json_response({"error": message}, status, _HEADERS.get(status))


class Doorbook:
    """Counts all that is turned away, and logs it at a bounded rate."""

    def __init__(self, health: Health, clock: Clock) -> None:
        self._health = health
        self._allowance = Allowance(clock)

    def refuse(self, refused: Refused) -> Response:
        self._health.refuse(refused.reason)
        self._log("request_refused", refused.reason, str(refused))
        return error_response(_STATUS[refused.reason], str(refused))

    def note(self, receipt: Receipt) -> None:
        self._health.count(receipt)
        if receipt.rejected:
            first = receipt.rejected[0]
            self._log("events_rejected", first.reason, first.message, count=len(receipt.rejected))

    def _log(self, event: str, reason: str, message: str, **more: int) -> None:
        if (skipped := self._allowance.take(reason)) is not None:
            log.warning(event, reason=reason, message=message, lines_skipped=skipped, **more)

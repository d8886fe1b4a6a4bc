"""The ASGI application. Events take a short path here; all else goes to the routes."""

from collections.abc import Callable

import msgspec
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from monitor.events.fields import Receipt
from monitor.server.access import Access, Headers
from monitor.server.refusal import Doorbook, Refused
from monitor.server.service import Service
from monitor.settings.serving import LimitSettings

EVENTS_PATH = "/v1/events"

_JSON = (b"content-type", b"application/json")
_GUARDS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
]
_encode = msgspec.json.Encoder().encode


class Front:
    def __init__(self, service: Service, limits: LimitSettings, access: Access) -> None:
        self.access = access
        self.doorbook = Doorbook(service.health, service.clock)
        self.routes: ASGIApp
        self.check_room: Callable[[], None]
        """Raises Refused while too many connections are open."""
        self._service = service
        self._limits = limits
        self._in_flight = 0
        service.health.in_flight_bytes.set_function(lambda: self._in_flight)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == EVENTS_PATH and scope["method"] == "POST":
            try:
                await self._post_events(dict(scope["headers"]), receive, send)
            except Refused as refused:
                await self.doorbook.refuse(refused)(scope, receive, send)
            return

        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_GUARDS]
            await send(message)

        await self.routes(scope, receive, guarded)

    async def _post_events(self, headers: Headers, receive: Receive, send: Send) -> None:
        self.access.require("ingest", headers)
        self.check_room()
        self._service.require_ready()
        encoding = headers.get(b"content-encoding", b"identity").lower()
        if encoding not in (b"identity", b"gzip"):
            raise Refused("unreadable", "Content-Encoding must be gzip, or absent")
        # Refused before any of it is read, a body costs nothing.
        self._check_size(0, int(headers.get(b"content-length", 0)))
        chunks = []
        size = 0
        try:
            while True:
                message = await receive()
                if message["type"] == "http.disconnect":
                    return
                chunk = message["body"]
                self._check_size(size, len(chunk))
                chunks.append(chunk)
                size += len(chunk)
                self._in_flight += len(chunk)
                if not message["more_body"]:
                    break
            done = self._service.ingest.submit(b"".join(chunks), gzipped=encoding == b"gzip")
            chunks.clear()
            receipt = await done
        finally:
            self._in_flight -= size
        self.doorbook.note(receipt)
        await _reply(receipt, send)

    def _check_size(self, held: int, more: int) -> None:
        limits = self._limits
        if held + more > limits.body:
            raise Refused("too_large", f"the body is over {int(limits.body)} bytes (limits.body)")
        if self._in_flight + more > limits.in_flight:
            busy = f"over {int(limits.in_flight)} bytes of events are waiting (limits.in_flight)"
            raise Refused("overloaded", f"{busy}; send the request again")


async def _reply(receipt: Receipt, send: Send) -> None:
    body = _encode(receipt)
    await send(
        {
            "type": "http.response.start",
            "status": 422 if receipt.rejected else 200,
            "headers": [_JSON, (b"content-length", b"%d" % len(body))],
        }
    )
    await send({"type": "http.response.body", "body": body})

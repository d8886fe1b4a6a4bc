"""Sends prepared requests over a few connections, using as little CPU as it can."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, field

import httptools
import uvloop


def request(body, path="/v1/events", content_type="application/json", gzipped=False):
    head = f"POST {path} HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: {content_type}\r\n"
    head += "content-encoding: gzip\r\n" * gzipped + f"content-length: {len(body)}\r\n\r\n"
    return head.encode() + body


@dataclass
class Outcome:
    latencies: list = field(default_factory=list)
    statuses: Counter = field(default_factory=Counter)


class _Connection(asyncio.Protocol):
    def __init__(self, requests, outcome):
        self.requests, self.outcome = requests, outcome
        self.parser = httptools.HttpResponseParser(self)
        self.done = asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        self.transport = transport
        self.send_next()

    def send_next(self):
        if (data := next(self.requests, None)) is None:
            self.done.set_result(None)
            self.transport.close()
        else:
            self.sent_at = time.perf_counter()
            self.transport.write(data)

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_message_complete(self):
        self.outcome.latencies.append(time.perf_counter() - self.sent_at)
        self.outcome.statuses[self.parser.get_status_code()] += 1
        self.send_next()

    def connection_lost(self, error):
        if not self.done.done():
            self.done.set_exception(error or ConnectionError("the server closed the connection"))


def send(port, requests, connections):
    """Each connection sends its next request when its last is answered."""
    outcome, shared = Outcome(), iter(requests)

    async def one():
        loop = asyncio.get_running_loop()
        _, protocol = await loop.create_connection(
            lambda: _Connection(shared, outcome), "127.0.0.1", port
        )
        await protocol.done

    async def everything():
        await asyncio.gather(*(one() for _ in range(connections)))

    uvloop.run(everything())
    return outcome

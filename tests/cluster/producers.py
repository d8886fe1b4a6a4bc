"""Retrying producers, and the oracle's figures for all that they were told was stored."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.support.core import DAY, HOUR
from tests.support.daemon import eventually
from tests.support.oracle import Oracle, assert_matches


class Producers:
    """Each sends a request to any node, again and again until it is acknowledged."""

    def __init__(self, nodes):
        self.acknowledged = []
        self._nodes = nodes
        self._stop = threading.Event()

    @contextmanager
    def sending(self):
        with ThreadPoolExecutor() as pool:
            work = [pool.submit(self._produce, number) for number in range(3)]
            try:
                yield
            finally:
                self._stop.set()
            for done in work:
                done.result()

    def send(self, events, choose=lambda nodes: nodes[1]):
        def attempt():
            reply = choose(self._nodes).post(events)
            assert reply.status_code == 200, reply.text
            return reply.json()

        counts = eventually(attempt)
        assert counts["accepted"] + counts["duplicates"] == len(events)
        self.acknowledged.append(events)

    def seconds_until_flowing(self):
        """More acknowledgements than there can have been requests under way."""
        started, before = time.monotonic(), len(self.acknowledged)
        eventually(lambda: len(self.acknowledged) > before + 6)
        return time.monotonic() - started

    def assert_counted_once(self):
        oracle = Oracle()
        for events in self.acknowledged:
            for event in events:
                oracle.add(event)

        def matches(node):
            reply = node.get("/v1/stats", window="30d")
            assert reply.is_success, reply.text
            assert_matches(reply.json()["series"], oracle.figures("30d", time.time()))
            return True

        eventually(lambda: all(map(matches, self._nodes)))

    def _produce(self, number):
        draw = random.Random(number)
        while not self._stop.wait(0.05):
            events = [
                {
                    "ticket_id": draw.randbytes(8).hex(),
                    "config": draw.choice("abc"),
                    "stratum": draw.choice("xy"),
                    "timestamp": int(time.time() - 2 * DAY - draw.random() * HOUR),
                    "quality": draw.choice([4, 5, 5]),
                }
                for _ in range(40)
            ]
            self.send(events, draw.choice)

"""Three NATS servers and two replicas, broken in turn while producers keep sending."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx

from tests.cluster.traffic import breach, changes, lease_holder, steady, verdict
from tests.support.alertmanager import run_alertmanager
from tests.support.core import DAY, HOUR
from tests.support.daemon import eventually
from tests.support.nats import Cluster
from tests.support.oracle import Oracle, assert_matches
from tests.support.receiver import Receiver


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


def test_nothing_acknowledged_is_lost_or_doubled_and_a_breach_is_one_incident(
    tmp_path, start_nodes, name, record_property
):
    with (
        Cluster(tmp_path) as nats,
        Receiver() as direct,
        Receiver() as routed,
        run_alertmanager(tmp_path, routed.url) as alertmanager,
    ):
        receivers = f"webhooks = ['{direct.url}']\nalertmanagers = ['{alertmanager.base_url}']"
        nodes = start_nodes(nats.url, nats.url, settings=f"[notify]\n{receivers}")
        config = nats.leader(name).stream(name)["config"]
        assert (config["num_replicas"], config["storage"]) == (3, "file")
        producers = Producers(nodes)
        producers.send(steady("good"))

        def resumes(after):
            record_property(f"seconds to resume after {after}", producers.seconds_until_flowing())

        with producers.sending():
            resumes("the start")
            holder = lease_holder(*nodes)
            (survivor,) = (node for node in nodes if node is not holder)
            holder.kill()
            resumes("killing a replica")

            # No one holds the lease yet, and now the stream has no leader either.
            leader = nats.leader(name)
            producers.send(breach("bad"), lambda _: survivor)
            leader.kill()
            holder.start(wait=False)
            resumes("killing the stream's leader")
            eventually(lambda: changes(direct, "bad"))
            eventually(lambda: all(node.get("/-/ready").is_success for node in nodes))

            # The leader stays, so that it still answers reads.
            follower = next(s for s in nats.servers if s.alive and s is not nats.leader(name))
            follower.kill()
            refused = nodes[0].post(producers.acknowledged[0])
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
            for node in nodes:
                eventually(lambda node=node: node.get("/-/ready").status_code == 503)
                eventually(lambda node=node: verdict(node, "good")["verdict"] == "undecided")
            leader.start()
            follower.start()
            resumes("regaining the quorum")

        oracle = Oracle()
        for events in producers.acknowledged:
            for event in events:
                oracle.add(event)
        for node in nodes:
            eventually(lambda node=node: verdict(node, "good")["verdict"] == "go")
            eventually(lambda node=node: _matches(node, oracle))
            assert verdict(node, "bad")["verdict"] == "no-go"

        assert set(changes(direct, "bad")) == {"opened"}
        assert len(changes(direct, "bad")) <= 2
        assert {body["status"] for body in routed.accepted} == {"firing"}
        held = [a["labels"] for a in alertmanager.get("/api/v2/alerts").json()]
        raised = [a for a in nodes[0].alerts() if a["config"] == "bad"]
        assert len([labels for labels in held if labels.get("config") == "bad"]) == len(raised) > 0


def _matches(node, oracle):
    with suppress(httpx.HTTPStatusError):
        assert_matches(node.stats(window="30d")["series"], oracle.figures("30d", time.time()))
        return True

"""Three NATS servers and two replicas, broken in turn while producers keep sending.

How long ingest pauses is measured by `python -m tests.bench.cluster failover`.
"""

from tests.cluster.producers import Producers
from tests.cluster.traffic import breach, changes, lease_holder, steady, verdict
from tests.support.alertmanager import run_alertmanager
from tests.support.daemon import eventually
from tests.support.nats import Cluster
from tests.support.receiver import Receiver


def test_nothing_acknowledged_is_lost_or_doubled_and_a_breach_is_one_incident(
    tmp_path, start_nodes, name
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

        with producers.sending():
            producers.seconds_until_flowing()
            holder = lease_holder(*nodes)
            (survivor,) = (node for node in nodes if node is not holder)
            holder.kill()
            producers.seconds_until_flowing()

            # No one holds the lease yet, and now the stream has no leader either.
            leader = nats.leader(name)
            producers.send(breach("bad"), lambda _: survivor)
            leader.kill()
            holder.start(wait=False)
            producers.seconds_until_flowing()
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
            producers.seconds_until_flowing()

        producers.assert_counted_once()
        for node in nodes:
            eventually(lambda node=node: verdict(node, "good")["verdict"] == "go")
            assert verdict(node, "bad")["verdict"] == "no-go"

        assert set(changes(direct, "bad")) == {"opened"}
        assert len(changes(direct, "bad")) <= 2
        assert {body["status"] for body in routed.accepted} == {"firing"}
        held = [a["labels"] for a in alertmanager.get("/api/v2/alerts").json()]
        raised = [a for a in nodes[0].alerts() if a["config"] == "bad"]
        assert len([labels for labels in held if labels.get("config") == "bad"]) == len(raised) > 0

import time
from datetime import UTC, datetime, timedelta

import pytest

from monitor.notify.receivers.webhook import fingerprint
from tests.notify.rig import START, breach, ended
from tests.support.alertmanager import run_alertmanager

pytestmark = pytest.mark.anyio


def ends_at(entry):
    return datetime.fromisoformat(entry["endsAt"]).timestamp()


def is_resolve(entry):
    return "ending" in entry["annotations"]


async def test_a_real_alertmanager_holds_a_twenty_minute_breach_throughout(rig, receiver, tmp_path):
    rig.clock.offset = time.time()
    alert = breach('näme "quoted"', started_at=datetime.now(UTC))
    with run_alertmanager(tmp_path, receiver.url) as alertmanager:
        await rig.start(alertmanagers=[str(alertmanager.base_url)])
        await rig.change([alert])
        await rig.drain(step=0)
        for _ in range(20):
            await rig.until(lambda: rig.clock.elapsed + 60 in rig.clock.sleepers.values())
            (held,) = alertmanager.get("/api/v2/alerts").json()
            rig.clock.advance(60)
            assert ends_at(held) > rig.clock.now() + 13 * 60
        await rig.until(lambda: receiver.accepted)
    assert held["labels"] == alert.labels
    assert held["fingerprint"] == fingerprint(alert.labels)
    assert abs(datetime.fromisoformat(held["startsAt"]) - alert.started_at) < timedelta(seconds=1)
    assert [sent["status"] for sent in receiver.accepted] == ["firing"]


async def test_a_stale_replica_keeps_alerts_up_but_revives_none(rig, receiver, tmp_path):
    rig.clock.offset = time.time()
    lasting, over = (breach(config, started_at=datetime.now(UTC)) for config in ("lasting", "over"))
    with run_alertmanager(tmp_path, receiver.url) as alertmanager:

        def held():
            return {a["labels"]["config"]: a for a in alertmanager.get("/api/v2/alerts").json()}

        await rig.start(alertmanagers=[str(alertmanager.base_url)])
        await rig.change([lasting, over])
        await rig.drain(step=0)
        await rig.until(lambda: 60 in rig.clock.sleepers.values())
        rig.notifier.is_stale = lambda: True
        before = held()
        resolved = {"labels": over.labels, "startsAt": before["over"]["startsAt"]}
        resolved["endsAt"] = datetime.now(UTC).isoformat()
        alertmanager.post("/api/v2/alerts", json=[resolved]).raise_for_status()
        rig.clock.advance(60)
        await rig.until(lambda: ends_at(held()["lasting"]) > ends_at(before["lasting"]))
        assert held().keys() == {"lasting"}


async def test_every_replica_gets_every_alert_in_batches(rig, receiver, other):
    receiver.script(400)
    await rig.start(deliver=False, alertmanagers=[f"{receiver.url}/prefix/", other.url])
    await rig.change([breach(stratum=f"s{number}") for number in range(300)])
    await rig.start(alertmanagers=[f"{receiver.url}/prefix/", other.url])
    await rig.drain(step=0)
    assert receiver.requests[0].path == "/prefix/api/v2/alerts"
    for replica in receiver, other:
        assert [len(request.json) for request in replica.requests[:2]] == [256, 44]


async def test_a_restart_refreshes_at_once_with_the_same_start(rig, receiver):
    await rig.start()
    await rig.change([breach()])
    await rig.start(alertmanagers=[receiver.url])
    await rig.until(lambda: receiver.accepted)
    assert receiver.accepted[0][0]["startsAt"] == "2027-01-04T09:00:00Z"


@pytest.mark.parametrize(("away", "first"), [(60, [False, True]), (3600, [True])])
async def test_an_ended_alert_is_replayed_only_after_a_short_outage(rig, receiver, away, first):
    await rig.start(deliver=False, alertmanagers=[receiver.url])
    await rig.change([breach()])
    await rig.change(end=[breach()])
    rig.clock.advance(away)
    await rig.start(alertmanagers=[receiver.url])
    await rig.drain(step=0)
    assert [is_resolve(entry) for (entry,) in receiver.accepted] == first


async def test_a_resolve_is_repeated_until_the_alert_fires_again(rig, receiver):
    await rig.start(alertmanagers=[receiver.url])
    await rig.change([breach()])
    await rig.change(end=[breach()])
    await rig.until(lambda: sum(is_resolve(entry) for (entry,) in receiver.accepted) > 1, step=1)
    await rig.change([breach(started_at=START + timedelta(minutes=2))])
    await rig.drain(step=0)
    seen = len(receiver.accepted)
    await rig.until(lambda: len(receiver.accepted) > seen, step=10)
    assert [is_resolve(entry) for entry in receiver.accepted[-1]] == [False]


async def test_a_clock_set_back_ends_no_alert_before_its_start(rig, receiver):
    await rig.start(alertmanagers=[receiver.url])
    await rig.change([breach()])
    await rig.notifier.publish([], [ended(breach(), at=START - timedelta(minutes=5))])
    await rig.drain(step=0)
    (entry,) = receiver.accepted[-1]
    assert entry["startsAt"] == entry["endsAt"] == "2027-01-04T08:55:00Z"

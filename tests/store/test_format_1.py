"""`format-1/` was written by release 0.1.0 and never changes. Every later release must open it.

It holds each kind of thing that is stored: every event field, a compacted record, a reset, a
retired config, firing and ended alerts, and a message that no receiver has accepted yet.
"""

import json
import shutil
import time
from pathlib import Path

import pytest

from monitor.events.batch import Batch
from monitor.events.records import decode
from monitor.remote import Remote
from tests.support.clocked import ClockedDaemon
from tests.support.receiver import Receiver

STORE = Path(__file__).with_name("format-1")
EXPECTED = json.loads((STORE / "expected.json").read_text())
ALERT_FIELDS = ("alertname", "config", "stratum", "window", "started_at", "ended_at")


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    directory = tmp_path_factory.mktemp("format-1")
    (directory / "monitor-data").mkdir()
    shutil.copy(STORE / "monitor.db", directory / "monitor-data")
    with Receiver() as receiver:
        daemon = ClockedDaemon(directory, f'notify.webhooks = ["{receiver.url}"]')
        daemon.control(wall=EXPECTED["now"] - time.time())
        with daemon:
            yield daemon, receiver


def test_every_figure_and_verdict_returns(opened):
    stats = opened[0].stats(window="30d")
    assert stats["verdicts"] == EXPECTED["verdicts"]
    found = {f"{r['config']} {r['stratum']} {r['measure']}": r for r in stats["series"]}
    assert found.keys() == EXPECTED["figures"].keys()
    for key, expected in EXPECTED["figures"].items():
        figures = [found[key][name] for name in ("tickets", "mean", "ticket_sigma")]
        assert figures == pytest.approx(expected, abs=1e-9), key


def test_alerts_and_their_history_return(opened):
    found = [[alert[name] for name in ALERT_FIELDS] for alert in opened[0].alerts(history="true")]
    assert sorted(found, key=str) == sorted(EXPECTED["alerts"], key=str)


def test_the_waiting_messages_are_delivered(opened):
    messages = opened[1].wait_for(len(EXPECTED["messages"]))
    assert [[m["groupLabels"]["config"], m["status"]] for m in messages] == EXPECTED["messages"]


def test_every_field_of_an_event_returns(opened):
    with Remote(opened[0].url) as remote:
        batch = next(r for r in map(decode, remote.log(["full"])) if isinstance(r, Batch))
    texts = {name: column.to_list()[0] for name, column in batch.texts.items()}
    numbers = {name: column[0] for name, column in batch.numbers.items()}
    assert texts | numbers == EXPECTED["first_full_event"]
    assert opened[0].post(EXPECTED["retry"]).json()["duplicates"] == 1

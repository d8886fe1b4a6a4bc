import random
import resource
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support import chaos
from tests.support.daemon import Daemon, eventually, run_monitor
from tests.support.needs import missing
from tests.support.receiver import Receiver


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return chaos.stored(tmp_path_factory.mktemp("original"), 25_000)


@pytest.fixture
def events(original, tmp_path):
    """Puts a store with a checkpoint in `tmp_path`, and gives what it holds."""
    shutil.copytree(original[0], tmp_path / "monitor-data")
    return original[1]


def test_a_disk_that_fills_is_reported_refused_and_recovered_from(start_daemon):
    if not hasattr(resource, "prlimit"):
        missing("limiting another process's files needs Linux")
    with Receiver() as receiver:
        daemon = start_daemon(f'notify.webhooks = ["{receiver.url}"]')

        def limit(size):
            resource.prlimit(
                daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY)
            )

        kept = chaos.fill_and_free(
            daemon, receiver, lambda: limit(400_000), lambda: limit(resource.RLIM_INFINITY)
        )
    assert kept > 0


def test_a_second_daemon_on_the_same_directory_is_refused(daemon):
    second = run_monitor("serve", env={"MONITOR_LISTEN": "127.0.0.1:0"}, cwd=daemon.directory)
    assert second.returncode == 2
    assert "another monitor is using" in second.stderr


def test_a_store_from_a_newer_release_is_refused(events, tmp_path):
    with closing(sqlite3.connect(tmp_path / "monitor-data/monitor.db")) as database:
        database.execute("PRAGMA user_version = 99")
    assert chaos.open_damaged(tmp_path, events) == "refused"
    assert "store format 99" in (tmp_path / "daemon.log").read_text()


@pytest.mark.parametrize("damage", [chaos.cut_short, lambda path, _: path.write_bytes(b"")])
def test_a_damaged_database_is_reported_and_kept(events, tmp_path, damage):
    damage(tmp_path / "monitor-data/monitor.db", random.Random(0))
    assert chaos.open_damaged(tmp_path, events) == "refused"


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.state", chaos.cut_short),
        ("*.rows", chaos.flip_bytes),
        ("*.rows", lambda p, _: p.unlink()),
    ],
)
def test_a_damaged_checkpoint_is_reported_kept_and_rebuilt(events, tmp_path, pattern, damage):
    damage(next(tmp_path.glob(f"monitor-data/checkpoint/{pattern}")), random.Random(0))
    assert chaos.open_damaged(tmp_path, events) == "right"
    assert "checkpoint_unusable" in (tmp_path / "daemon.log").read_text()
    assert any(tmp_path.glob("monitor-data/checkpoint.damaged/*.state"))


def test_a_rotten_record_is_reported_stops_a_replay_and_can_be_salvaged_around(events, tmp_path):
    with closing(sqlite3.connect(tmp_path / "monitor-data/monitor.db")) as database, database:
        (blob,) = database.execute("SELECT record FROM log WHERE position = 2").fetchone()
        rotten = blob[:900] + bytes([blob[900] ^ 1]) + blob[901:]
        database.execute("UPDATE log SET record = ? WHERE position = 2", (rotten,))
    with Daemon(tmp_path) as daemon:
        eventually(lambda: "1 of the log's records are damaged" in daemon.stats()["notices"][-1])
        chaos.assert_holds(daemon, events)
        daemon.stop()
    shutil.rmtree(tmp_path / "monitor-data/checkpoint")
    assert chaos.open_damaged(tmp_path, events) == "refused"

    target = tmp_path / "salvaged/monitor-data/monitor.db"
    target.parent.mkdir(parents=True)
    assert "record 2" in run_monitor("backup", target, cwd=tmp_path).stderr
    assert "Left out 500" in run_monitor("backup", "--salvage", target, cwd=tmp_path).stdout
    assert chaos.open_damaged(tmp_path / "salvaged", events[:500] + events[1000:]) == "right"


def test_narrowing_a_range_or_dropping_a_measure_destroys_no_event(events, tmp_path):
    narrow = "measures.quality.min = 3\nmeasures.latency = false\nwindows.21d.period = '1d'"
    with Daemon(tmp_path, narrow) as daemon:
        rows = daemon.stats(stratum="_all", window="21d")["series"]
        kept = sum(event["quality"] >= 3 for event in events)
        assert [(row["measure"], row["tickets"]) for row in rows] == [("quality", kept)]
        daemon.stop()
    with Daemon(tmp_path) as daemon:
        chaos.assert_holds(daemon, events)


def test_a_backup_under_load_restores_whole_batches_and_all_acknowledged_before_it(
    daemon, tmp_path
):
    sent, stop = [], threading.Event()

    def produce():
        rng = random.Random(0)
        while not stop.wait(0.005):
            batch = chaos.tickets(rng, "a", len(sent), 50, time.time())
            daemon.post(batch).raise_for_status()
            sent.extend(batch)

    target = tmp_path / "restored/monitor-data/monitor.db"
    target.parent.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        producer = pool.submit(produce)
        before = eventually(lambda: len(sent))
        backup = run_monitor("backup", target, cwd=daemon.directory)
        stop.set()
        producer.result()
    assert [path.name for path in target.parent.iterdir()] == ["monitor.db"], backup.stderr
    assert run_monitor("backup", target, cwd=daemon.directory).returncode == 2
    with Daemon(tmp_path / "restored") as restored:
        held = restored.figures("a")["tickets"]
        assert before <= held <= len(sent)
        assert held % 50 == 0
        assert f"{held:,} events" in backup.stdout
        chaos.assert_holds(restored, sent[:held])


def test_a_backup_that_would_lack_the_clusters_events_is_refused(events, tmp_path):
    ended = run_monitor("backup", "copy", env={"MONITOR_STORE": "nats://127.0.0.1:1"}, cwd=tmp_path)
    assert (ended.returncode, "nats stream backup" in ended.stderr) == (2, True)

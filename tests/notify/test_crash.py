import random
import subprocess
import sys
from itertools import groupby
from pathlib import Path

from tests.support.daemon import eventually
from tests.support.receiver import DISCONNECT, HANG

EPISODES = 150
KILLS = 6


def test_sigkill_loses_and_reorders_nothing_and_repeats_at_most_one_message(tmp_path, receiver):
    chance = random.Random(7)
    receiver.script(*chance.choices([200, 500, 429, DISCONNECT], [7, 1, 1, 1], k=300))
    receiver.script(HANG)
    command = [sys.executable, "-m", "tests.notify.flapper", tmp_path, receiver.url, str(EPISODES)]
    root = Path(__file__).parents[2]
    for _ in range(KILLS):
        wanted = len(receiver.requests) + chance.randint(1, 8)
        with subprocess.Popen(command, cwd=root) as process:
            try:
                eventually(lambda wanted=wanted: len(receiver.requests) >= wanted)
            finally:
                process.kill()
    subprocess.run(command, check=True, timeout=120, cwd=root)

    heard = [(sent["alerts"][0]["startsAt"], sent["status"]) for sent in receiver.accepted]
    starts = sorted({start for start, _ in heard})
    assert len(starts) == EPISODES
    expected = [(start, status) for start in starts for status in ("firing", "resolved")]
    assert [message for message, _ in groupby(heard)] == expected
    assert len(heard) <= len(expected) + KILLS

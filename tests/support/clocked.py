"""The real daemon on a clock that a test moves, with faults that a test can switch on."""

import asyncio
import json
import sys
import time
from datetime import datetime
from pathlib import Path

from tests.support.daemon import Daemon, eventually

CONTROLS = "controls.json"


class ClockedDaemon(Daemon):
    """Its loops never sleep long, and it makes a checkpoint every `checkpoint_events`."""

    def __init__(self, directory, settings="", checkpoint_events=10**9, env=None):
        env = {"PYTHONPATH": str(Path(__file__).parents[2])} | (env or {})
        super().__init__(directory, settings, env, [sys.executable, "-m", __name__])
        self.controls = {"wall": 0, "monotonic": 0, "fault": None}
        self.control(checkpoint_events=checkpoint_events)

    def control(self, **changes):
        self.controls |= changes
        draft = self.directory / "controls.draft"
        draft.write_text(json.dumps(self.controls))
        draft.rename(self.directory / CONTROLS)

    def now(self):
        return time.time() + self.controls["wall"]

    def jump(self, seconds):
        """The wall clock alone moves."""
        self._move(wall=self.controls["wall"] + seconds)

    def advance(self, seconds):
        """Time passes."""
        self._move(**{name: self.controls[name] + seconds for name in ("wall", "monotonic")})

    def _move(self, **offsets):
        self.control(**offsets)

        def follows():
            reply = self.get("/v1/stats", config="none")
            at = reply.is_success and datetime.fromisoformat(reply.json()["evaluated_at"])
            return at and abs(at.timestamp() - self.now()) < 30

        eventually(follows)


def _controls():
    return json.loads(Path(CONTROLS).read_text())


class _Clock:
    def now(self):
        return time.time() + _controls()["wall"]

    def monotonic(self):
        return time.monotonic() + _controls()["monotonic"]

    async def sleep(self, seconds):
        await asyncio.sleep(min(seconds, 0.1))


def _serve():
    from monitor.engine.engine import Engine
    from monitor.server import daemon, service
    from monitor.settings.load import load_settings

    service._CHECKPOINT_EVENTS = _controls()["checkpoint_events"]
    fold = Engine.fold

    def faulty_fold(*arguments):
        while _controls()["fault"] == "hang":
            time.sleep(0.05)
        if _controls()["fault"] == "crash":
            raise RuntimeError("a planted fault")
        fold(*arguments)

    Engine.fold = faulty_fold
    sys.exit(daemon.serve(load_settings, _Clock()))


if __name__ == "__main__":
    _serve()

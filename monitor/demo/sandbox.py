"""The real daemon as a child process, with default settings and data that is thrown away."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from monitor.errors import UserError
from monitor.text import printable

_HOST = "127.0.0.1"


class _LogLine(msgspec.Struct):
    event: str
    url: str = ""


@contextmanager
def throwaway_daemon(port: int) -> Iterator[str]:
    """Yields its URL: on loopback, at `port` if that is free."""
    # It sees none of the user's settings, so it can neither page anyone nor touch their data.
    env = {name: x for name, x in os.environ.items() if not name.upper().startswith("MONITOR_")}
    env |= {"MONITOR_LISTEN": f"{_HOST}:{_if_free(port)}", "MONITOR_LOG_FORMAT": "json"}
    with TemporaryDirectory(prefix="monitor-demo-") as directory:
        log_file = Path(directory, "daemon.log")
        command = [sys.executable, "-m", "monitor", "serve"]
        with (
            log_file.open("wb") as log,
            subprocess.Popen(command, cwd=directory, env=env, stderr=log) as process,
        ):
            try:
                yield _await_url(process, log_file)
            finally:
                # There is nothing worth draining or saving.
                process.kill()


def _if_free(port: int) -> int:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError:
        return 0
    return port


def _await_url(process: subprocess.Popen[bytes], log_file: Path) -> str:
    while process.poll() is None:
        for line in log_file.read_bytes().splitlines():
            with suppress(msgspec.DecodeError):
                if (logged := msgspec.json.decode(line, type=_LogLine)).event == "listening":
                    return logged.url
        time.sleep(0.05)
    last_words = log_file.read_text(errors="replace").strip().rpartition("\n")[2]
    raise UserError(f"the demo's daemon did not start: {printable(last_words)}")

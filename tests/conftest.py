from contextlib import ExitStack
from itertools import count

import pytest

from tests.support.daemon import Daemon


@pytest.fixture
def start_daemon(tmp_path):
    """Starts a real daemon with the given TOML settings. It is killed when the test ends."""
    numbers = count()
    with ExitStack() as stack:
        yield lambda settings="", **options: stack.enter_context(
            Daemon(tmp_path / f"daemon-{next(numbers)}", settings, **options)
        )


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()

import pytest

from tests.support.clocked import ClockedDaemon
from tests.support.daemon import Daemon
from tests.support.receiver import Receiver


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """One daemon with default settings, for tests that each keep to a config of their own."""
    with Daemon(tmp_path_factory.mktemp("shared")) as daemon:
        yield daemon


@pytest.fixture
def config(request):
    return request.node.name[-200:].strip()


@pytest.fixture
def clocked(tmp_path):
    with ClockedDaemon(tmp_path) as daemon:
        yield daemon


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver

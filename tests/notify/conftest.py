import pytest

from tests.notify.rig import Rig
from tests.support.receiver import Receiver


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def rig(tmp_path):
    rig = Rig(tmp_path / "data")
    yield rig
    await rig.stop()


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def other():
    with Receiver() as receiver:
        yield receiver

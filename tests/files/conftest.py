import pytest

from monitor.files import delimited
from monitor.files.options import ReadOptions
from monitor.files.read import read_events
from monitor.settings.schema import Settings


@pytest.fixture(params=["small", "large"])
def read(request, tmp_path, monkeypatch):
    """Reads text or bytes as a file. Each test also runs on the path that large files take."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "LARGE", 1)

    def read(content, name="scores.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_events([path], ReadOptions(**options), Settings().policy())

    return read

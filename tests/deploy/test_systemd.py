import subprocess
import sys
from pathlib import Path

from tests.deploy.shipped import DEPLOY
from tests.support.needs import program
from tests.support.prometheus import check

UNIT = DEPLOY / "systemd/stability-monitor.service"


def test_the_unit_verifies_without_a_warning(tmp_path):
    # It insists that the command exists.
    unit = tmp_path / UNIT.name
    here = str(Path(sys.executable).parent)
    unit.write_text(UNIT.read_text().replace("/opt/stability-monitor/bin", here))
    result = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_systemd_rates_the_units_exposure_at_most_2_of_10():
    check(program("systemd-analyze"), "security", "--offline=true", "--threshold=20", UNIT)

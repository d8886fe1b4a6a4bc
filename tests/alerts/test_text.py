import re
from pathlib import Path

import numpy as np
import pytest

from monitor.alerts import book
from monitor.alerts.causes import swing_shares
from monitor.server.store_watch import ALERT_NAME as STORE_FAILING
from tests.support.core import MINUTE, NOON
from tests.support.desk import Desk


def alert_on(periods, gate, config="a"):
    """`periods` holds, for each minute, the scores of each stratum."""
    desk = Desk(now=NOON)
    for age, strata in enumerate(reversed(periods)):
        for stratum, quality in strata.items():
            desk.send(config, stratum, at=NOON - age * MINUTE, quality=quality)
    desk.snapshot()
    found = desk.firing(gate=gate, stratum="_all", window="30m")
    return found[0]


def test_a_sigma_alert_gives_the_figure_the_evidence_the_worst_periods_and_the_stratum():
    good, bad = ({"billing": [4] * 50, "security": [score] * 50} for score in (5, 2))
    alert = alert_on([good, bad] * 5, "sigma")
    assert alert.summary == (
        "a: quality sigma is 0.787, 0.537 over its limit of 0.25"
        " (30m window, 1,000 tickets in 10 periods)"
    )
    evidence, worst, strata, mix = alert.description.splitlines()
    assert "sampling noise alone would give 0.0795" in evidence
    assert worst.startswith("Worst periods: 2027-01-04 12:00 UTC at 3 (100 tickets); ")
    assert strata == "Strata with most of the swing: security 100% (mean 3.5, 50% of tickets)."
    assert mix.startswith("Ticket mix: 0% ")


def test_a_swing_of_steady_strata_is_called_ticket_mix():
    easy, hard = ({"easy": [5] * n, "hard": [3] * (100 - n)} for n in (90, 30))
    assert "Ticket mix: 100% " in alert_on([easy, hard] * 5, "sigma").description


def test_a_stratum_that_came_only_in_a_bad_spell_is_not_ticket_mix():
    count = np.array([[50.0, 50, 50, 50], [0, 0, 20, 20]])
    mean = np.array([[4.0, 4, 3, 3], [0, 0, 3, 3]])
    shares, mix = swing_shares(count, mean)
    assert mix == pytest.approx(0, abs=1e-6)
    assert shares.sum() == pytest.approx(1)


def test_a_mean_alert_names_the_strata_behind_the_shortfall():
    alert = alert_on([{"fine": [4] * 50, "low": [3] * 25, "worst": [1] * 25}], "mean")
    assert re.search(r"shortfall: worst 75% \(mean 1, .*\); low 25% ", alert.description)


def test_names_cannot_add_lines_or_escape_codes():
    alert = alert_on([{"x\ny\x1b[31m": [1] * 50, "z": [4] * 50}], "mean", config="a\nb")
    assert alert.config == "a\nb"
    assert alert.summary.startswith(r"a\nb: ")
    assert all(line.isprintable() for line in alert.description.splitlines())
    assert r"x\ny\x1b[31m" in alert.description


def test_every_alert_has_a_runbook():
    text = (Path(book.__file__).parent / "runbooks.md").read_text(encoding="utf-8")
    alerts = {*book.GATE_ALERTS.values(), book.DRIFT, book.NO_DATA, STORE_FAILING}
    assert set(re.findall(r"^## (Stability\w+)$", text, re.MULTILINE)) == alerts

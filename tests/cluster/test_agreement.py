from monitor.alerts.book import moment
from monitor.cluster.agreement import Agreement
from monitor.snapshot import Alert


def alert(config, started=0):
    labels = {"stratum": "_all", "measure": "quality", "window": "30m", "gate": "mean"}
    return Alert(
        alertname="StabilityMean",
        config=config,
        severity="critical",
        started_at=moment(started),
        summary="",
        **labels,
    )


def seen(own, own_at, holders, holders_at):
    agreement = Agreement()
    agreement.own.see(own, own_at)
    agreement.holder.see(holders, holders_at)
    return agreement


def test_a_standby_waits_to_see_for_itself_and_then_takes_the_holders_alerts():
    agreement = seen([alert("a", 21), alert("b")], 21, [alert("a", 20), alert("c")], 20)
    assert agreement.settle(21.5, at_once=False) is None
    assert agreement.settle(24, at_once=False) == [alert("a", 20), alert("c")]


def test_a_take_over_keeps_what_the_last_holder_did_not_live_to_see():
    agreement = seen([alert("ends"), alert("only here")], 0, [alert("ends"), alert("missed")], 99)
    agreement.own.see([alert("only here"), alert("starts", 101)], 101)
    assert agreement.settle(100, at_once=True) == [alert("starts", 101), alert("missed")]


def test_a_standby_with_tighter_gates_gives_way_once_and_again_when_it_takes_over():
    agreement = seen([alert("a")], 0, [], 0)
    assert agreement.settle(10, at_once=False) == []
    agreement.own.see([], None)
    agreement.own.see([alert("a", 11)], 11)
    assert [agreement.settle(now, at_once=False) for now in (12, 20, 30)] == [None] * 3
    # No one has been told of it. Dropped now, it starts anew, and this time is sent.
    assert agreement.settle(40, at_once=True) == []

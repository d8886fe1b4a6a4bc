from tests.metrics import manual


def test_the_manual_lists_the_metrics_as_they_are_declared():
    assert manual.PAGE.read_text() == manual.current(), "run `python -m tests.metrics.manual`"

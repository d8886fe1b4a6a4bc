from monitor.store.retention import TrustedTime
from tests.support.core import DAY, HOUR, NOON

RETENTION = 35 * DAY


def test_a_steady_clock_is_followed():
    assert TrustedTime(NOON).advanced(60, NOON + 61, RETENTION) == TrustedTime(NOON + 61)


def test_a_clock_that_steps_back_is_followed_at_once():
    assert TrustedTime(NOON, HOUR).advanced(60, NOON - DAY, RETENTION) == TrustedTime(NOON - DAY)


def test_a_jump_forward_is_believed_only_after_a_week_of_running():
    trusted, jumped = TrustedTime(NOON), NOON + 365 * DAY
    for day in range(1, 8):
        trusted = trusted.advanced(DAY, jumped + day * DAY, RETENTION)
        assert trusted.time == NOON + day * DAY
    assert trusted.advanced(60, jumped + 7 * DAY, RETENTION).time == jumped + 7 * DAY

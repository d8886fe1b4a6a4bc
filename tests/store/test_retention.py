from monitor.store.retention import TrustedTime
from tests.support.core import DAY, HOUR, NOON

RETENTION = 35 * DAY


def test_a_steady_clock_is_followed():
    assert TrustedTime(NOON).advanced(60, NOON + 61, RETENTION) == TrustedTime(NOON + 61)


def test_a_clock_that_steps_back_is_followed_at_once():
    assert TrustedTime(NOON, HOUR, HOUR).advanced(60, NOON - DAY, RETENTION) == TrustedTime(
        NOON - DAY
    )


def test_a_jump_forward_is_believed_only_after_a_week_of_running():
    trusted, jumped = TrustedTime(NOON), NOON + 365 * DAY
    for day in range(1, 9):
        trusted = trusted.advanced(DAY, jumped + day * DAY, RETENTION)
        assert trusted.time == NOON + day * DAY
    assert trusted.advanced(60, jumped + 8 * DAY, RETENTION).time == jumped + 8 * DAY


def test_a_jump_does_not_inherit_the_wait_of_an_earlier_downtime():
    nearly_believed = TrustedTime(NOON, ahead=HOUR, doubted_for=7 * DAY)
    jumped = nearly_believed.advanced(60, NOON + 365 * DAY, RETENTION)
    assert jumped.advanced(DAY, NOON + 366 * DAY, RETENTION).time == NOON + 60 + DAY

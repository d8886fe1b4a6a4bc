"""Sends each receiver a made-up alert, by the path that real ones take but with no retry."""

import asyncio
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from msgspec import Struct, structs

from monitor.clock import Clock
from monitor.notify.incidents import Incident, Notice, advance
from monitor.notify.receivers.base import Receiver
from monitor.notify.transport import DeliveryError, Transport
from monitor.snapshot import Alert

# Alertmanager passes on nothing that ends within its `group_wait`, 30 s by default.
_ALERTMANAGER_HOLD = timedelta(minutes=2)


class Trial(Struct, frozen=True):
    receiver: str
    accepted: bool
    error: str | None = None


async def try_receivers(receivers: Sequence[Receiver], clock: Clock) -> list[Trial]:
    # A config of its own, so that the test can resolve no real page and hide behind no earlier one.
    config = f"notify-test-{secrets.token_hex(3)}"
    async with Transport() as transport:
        return await asyncio.gather(*(_try(r, config, transport, clock) for r in receivers))


async def _try(receiver: Receiver, config: str, transport: Transport, clock: Clock) -> Trial:
    try:
        for number, notice in enumerate(_notices(receiver, config, clock.now())):
            await clock.sleep(number * receiver.spacing)
            await receiver.send(notice, transport, clock.now())
    except DeliveryError as error:
        return Trial(receiver.name, accepted=False, error=str(error))
    return Trial(receiver.name, accepted=True)


def _notices(receiver: Receiver, config: str, now: float) -> list[Notice]:
    moment = datetime.fromtimestamp(now, UTC)
    alert = Alert(
        alertname="StabilityTest",
        config=config,
        stratum="",
        measure="",
        window="",
        gate="",
        severity=receiver.min_severity,
        started_at=moment,
        summary="This is a test of alert delivery. Nothing is wrong.",
        description="Someone ran `monitor notify-test`.",
    )
    if not receiver.direct:
        expiring = structs.replace(alert, ended_at=moment + _ALERTMANAGER_HOLD)
        return [Notice(created_at=now, firing=[expiring])]
    ended = structs.replace(alert, ended_at=moment, ending="the test is over")
    incident, opening = advance(Incident(), config, [alert], [], now)
    _, closing = advance(incident or Incident(), config, [], [ended], now)
    return [notice for notice in (opening, closing) if notice]

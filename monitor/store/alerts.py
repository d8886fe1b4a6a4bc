"""Alerts, firing and past, and the incidents that they make. Every write can be repeated."""

from collections.abc import Callable
from sqlite3 import Connection
from typing import TypeVar

from msgspec import Struct, json, msgpack, structs

from monitor.snapshot import Alert

T = TypeVar("T")


def save_alert(connection: Connection, alert: Alert) -> None:
    # A rule may leave NumPy numbers or infinities in its state; JSON could hold neither.
    state = {k: v if isinstance(v, str) else float(v) for k, v in alert.state.items()}
    connection.execute(
        "INSERT OR REPLACE INTO alerts VALUES (?, ?, ?, ?)",
        (
            json.encode(alert.key).decode(),
            alert.started_at.timestamp(),
            alert.ended_at and alert.ended_at.timestamp(),
            msgpack.encode(structs.replace(alert, state=state)),
        ),
    )


def delete_alert(connection: Connection, alert: Alert) -> None:
    connection.execute(
        "DELETE FROM alerts WHERE labels = ? AND started_at = ?",
        (json.encode(alert.key).decode(), alert.started_at.timestamp()),
    )


def keep_only(connection: Connection, wanted: Callable[[str], bool]) -> None:
    """Forget the firing alerts and the incidents of other configs, without ending them."""
    for alert in firing_alerts(connection):
        if not wanted(alert.config):
            delete_alert(connection, alert)
            save_incident(connection, alert.config, None)


def firing_alerts(connection: Connection) -> list[Alert]:
    rows = connection.execute("SELECT alert FROM alerts WHERE ended_at IS NULL ORDER BY started_at")
    return [msgpack.decode(alert, type=Alert) for (alert,) in rows]


def ended_alerts(connection: Connection, limit: int) -> list[Alert]:
    """Those that ended last, newest first."""
    rows = connection.execute(
        "SELECT alert FROM alerts WHERE ended_at IS NOT NULL ORDER BY ended_at DESC LIMIT ?",
        (limit,),
    )
    return [msgpack.decode(alert, type=Alert) for (alert,) in rows]


def delete_ended(connection: Connection, before: float) -> None:
    connection.execute("DELETE FROM alerts WHERE ended_at < ?", (before,))


def save_incident(connection: Connection, config: str, incident: Struct | None) -> None:
    """None says that the config's incident is over."""
    if incident is None:
        connection.execute("DELETE FROM incidents WHERE config = ?", (config,))
    else:
        row = (config, msgpack.encode(incident))
        connection.execute("INSERT OR REPLACE INTO incidents VALUES (?, ?)", row)


def open_incidents(connection: Connection, shape: type[T]) -> dict[str, T]:
    rows = connection.execute("SELECT config, incident FROM incidents")
    return {config: msgpack.decode(incident, type=shape) for config, incident in rows}

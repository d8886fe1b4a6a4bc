"""Messages that wait for their receivers. Every write can be repeated."""

from collections.abc import Mapping
from sqlite3 import Connection
from typing import TypeVar

from msgspec import Struct, msgpack

T = TypeVar("T")


def save_receivers(connection: Connection, names: Mapping[str, str]) -> None:
    """Replace the known receivers, given as names by digest."""
    connection.execute("DELETE FROM receivers")
    connection.executemany("INSERT INTO receivers VALUES (?, ?)", names.items())


def known_receivers(connection: Connection) -> dict[str, str]:
    return dict(connection.execute("SELECT digest, name FROM receivers"))


def save_message(connection: Connection, position: int, digest: str, message: Struct) -> None:
    row = (position, digest, msgpack.encode(message))
    connection.execute("INSERT OR REPLACE INTO outbox VALUES (?, ?, ?)", row)


def delete_message(connection: Connection, position: int) -> None:
    connection.execute("DELETE FROM outbox WHERE position = ?", (position,))


def waiting_messages(connection: Connection, shape: type[T]) -> list[tuple[int, str, T]]:
    """Each message's position, its receiver's digest and itself, oldest first."""
    rows = connection.execute("SELECT position, receiver, message FROM outbox ORDER BY position")
    return [(position, digest, msgpack.decode(blob, type=shape)) for position, digest, blob in rows]

"""Single values that the store keeps about itself."""

from sqlite3 import Connection
from typing import TypeVar

T = TypeVar("T", int, float, str)

IDENTITY = "identity"


def get(connection: Connection, key: str, default: T) -> T:
    row = connection.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return default if row is None else type(default)(row[0])


def put(connection: Connection, key: str, value: float | str) -> None:
    connection.execute("REPLACE INTO meta VALUES (?, ?)", (key, value))

"""The SQLite file: opening it safely, and running each piece of work as one transaction."""

import asyncio
import fcntl
import os
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from monitor.errors import UserError

FORMAT = 1
FILE_NAME = "monitor.db"
_APPLICATION_ID = int.from_bytes(b"StMo")

T = TypeVar("T")


class StoreUnavailable(Exception):
    """The work was not done, or is not known to be. It is safe to try again."""


def damaged(path: Path, cause: object) -> UserError:
    return UserError(
        f"{path} is damaged ({cause}). It has been left as it is:"
        " restore a backup, try `monitor backup --salvage`, or move the directory aside"
    )


class Database:
    """Owns a data directory. All writes go through one thread, in the order they are asked for."""

    def __init__(self, directory: Path) -> None:
        """Raises UserError if the directory is in use, unusable, damaged or of a newer format."""
        self.directory = directory
        self.path = directory / FILE_NAME
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = _lock(directory)
            try:
                # SQLite gives its -wal and -shm files the mode of this one.
                os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
                self._connection = _open(self.path)
            except BaseException:
                os.close(self._lock)
                raise
        except OSError as error:
            raise UserError(f"data_dir: cannot use {directory}: {error.strerror}") from None
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="database")

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do `work` in a transaction, and return once that is synced to disk.

        Raises StoreUnavailable, with nothing of the work kept, if it cannot commit.
        """
        return await asyncio.wrap_future(self._writer.submit(self._transact, work))

    def _transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            with self._connection:
                return work(self._connection)
        except sqlite3.DatabaseError as error:
            raise StoreUnavailable(str(error)) from error

    def close(self) -> None:
        self._writer.shutdown()
        self._connection.close()
        os.close(self._lock)


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """A read-only connection, which never waits for the writer. Raises UserError on damage."""
    try:
        uri = f"{path.resolve().as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as connection:
            yield connection
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        raise _refusal(path, error) from None


def _lock(directory: Path) -> int:
    descriptor = os.open(directory / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise UserError(f"data_dir: another monitor is using {directory}") from None
    return descriptor


def check_format(connection: sqlite3.Connection, path: Path) -> bool:
    """Whether the file holds a store. False if it is empty; raises UserError for anything else."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    if not connection.execute("SELECT 1 FROM sqlite_schema").fetchone():
        return False
    if application != _APPLICATION_ID:
        raise damaged(path, "it is not a monitor's database")
    if version != FORMAT:
        raise UserError(
            f"{path} has store format {version}, and this release reads format {FORMAT}."
            " Run the release that wrote it, or a later one"
        )
    return True


def _open(path: Path) -> sqlite3.Connection:
    # Look before opening for writing, which would fold the WAL into a damaged file.
    with reading(path) as reader:
        exists = check_format(reader, path)
        if not exists and any(path.parent.glob("checkpoint/*.state")):
            raise damaged(path, "it is empty, though a checkpoint shows that it held events")
        (finding,) = reader.execute("PRAGMA quick_check(1)").fetchone()
        if finding != "ok":
            raise damaged(path, " ".join(finding.split()))
    try:
        connection = sqlite3.connect(path, check_same_thread=False)
        if not exists:
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")  # macOS does not reach the disk without it.
        connection.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")
        if not exists:
            schema = files(__package__).joinpath("schema.sql").read_text()
            connection.executescript(
                f"BEGIN; {schema} PRAGMA application_id = {_APPLICATION_ID};"
                f" PRAGMA user_version = {FORMAT}; COMMIT;"
            )
    except sqlite3.DatabaseError as error:
        raise _refusal(path, error) from None
    return connection


def is_surroundings(error: Exception) -> bool:
    """Whether the disk, a permission or a lock is to blame, and not the file's content."""
    causes = ("CANTOPEN", "FULL", "IOERR", "READONLY", "PERM", "BUSY", "LOCKED", "NOMEM")
    return getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(causes)


def _refusal(path: Path, error: Exception) -> UserError:
    if is_surroundings(error):
        return UserError(f"cannot open {path}: {error}")
    return damaged(path, error)

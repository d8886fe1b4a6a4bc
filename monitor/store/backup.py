"""A consistent copy of the database, also while the daemon writes to it."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from uuid import uuid4

from monitor.errors import UserError
from monitor.events.batch import Batch
from monitor.store import meta
from monitor.store.database import FILE_NAME, check_format, is_surroundings, reading
from monitor.store.scrub import delete_damaged
from monitor.store.sqlite_log import read_page


def back_up(data_dir: Path, target: Path, *, salvage: bool = False) -> tuple[int, int]:
    """Write a new, verified file. Returns how many events it holds, and how many were left out.

    A damaged record raises UserError, unless `salvage` says to leave it out.
    """
    source = data_dir / FILE_NAME
    if not source.is_file():
        raise UserError(f"there is no {source}; name the daemon's settings with --settings")
    if target.exists():
        raise UserError(f"{target} exists, and a backup never overwrites")
    partial = target.with_name(f".{target.name}.{uuid4().hex}")
    try:
        os.close(os.open(partial, os.O_CREAT | os.O_EXCL, 0o600))
        with reading(source) as original, closing(sqlite3.connect(partial)) as copy:
            check_format(original, source)
            try:
                original.backup(copy)
            except sqlite3.DatabaseError as error:
                if is_surroundings(error):
                    raise UserError(f"cannot write {target}: {error}") from None
                raise
            copy.execute("PRAGMA journal_mode = DELETE")
            # Restored, the copy is a new log: no checkpoint of the original fits it.
            with copy:
                meta.put(copy, meta.IDENTITY, uuid4().hex)
                lost = delete_damaged(copy) if salvage else 0
            events = _count_events(copy, source)
        partial.rename(target)
    except OSError as error:
        raise UserError(f"cannot write {target}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)
    return events, lost


def _count_events(connection: sqlite3.Connection, source: Path) -> int:
    """Reading each record checks its checksum."""
    events = after = 0
    while page := read_page(connection, source, after):
        events += sum(len(record) for _, record in page if isinstance(record, Batch))
        after = page[-1][0]
    return events

-- Store format 1. A change needs a new format number and a migration.

CREATE TABLE meta (
    key TEXT PRIMARY KEY,
    value NOT NULL
);

-- The truth, in order. A record is a batch of events or an operator's command.
CREATE TABLE log (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    newest_time REAL NOT NULL,
    events INTEGER NOT NULL,
    record BLOB NOT NULL
);
CREATE INDEX log_by_age ON log (newest_time);

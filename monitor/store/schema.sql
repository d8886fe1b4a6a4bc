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

-- One row for each episode of an alert. It is firing while ended_at is null.
CREATE TABLE alerts (
    labels TEXT NOT NULL,
    started_at REAL NOT NULL,
    ended_at REAL,
    alert BLOB NOT NULL,
    PRIMARY KEY (labels, started_at)
);
CREATE INDEX alerts_by_end ON alerts (ended_at);

-- What direct receivers have been told of each config that has alerts firing.
CREATE TABLE incidents (
    config TEXT PRIMARY KEY,
    incident BLOB NOT NULL
);

-- A receiver's address is a secret, so it is known here by a digest.
CREATE TABLE receivers (
    digest TEXT PRIMARY KEY,
    name TEXT NOT NULL
);

-- Messages that their receiver has not yet accepted, in order.
CREATE TABLE outbox (
    position INTEGER PRIMARY KEY,
    receiver TEXT NOT NULL,
    message BLOB NOT NULL
);

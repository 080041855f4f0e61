-- For each journey with a dry run: when it last ran, and what may have been written. A restart adds no dry run.
CREATE TABLE dry_runs (
    journey    TEXT PRIMARY KEY,
    started_at INTEGER NOT NULL,
    document   TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Writes that may have been sent, and whose cleanup has not been proven. A row is never pruned.
CREATE TABLE debts (
    id       TEXT PRIMARY KEY,
    document TEXT NOT NULL
) STRICT;

-- For each journey that awaits check-ins: when the next is due, and how the last went. Runs cannot say that, since a
-- new journey has none, and a monthly job's are pruned.
CREATE TABLE check_ins (
    journey  TEXT PRIMARY KEY,
    document TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE deploys (
    service  TEXT NOT NULL,
    at       INTEGER NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (service, at)
) STRICT, WITHOUT ROWID;

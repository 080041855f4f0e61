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

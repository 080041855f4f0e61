-- Times are Unix milliseconds. A "document" is the JSON form of the Go type of the table's name.

-- Journeys (kind 0) and services (kind 1).
CREATE TABLE subjects (
    id       INTEGER PRIMARY KEY,
    kind     INTEGER NOT NULL,
    name     TEXT NOT NULL,
    last_run INTEGER NOT NULL DEFAULT 0,
    last_bad INTEGER NOT NULL DEFAULT 0,
    UNIQUE (kind, name)
) STRICT;

-- What stays the same from run to run: service, location, target, and each step's name, method and URL.
CREATE TABLE outlines (
    id       INTEGER PRIMARY KEY,
    document TEXT NOT NULL UNIQUE
) STRICT;

-- Append-only and without an index: one on (journey, time) would rewrite a page for every row. Instead each row says
-- how many rows back its journey's previous run is, and its previous run that did not pass.
CREATE TABLE runs (
    id          INTEGER PRIMARY KEY,
    journey     INTEGER NOT NULL,
    back        INTEGER,
    back_bad    INTEGER,
    started_at  INTEGER NOT NULL,
    duration_us INTEGER NOT NULL,
    outcome     INTEGER NOT NULL, -- pass, slow, fail
    cause       INTEGER NOT NULL, -- schedule, confirm, manual
    excuse      INTEGER NOT NULL, -- none, maintenance, network
    in_incident INTEGER NOT NULL,
    readiness   INTEGER NOT NULL, -- unknown, ready, unready
    pods_ready  INTEGER NOT NULL,
    pods_total  INTEGER NOT NULL,
    outline     INTEGER NOT NULL,
    steps       BLOB NOT NULL,    -- varints for each step: status, redirects, then total, DNS, connect, TLS and first byte in µs
    detail      TEXT              -- JSON, for a run that did not pass or was started by hand
) STRICT;

-- Keyed by time first, so that a checkpoint writes neighbouring pages.
CREATE TABLE rollups (
    span        INTEGER NOT NULL, -- hours: 1 or 24
    slot        INTEGER NOT NULL, -- spans since 1970, in UTC
    subject     INTEGER NOT NULL,
    runs        INTEGER NOT NULL,
    slow        INTEGER NOT NULL,
    failed      INTEGER NOT NULL,
    leaked      INTEGER NOT NULL,
    maintenance INTEGER NOT NULL,
    readiness   INTEGER NOT NULL, -- with the pod counts, the lowest that the runs saw
    pods_ready  INTEGER NOT NULL,
    pods_total  INTEGER NOT NULL,
    latencies   BLOB NOT NULL,    -- varint pairs: bin, count
    PRIMARY KEY (span, slot, subject)
) STRICT, WITHOUT ROWID;

-- subjects and rollups reflect the runs up to this one. Later runs are replayed when the database is opened.
CREATE TABLE checkpoint (last_run INTEGER NOT NULL) STRICT;
INSERT INTO checkpoint VALUES (0);

CREATE TABLE incidents (
    id          TEXT PRIMARY KEY,
    kind        TEXT NOT NULL,
    service     TEXT NOT NULL,
    opened_at   INTEGER NOT NULL,
    resolved_at INTEGER,
    document    TEXT NOT NULL
) STRICT;
CREATE INDEX incidents_by_time ON incidents (opened_at, id);
CREATE INDEX incidents_by_service ON incidents (service, opened_at, id);
CREATE INDEX incidents_by_kind ON incidents (kind, opened_at, id);
CREATE INDEX incidents_open ON incidents (opened_at, id) WHERE resolved_at IS NULL;

-- The document is kept until the delivery ends.
CREATE TABLE notifications (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    incident    TEXT NOT NULL,
    destination TEXT NOT NULL,
    event       TEXT NOT NULL,
    document    TEXT,
    ended_at    INTEGER,
    attempts    INTEGER NOT NULL DEFAULT 0,
    ref         TEXT NOT NULL DEFAULT '',
    error       TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX notifications_by_incident ON notifications (incident);
CREATE INDEX notifications_unsent ON notifications (seq) WHERE ended_at IS NULL;

-- probe check and probe release use this table while probe run holds the database, possibly from another version.
CREATE TABLE quarantines (
    id          TEXT PRIMARY KEY,
    released_at INTEGER,
    document    TEXT NOT NULL
) STRICT;

-- The dry runs that have been proven at some time.
CREATE TABLE proofs (digest TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE silences (
    id       TEXT PRIMARY KEY,
    until    INTEGER NOT NULL,
    document TEXT NOT NULL
) STRICT;

CREATE TABLE bulletins (
    id         TEXT PRIMARY KEY,
    changed_at INTEGER NOT NULL,
    document   TEXT NOT NULL
) STRICT;

-- What operators did.
CREATE TABLE actions (
    id       INTEGER PRIMARY KEY,
    at       INTEGER NOT NULL,
    document TEXT NOT NULL
) STRICT;

CREATE TABLE signals (
    service TEXT NOT NULL,
    hour    INTEGER NOT NULL, -- since 1970
    name    TEXT NOT NULL,
    highest REAL NOT NULL,
    PRIMARY KEY (service, hour, name)
) STRICT, WITHOUT ROWID;

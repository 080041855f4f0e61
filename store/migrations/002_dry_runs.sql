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

-- Who is signed in. The id is a digest of the cookie.
CREATE TABLE sign_ins (
    id         TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL,
    document   TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE deploys (
    service  TEXT NOT NULL,
    at       INTEGER NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (service, at)
) STRICT, WITHOUT ROWID;

-- What came back for the steps of a run that did not pass. The document gives each answer as changes to an answer_texts row.
CREATE TABLE answers (
    run        INTEGER PRIMARY KEY,
    journey    TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    aside      INTEGER NOT NULL, -- the run says nothing of what customers met
    place      INTEGER NOT NULL, -- 1 to 3 for the first of an incident, 4 for the first of a later episode, or else 0
    size       INTEGER NOT NULL,
    texts      TEXT NOT NULL,    -- a JSON list of the ids that the document refers to
    document   TEXT NOT NULL
) STRICT;
CREATE INDEX answers_by_journey ON answers (journey, started_at);

CREATE TABLE answer_texts (
    id      INTEGER PRIMARY KEY,
    journey TEXT NOT NULL,
    shape   BLOB NOT NULL, -- equal for texts that differ only in words
    size    INTEGER NOT NULL,
    text    TEXT NOT NULL
) STRICT;
CREATE INDEX answer_texts_by_shape ON answer_texts (journey, shape);

-- Both are varints, in which a row of zeros is a 0 and its length. left_out has a count for each excuse after maintenance.
-- quarters, which only a day has, gives each count for each of its quarters of an hour: they add up to a day in any zone.
ALTER TABLE rollups ADD COLUMN left_out BLOB;
ALTER TABLE rollups ADD COLUMN quarters BLOB;

-- Where in the runs table to look for the runs that started in a quarter of an hour.
CREATE TABLE run_quarters (
    quarter   INTEGER PRIMARY KEY, -- since 1970
    first_run INTEGER NOT NULL,
    last_run  INTEGER NOT NULL
) STRICT;
INSERT INTO run_quarters SELECT started_at / 900000, id, id FROM runs WHERE true ORDER BY id
    ON CONFLICT DO UPDATE SET last_run = excluded.last_run;

-- The public record: all that customers have been told. It takes over the bulletins, which are no longer written.
CREATE TABLE public_entries (
    id        TEXT PRIMARY KEY,
    kept_from INTEGER, -- null while the entry must be kept
    document  TEXT NOT NULL
) STRICT;
CREATE INDEX public_entries_by_age ON public_entries (kept_from);

-- Which services have been public, and when. Without this row, the record has yet to take over the history.
CREATE TABLE public_listings (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    document TEXT NOT NULL
) STRICT;

-- Journeys that operators have paused. A pause is kept after its end, so that a report can say what it left out.
CREATE TABLE pauses (
    id       TEXT PRIMARY KEY,
    until    INTEGER NOT NULL,
    document TEXT NOT NULL
) STRICT;

-- Maintenance that operators have scheduled, and the occurrences of the config's windows that they have changed.
CREATE TABLE windows (
    id       TEXT PRIMARY KEY,
    until    INTEGER NOT NULL, -- its end, or the end that it had before it was cut short
    document TEXT NOT NULL
) STRICT;

-- The status page's subscribers, the sign-ups that await confirmation, what has been announced, and the key that signs links.
CREATE TABLE subscriptions (
    kind       TEXT NOT NULL,
    id         TEXT NOT NULL,
    expires_at INTEGER,
    document   TEXT NOT NULL,
    PRIMARY KEY (kind, id)
) STRICT;
CREATE INDEX subscriptions_by_expiry ON subscriptions (expires_at) WHERE expires_at IS NOT NULL;

-- Episodes that an operator has called false alarms. until is the largest integer while the episode lasts.
CREATE TABLE retractions (
    id        TEXT PRIMARY KEY,
    incident  TEXT NOT NULL,
    service   TEXT NOT NULL,
    since     INTEGER NOT NULL,
    until     INTEGER NOT NULL,
    applied   INTEGER NOT NULL DEFAULT 0, -- the runs and the rollups have followed it
    uncertain INTEGER NOT NULL DEFAULT 0, -- pruned failures that may be its own, and still count
    document  TEXT NOT NULL
) STRICT;

-- What each retracted run had added to the rollups, so that it can be put back even after it has been pruned.
CREATE TABLE retracted_runs (
    run         INTEGER, -- null for the sum of several that had been pruned already
    journey     TEXT NOT NULL,
    service     TEXT NOT NULL,
    started_at  INTEGER NOT NULL,
    failed      INTEGER NOT NULL,
    slow        INTEGER NOT NULL,
    leaked      INTEGER NOT NULL,
    latency_bin INTEGER
) STRICT;
CREATE INDEX retracted_runs_by_time ON retracted_runs (started_at);

CREATE INDEX outlines_by_service ON outlines (document ->> 'service');

-- How to write a signal's values, for a chart of one that has not been read since a restart.
ALTER TABLE signals ADD COLUMN unit TEXT NOT NULL DEFAULT '';
ALTER TABLE signals ADD COLUMN out_of REAL NOT NULL DEFAULT 0;

-- A few minutes of a signal's readings.
CREATE TABLE readings (
    service TEXT NOT NULL,
    last_at INTEGER NOT NULL,
    name    TEXT NOT NULL,
    points  BLOB NOT NULL, -- varint pairs: milliseconds before last_at, and the value's bytes in reverse
    PRIMARY KEY (service, last_at, name)
) STRICT, WITHOUT ROWID;

-- The last good version of each Kubernetes resource, by NAMESPACE/NAME. It holds no value of a Secret.
CREATE TABLE resources (
    name     TEXT PRIMARY KEY,
    document TEXT NOT NULL
) STRICT;

-- An agent's runs by their names: the number first_number is the run first_run, and so on up to last_number.
CREATE TABLE journal_runs (
    journal      TEXT NOT NULL,
    first_number INTEGER NOT NULL,
    last_number  INTEGER NOT NULL,
    first_run    INTEGER NOT NULL,
    PRIMARY KEY (journal, first_number)
) STRICT, WITHOUT ROWID;

-- The numbers of a journal that the stream has confirmed to an agent (own is 1), or that a hub has had (own is 0).
CREATE TABLE journals (
    own        INTEGER NOT NULL,
    location   TEXT NOT NULL,
    journal    TEXT NOT NULL,
    changed_at INTEGER NOT NULL,
    numbers    TEXT NOT NULL, -- a JSON list of ranges
    PRIMARY KEY (own, location, journal)
) STRICT;

-- What else a probe keeps about its fleet, such as how far a hub has read.
CREATE TABLE fleet_documents (
    kind     TEXT NOT NULL,
    id       TEXT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (kind, id)
) STRICT;

-- A hub's strays: runs that came too late to join their journey's chain. Their back_bad is negative.
CREATE INDEX strays_by_journey ON runs (journey, started_at) WHERE back_bad < 0;
CREATE INDEX strays_by_outline ON runs (outline, started_at) WHERE back_bad < 0;

-- A hub has subjects of kind 2, each a journey at one location. Their part of the journey's chain begins at first_run.
-- last_fresh is their latest run that was not late.
ALTER TABLE subjects ADD COLUMN first_run INTEGER NOT NULL DEFAULT 0;
ALTER TABLE subjects ADD COLUMN last_fresh INTEGER NOT NULL DEFAULT 0;

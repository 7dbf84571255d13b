-- Times are milliseconds since 1970. The Go types that hold these rows describe the other columns.

CREATE TABLE sessions (
	id          INTEGER PRIMARY KEY,
	name        TEXT NOT NULL UNIQUE,
	job_id      TEXT NOT NULL,
	zambo_id    TEXT NOT NULL,
	calls       INTEGER NOT NULL DEFAULT 0, -- With head, this marks the chain's end, so that a missing call is noticed.
	head        TEXT NOT NULL,
	last_call   INTEGER NOT NULL DEFAULT 0,
	queued      INTEGER NOT NULL DEFAULT 0,
	sent        INTEGER NOT NULL,
	publishable INTEGER NOT NULL DEFAULT 0,
	summary     TEXT NOT NULL DEFAULT '',
	idle_since  INTEGER                     -- This is when the last call was stored, or null once a receipt holds it.
) STRICT;
CREATE INDEX sessions_by_time ON sessions (last_call) WHERE calls > 0;
CREATE INDEX sessions_unwrapped ON sessions (idle_since) WHERE idle_since IS NOT NULL;

-- An alias is another Hermes id for a session: a subagent's, a turn's task id, or the id after compaction.
CREATE TABLE aliases (
	hash     TEXT PRIMARY KEY, -- Release 0.1.0 stored only this hash of the name.
	name     TEXT NOT NULL,
	session  TEXT NOT NULL,    -- This is a session's name, since the session may have no row yet.
	subagent INTEGER NOT NULL,
	task     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX aliases_by_session ON aliases (session);

CREATE TABLE calls (
	id           INTEGER PRIMARY KEY,
	session      INTEGER NOT NULL,
	seq          INTEGER NOT NULL,
	uuid         TEXT NOT NULL,
	tool         TEXT NOT NULL,
	at           INTEGER NOT NULL,
	status       TEXT NOT NULL,
	made_by      TEXT NOT NULL,
	duration_ms  INTEGER,
	result_bytes INTEGER NOT NULL,
	result       BLOB,
	arguments    BLOB,
	signer       TEXT NOT NULL,
	digest       TEXT NOT NULL,
	send         INTEGER NOT NULL, -- A call is in the outbox while this is above 0.
	text         TEXT NOT NULL,
	UNIQUE (session, seq)
) STRICT;
CREATE INDEX calls_waiting ON calls (id) WHERE send > 0;

-- A running call has begun, and its end has not been reported.
CREATE TABLE running_calls (
	id          INTEGER PRIMARY KEY,
	session     INTEGER NOT NULL,
	call_key    INTEGER NOT NULL,
	task        TEXT NOT NULL,
	pid         INTEGER NOT NULL,
	namespace   TEXT NOT NULL,
	tool        TEXT NOT NULL,
	at          INTEGER NOT NULL,
	status      TEXT NOT NULL,
	made_by     TEXT NOT NULL,
	arguments   BLOB,
	send        INTEGER NOT NULL,
	publishable INTEGER NOT NULL
) STRICT;

-- These events have been handled, so that one that comes twice counts once.
CREATE TABLE events (
	session INTEGER NOT NULL,
	content INTEGER NOT NULL,
	shell   INTEGER NOT NULL,
	id      INTEGER NOT NULL,
	PRIMARY KEY (session, content, shell, id)
) STRICT, WITHOUT ROWID;

-- The one row holds the time of the latest event that was not a call's.
CREATE TABLE last_event (at INTEGER NOT NULL) STRICT;
INSERT INTO last_event VALUES (0);

CREATE TABLE receipts (
	id           INTEGER PRIMARY KEY,
	session      INTEGER NOT NULL,
	seal         TEXT NOT NULL,    -- This and publication are JSON.
	publication  TEXT NOT NULL,
	waiting      INTEGER NOT NULL, -- A receipt is in the outbox while this is 1.
	published_at INTEGER           -- This is null without a public page.
) STRICT;
CREATE INDEX receipts_by_session ON receipts (session);
CREATE INDEX receipts_waiting ON receipts (id) WHERE waiting;
CREATE INDEX receipts_published ON receipts (published_at) WHERE published_at IS NOT NULL;

PRAGMA user_version = 1;

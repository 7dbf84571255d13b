-- Times are milliseconds since 1970.

CREATE TABLE sessions (
	id          INTEGER PRIMARY KEY,
	name        TEXT NOT NULL UNIQUE, -- Hermes's id for the session
	job_id      TEXT NOT NULL,
	secret      TEXT NOT NULL,
	calls       INTEGER NOT NULL,     -- with head, the end of the chain, so that a missing call is noticed
	head        TEXT NOT NULL,
	last_call   INTEGER NOT NULL,
	queued      INTEGER NOT NULL,
	sent        INTEGER NOT NULL,
	publishable INTEGER NOT NULL,
	summary     TEXT NOT NULL,
	idle_since  INTEGER               -- when the last call was stored; null once a receipt holds it
) STRICT;
CREATE INDEX sessions_by_time ON sessions (last_call) WHERE calls > 0;
CREATE INDEX sessions_unwrapped ON sessions (idle_since) WHERE idle_since IS NOT NULL;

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
	result       BLOB,             -- the salt, then the plain digest
	arguments    BLOB,
	signer       TEXT NOT NULL,
	digest       TEXT NOT NULL,
	send         INTEGER NOT NULL, -- how much may be sent to Zambo; 0 once the call has left the outbox
	text         TEXT NOT NULL,
	UNIQUE (session, seq)
) STRICT;
CREATE INDEX calls_waiting ON calls (id) WHERE send > 0;

-- Calls that have begun and whose end has not been reported.
CREATE TABLE starts (
	id        INTEGER PRIMARY KEY,
	session   INTEGER NOT NULL,
	call_key  INTEGER NOT NULL,
	task      TEXT NOT NULL,
	pid       INTEGER NOT NULL,
	namespace TEXT NOT NULL,
	tool      TEXT NOT NULL,
	at        INTEGER NOT NULL,
	status    TEXT NOT NULL,
	made_by   TEXT NOT NULL,
	arguments BLOB,
	send      INTEGER NOT NULL,
	public    INTEGER NOT NULL
) STRICT;

-- The events that have been handled, so that one that comes twice counts once.
CREATE TABLE events (
	session INTEGER NOT NULL,
	content INTEGER NOT NULL,
	shell   INTEGER NOT NULL,
	id      INTEGER NOT NULL,
	PRIMARY KEY (session, content, shell, id)
) STRICT, WITHOUT ROWID;

-- Other ids of a session: a subagent's, a turn's task id, or the id after compaction.
CREATE TABLE aliases (
	hash     TEXT PRIMARY KEY, -- of name, which release 0.1.0 did not store
	name     TEXT NOT NULL,
	session  TEXT NOT NULL,    -- a session's name, since the session may have no row yet
	subagent INTEGER NOT NULL,
	task     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX aliases_by_session ON aliases (session);

CREATE TABLE receipts (
	id           INTEGER PRIMARY KEY,
	session      INTEGER NOT NULL,
	calls        INTEGER NOT NULL,
	seal         TEXT NOT NULL,                -- JSON: all that the receipt holds besides its calls
	publication  TEXT NOT NULL DEFAULT '{}',   -- JSON
	waiting      INTEGER NOT NULL DEFAULT 0,   -- 1 while a flush has something to do for it
	published_at INTEGER                       -- null without a public page
) STRICT;
CREATE INDEX receipts_by_session ON receipts (session);
CREATE INDEX receipts_waiting ON receipts (id) WHERE waiting;
CREATE INDEX receipts_published ON receipts (published_at) WHERE published_at IS NOT NULL;

-- Single values of the whole profile, as JSON.
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

PRAGMA user_version = 1;

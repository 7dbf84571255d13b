-- Only the ledger has what follows.
CREATE INDEX calls_by_time ON api_calls (profile, ts);
CREATE INDEX calls_by_profile ON api_calls (profile, revision);
CREATE INDEX side_calls ON api_calls (turn_id, ts) WHERE kind = 'aux';

-- The Python plugin's reset, run in a profile that has not moved over, would delete every profile's day.
CREATE TRIGGER keep_calls BEFORE DELETE ON api_calls WHEN old.event_id IS NOT NULL
BEGIN SELECT RAISE(ABORT, 'calls are kept on record; use cost-sentinel reset'); END;

CREATE TABLE totals (
  dimension TEXT, day TEXT, machine TEXT, profile TEXT, name TEXT, provider TEXT, class TEXT,
  cost_nano_usd INTEGER, calls INTEGER, tokens INTEGER,
  PRIMARY KEY (dimension, day, machine, profile, name, provider, class)
) WITHOUT ROWID;

-- This has the spend of each root session on all days together, and the last of those days.
CREATE TABLE session_totals (
  id TEXT PRIMARY KEY, profile TEXT, day TEXT, cost_nano_usd INTEGER, assumed_nano_usd INTEGER
) WITHOUT ROWID;
CREATE INDEX sessions_by_cost ON session_totals (day, cost_nano_usd);

-- request is the session and api_request_id, by which a report without an event_id finds its question.
CREATE TABLE holds (
  id TEXT PRIMARY KEY, request TEXT, holder INTEGER, profile TEXT, session TEXT, amount_nano_usd INTEGER, expires REAL
) WITHOUT ROWID;

-- These are the last requests that ended with no report. One that was refused has no amount.
CREATE TABLE unreported (id TEXT UNIQUE, request TEXT, amount_nano_usd INTEGER);

CREATE TABLE sessions (id TEXT PRIMARY KEY, root TEXT) WITHOUT ROWID;
CREATE TABLE warnings (subject TEXT PRIMARY KEY, percent INTEGER) WITHOUT ROWID;
CREATE TABLE profiles (
  name TEXT PRIMARY KEY, last_event REAL DEFAULT 0, restored INTEGER DEFAULT 0, checked TEXT DEFAULT ''
) WITHOUT ROWID;
CREATE TABLE changes (id TEXT UNIQUE, ts REAL, machine TEXT, profile TEXT, key TEXT, value TEXT, unsent INTEGER);

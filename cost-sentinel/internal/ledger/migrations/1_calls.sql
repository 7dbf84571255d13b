-- The ledger and its copies all have this table. It begins with the columns of the Python plugin, which may go on
-- inserting into it, so each of our columns has a default.
CREATE TABLE api_calls (
  id INTEGER PRIMARY KEY,
  ts REAL NOT NULL,
  day TEXT NOT NULL,
  kind TEXT NOT NULL,
  session_id TEXT NOT NULL DEFAULT '',
  turn_id TEXT NOT NULL DEFAULT '',
  api_request_id TEXT NOT NULL DEFAULT '',
  platform TEXT NOT NULL DEFAULT '',
  model TEXT NOT NULL DEFAULT '',
  provider TEXT NOT NULL DEFAULT '',
  api_mode TEXT NOT NULL DEFAULT '',
  api_call_count INTEGER NOT NULL DEFAULT 0,
  api_duration REAL NOT NULL DEFAULT 0,
  input_tokens INTEGER NOT NULL DEFAULT 0,
  output_tokens INTEGER NOT NULL DEFAULT 0,
  cache_read_tokens INTEGER NOT NULL DEFAULT 0,
  cache_write_tokens INTEGER NOT NULL DEFAULT 0,
  reasoning_tokens INTEGER NOT NULL DEFAULT 0,
  total_tokens INTEGER NOT NULL DEFAULT 0,
  cost_usd REAL,
  cost_status TEXT NOT NULL DEFAULT '',
  cost_source TEXT NOT NULL DEFAULT '',
  cost_label TEXT NOT NULL DEFAULT '',
  finish_reason TEXT NOT NULL DEFAULT '',
  error_type TEXT NOT NULL DEFAULT '',
  error_message TEXT NOT NULL DEFAULT '',

  event_id TEXT,
  profile TEXT NOT NULL DEFAULT '',
  root_session TEXT NOT NULL DEFAULT '',
  cache_write_1h_tokens INTEGER NOT NULL DEFAULT 0,
  cost_nano_usd INTEGER,
  void INTEGER NOT NULL DEFAULT 0,
  revision INTEGER NOT NULL DEFAULT 0 -- It rises with every write, so that a copy can ask for what it lacks.
);
CREATE TABLE IF NOT EXISTS settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE UNIQUE INDEX calls_by_event ON api_calls (event_id);
CREATE INDEX calls_by_revision ON api_calls (revision);

-- The catch-up compares each session's calls with the totals that Hermes keeps of it.
CREATE INDEX calls_by_session ON api_calls (session_id, kind, ts);

-- The gate looks for a model's last single calls, and must not have to pass all that were caught up.
-- The index keeps its name and its rows, since a hook of release 0.1.0 may still be running, and asks for it.
DROP INDEX IF EXISTS calls_by_model;
CREATE INDEX calls_by_model ON api_calls (model COLLATE NOCASE, kind = 'history') WHERE kind <> 'error';

-- The catch-up compares each session's calls with the totals that Hermes keeps of it.
CREATE INDEX calls_by_session ON api_calls (session_id, kind, ts);

-- The gate looks for a model's last single calls, and must not have to pass all that were caught up.
DROP INDEX calls_by_model;
CREATE INDEX calls_by_model ON api_calls (model COLLATE NOCASE) WHERE kind <> 'error' AND kind <> 'history';

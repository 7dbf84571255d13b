-- The catch-up compares each session's calls with the totals that Hermes keeps of it.
CREATE INDEX calls_by_session ON api_calls (session_id, kind, ts);

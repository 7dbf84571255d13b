-- The requests that the gate refused. session is the root session.
CREATE TABLE refusals (
  id TEXT PRIMARY KEY, ts REAL, profile TEXT, session TEXT, platform TEXT, model TEXT, reason TEXT
) WITHOUT ROWID;
CREATE INDEX refusals_by_time ON refusals (ts);

-- Warnings and refusals of unattended runs that the next chat has yet to get.
CREATE TABLE unread (subject TEXT PRIMARY KEY, ts REAL, profile TEXT, session TEXT, text TEXT) WITHOUT ROWID;

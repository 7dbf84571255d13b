-- A backfill has yet to reach the calls whose id is less than `before`. When it rebuilds totals, that is a time.
CREATE TABLE backfills (id INTEGER PRIMARY KEY, key TEXT, value TEXT, before INTEGER);

-- Version 1 kept an unfinished repricing as a setting, whose value was the next row and the rates.
INSERT INTO backfills (key, value, before)
SELECT 'price:' || substr(key, 11), substr(value, instr(value, ' ') + 1), (SELECT max(id) + 1 FROM api_calls)
FROM settings WHERE key LIKE 'repricing:%' AND EXISTS (SELECT 1 FROM api_calls);
DELETE FROM settings WHERE key LIKE 'repricing:%' OR key IN ('recount_before', 'mode_file', 'fleet_pulled');

-- The totals gain the cron job and the kinds of token, which a backfill fills in.
INSERT INTO backfills (key, value, before) SELECT 'totals', '', 100000000000 WHERE EXISTS (SELECT 1 FROM totals);
ALTER TABLE totals RENAME TO old_totals;
CREATE TABLE totals (
  dimension TEXT, day TEXT, machine TEXT, profile TEXT, name TEXT, provider TEXT, class TEXT, job TEXT DEFAULT '',
  cost_nano_usd INTEGER, calls INTEGER, tokens INTEGER,
  input_tokens INTEGER DEFAULT 0, output_tokens INTEGER DEFAULT 0,
  cache_read_tokens INTEGER DEFAULT 0, cache_write_tokens INTEGER DEFAULT 0, caught_up_nano_usd INTEGER DEFAULT 0,
  PRIMARY KEY (dimension, day, machine, profile, name, provider, class, job)
) WITHOUT ROWID;
INSERT INTO totals (dimension, day, machine, profile, name, provider, class, cost_nano_usd, calls, tokens)
SELECT * FROM old_totals;
DROP TABLE old_totals;
CREATE INDEX outdated_totals ON totals (day)
WHERE machine = '' AND tokens <> input_tokens + output_tokens + cache_read_tokens + cache_write_tokens;

-- The catch-up compares each session's calls with the totals that Hermes keeps of it.
CREATE INDEX calls_by_session ON api_calls (session_id, kind, ts);
-- The gate looks for a model's last single calls, and must not have to pass all that were caught up.
-- The index keeps its name and its rows, since a hook of release 0.1.0 may still be running, and asks for it.
DROP INDEX IF EXISTS calls_by_model;
CREATE INDEX calls_by_model ON api_calls (model COLLATE NOCASE, kind = 'history') WHERE kind <> 'error';
-- A report asks whether the price book was used after it had grown old.
CREATE INDEX price_book_calls ON api_calls (ts) WHERE cost_source = 'price_book';

-- These are the requests that the gate refused. session is the root session.
CREATE TABLE refusals (
  id TEXT PRIMARY KEY, ts REAL, profile TEXT, session TEXT, platform TEXT, model TEXT, reason TEXT
) WITHOUT ROWID;
CREATE INDEX refusals_by_time ON refusals (ts);

-- These are the warnings and refusals of unattended runs that the next chat has yet to get.
CREATE TABLE unread (subject TEXT PRIMARY KEY, ts REAL, profile TEXT, session TEXT, text TEXT) WITHOUT ROWID;

-- This has the place of each change in the log that machines share. With it, a machine can put back what a
-- restored database has lost.
CREATE TABLE shared_log (id TEXT PRIMARY KEY, revision INTEGER) WITHOUT ROWID;

-- A budget that the Python plugin stored is newer than any budget file beside it, and its ledger keeps its UTC days.
INSERT INTO settings SELECT 'changed_at', strftime('%Y-%m-%dT%H:%M:%f', 'now')
WHERE NOT EXISTS (SELECT 1 FROM profiles) AND EXISTS (SELECT 1 FROM settings);
INSERT OR IGNORE INTO settings SELECT 'timezone', 'UTC' FROM sqlite_schema WHERE name = 'original_calls';

-- Work that has yet to reach the calls whose id, or for a recount whose time, is less than `before`.
CREATE TABLE jobs (id INTEGER PRIMARY KEY, key TEXT, value TEXT, before INTEGER);

-- The roll-ups gain columns, which a recount fills in.
INSERT INTO jobs (key, value, before) SELECT 'recount', '', 100000000000 WHERE EXISTS (SELECT 1 FROM totals);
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

-- Version 1 kept an unfinished repricing as a setting, whose value was the row and the rates.
INSERT INTO jobs (key, value, before)
SELECT 'price:' || substr(key, 11), substr(value, instr(value, ' ') + 1), (SELECT max(id) + 1 FROM api_calls)
FROM settings WHERE key LIKE 'repricing:%' AND EXISTS (SELECT 1 FROM api_calls);
DELETE FROM settings WHERE key LIKE 'repricing:%' OR key IN ('recount_before', 'mode_file');

-- A ledger of the Python plugin keeps its UTC days. Its budget is newer than any budget file beside it.
INSERT OR IGNORE INTO settings SELECT 'timezone', 'UTC'
WHERE EXISTS (SELECT 1 FROM settings) OR EXISTS (SELECT 1 FROM api_calls);
INSERT INTO settings SELECT 'changed_at', strftime('%Y-%m-%dT%H:%M:%f', 'now')
WHERE NOT EXISTS (SELECT 1 FROM profiles) AND EXISTS (SELECT 1 FROM settings);

-- The place of each change in the log that machines share. With it, a machine can put back what a restored
-- database has lost.
CREATE TABLE shared_log (id TEXT PRIMARY KEY, revision INTEGER) WITHOUT ROWID;

-- The database's totals have a new form too, so all of them are fetched again.
DELETE FROM settings WHERE key = 'fleet_pulled';

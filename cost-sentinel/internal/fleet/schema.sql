-- This script makes format 2, from nothing or from format 1, in one transaction. On format 2 it fails.
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCAL search_path = cost_sentinel;
SELECT pg_advisory_xact_lock(-7165074649429406323); -- An exchange takes the same lock.
DO $$ BEGIN
  IF to_regnamespace('cost_sentinel') IS NULL THEN -- Otherwise we may lack the right, and need not have it.
    CREATE SCHEMA cost_sentinel;
  ELSIF to_regproc('count_calls') IS NOT NULL
    AND (SELECT count(*) FROM pg_trigger WHERE tgrelid = to_regclass('calls')) < 3 THEN
    RAISE 'the database is being restored';
  END IF;
END $$;

-- head has one row. The zone is kept as the offsets that the client worked out, each with the time
-- from which it applies, so that the server needs no zone files of its own.
CREATE TABLE IF NOT EXISTS head (
  version integer NOT NULL,
  revision bigint NOT NULL DEFAULT 0,
  zone_starts float8[] NOT NULL DEFAULT '{0}',
  zone_offsets integer[] NOT NULL DEFAULT '{0}'
);
INSERT INTO head SELECT 2 WHERE NOT EXISTS (SELECT FROM head);
UPDATE head SET version = 2;

-- pushed is the revision of the machine's own ledger up to which calls has every row.
CREATE TABLE IF NOT EXISTS machines (
  name text PRIMARY KEY, id text UNIQUE NOT NULL, joined float8 NOT NULL, pushed bigint NOT NULL DEFAULT 0
);

CREATE TABLE IF NOT EXISTS changes (
  revision bigint PRIMARY KEY, id text UNIQUE, ts float8, machine text, profile text, key text, value text
);

CREATE TABLE IF NOT EXISTS calls (
  machine text COLLATE "C", pushed bigint, event_id text COLLATE "C", ts float8, kind text, profile text,
  session_id text, root_session text, turn_id text, platform text, model text, provider text,
  input_tokens bigint, output_tokens bigint, cache_read_tokens bigint, cache_write_tokens bigint,
  cache_write_1h_tokens bigint, reasoning_tokens bigint,
  cost_nano_usd bigint, class text, cost_status text, cost_source text, void boolean,
  PRIMARY KEY (machine, event_id)
);
-- A row of the kind 'history' stands for this many requests.
ALTER TABLE calls ADD COLUMN call_count bigint NOT NULL DEFAULT 1;
CREATE INDEX ON calls (session_id, ts);
CREATE INDEX IF NOT EXISTS calls_machine_ts_idx ON calls (machine, ts);
CREATE INDEX IF NOT EXISTS calls_lower_ts_idx ON calls (lower(model), ts) WHERE kind <> 'error';

-- Everything below is derived from the tables above, or is short-lived, so that of format 1 can be dropped.
DROP TABLE IF EXISTS totals, holds;
DROP FUNCTION IF EXISTS next_revision, tally, count_calls, set_zone CASCADE;

-- A total that comes to zero keeps its row, so that the machines that have a copy learn of it.
CREATE TABLE totals (
  dimension text, day date, machine text, profile text, name text, provider text, job text, class text,
  cost_nano_usd bigint, caught_up_nano_usd bigint, calls bigint,
  input_tokens bigint, output_tokens bigint, cache_read_tokens bigint, cache_write_tokens bigint, revision bigint,
  PRIMARY KEY (dimension, day, machine, profile, name, provider, job, class)
);
CREATE INDEX ON totals (revision) WHERE dimension <> 'session';

-- A hold is a lease, which the process that holds it renews with each exchange.
CREATE UNLOGGED TABLE holds (holder text, machine text, id text, amount_nano_usd bigint, expires timestamptz);

-- Revisions follow the clock, so that they still rise after a crash or a restore has lost the last ones.
CREATE FUNCTION next_revision() RETURNS bigint LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE fresh bigint := extract(epoch FROM clock_timestamp()) * 1e6;
BEGIN
  UPDATE head SET revision = greatest(revision + 1, fresh) RETURNING revision INTO fresh;
  RETURN fresh;
END $$;

-- add_to_totals adds calls to their totals or, with a sign of -1, takes them out.
CREATE FUNCTION add_to_totals(batch calls[], sign integer) RETURNS void LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$
DECLARE fresh bigint := next_revision();
BEGIN
  INSERT INTO totals AS t
  SELECT d.dimension,
    date '1970-01-01' + floor((ts + zone_offsets[greatest(1, width_bucket(ts, zone_starts))]) / 86400)::integer,
    machine, profile, d.name, d.provider, d.job, class,
    sign * sum(cost_nano_usd), sign * sum(cost_nano_usd * (kind = 'history')::integer),
    sign * sum(CASE kind WHEN 'history' THEN call_count ELSE 1 END),
    sign * sum(input_tokens), sign * sum(output_tokens), sign * sum(cache_read_tokens), sign * sum(cache_write_tokens),
    fresh
  FROM head, unnest(batch) c, LATERAL (VALUES
    ('model', model, c.provider, coalesce(substring(root_session FROM '^cron_(.+)_\d{8}_\d{6}$'), '')),
    ('platform', platform, '', ''),
    ('session', root_session, '', '')) d (dimension, name, provider, job)
  WHERE kind <> 'error' AND NOT void
  GROUP BY 1, 2, 3, 4, 5, 6, 7, 8
  ON CONFLICT ON CONSTRAINT totals_pkey DO UPDATE SET
    cost_nano_usd = t.cost_nano_usd + excluded.cost_nano_usd,
    caught_up_nano_usd = t.caught_up_nano_usd + excluded.caught_up_nano_usd,
    calls = t.calls + excluded.calls,
    input_tokens = t.input_tokens + excluded.input_tokens,
    output_tokens = t.output_tokens + excluded.output_tokens,
    cache_read_tokens = t.cache_read_tokens + excluded.cache_read_tokens,
    cache_write_tokens = t.cache_write_tokens + excluded.cache_write_tokens,
    revision = fresh;
END $$;

CREATE FUNCTION count_calls() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM add_to_totals(array_agg(c::calls), TG_ARGV[0]::integer) FROM batch c HAVING count(*) > 0;
  RETURN NULL;
END $$;
CREATE TRIGGER count_added AFTER INSERT ON calls REFERENCING NEW TABLE batch EXECUTE FUNCTION count_calls(1);
CREATE TRIGGER count_new AFTER UPDATE ON calls REFERENCING NEW TABLE batch EXECUTE FUNCTION count_calls(1);
CREATE TRIGGER count_old AFTER UPDATE ON calls REFERENCING OLD TABLE batch EXECUTE FUNCTION count_calls('-1');

CREATE FUNCTION rebuild_totals() RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE fresh bigint := next_revision();
BEGIN
  UPDATE totals SET cost_nano_usd = 0, caught_up_nano_usd = 0, calls = 0,
    input_tokens = 0, output_tokens = 0, cache_read_tokens = 0, cache_write_tokens = 0, revision = fresh;
  PERFORM add_to_totals(array_agg(c), 1) FROM calls c GROUP BY machine, floor(ts / 86400);
END $$;
SELECT rebuild_totals();

-- One row. The zone is kept as the offsets that the client worked out, each from its start on,
-- so that the server needs no zone files of its own.
CREATE TABLE head (
  version integer NOT NULL,
  revision bigint NOT NULL DEFAULT 0,
  zone_starts float8[] NOT NULL DEFAULT '{0}',
  zone_offsets integer[] NOT NULL DEFAULT '{0}'
);
INSERT INTO head VALUES (1);

-- pushed is the revision of the machine's own ledger up to which calls has every row.
CREATE TABLE machines (name text PRIMARY KEY, id text UNIQUE NOT NULL, joined float8 NOT NULL, pushed bigint NOT NULL DEFAULT 0);

CREATE TABLE changes (revision bigint PRIMARY KEY, id text UNIQUE, ts float8, machine text, profile text, key text, value text);

CREATE TABLE calls (
  machine text COLLATE "C", pushed bigint, event_id text COLLATE "C", ts float8, kind text, profile text,
  session_id text, root_session text, turn_id text, platform text, model text, provider text,
  input_tokens bigint, output_tokens bigint, cache_read_tokens bigint, cache_write_tokens bigint,
  cache_write_1h_tokens bigint, reasoning_tokens bigint,
  cost_nano_usd bigint, class text, cost_status text, cost_source text, void boolean,
  PRIMARY KEY (machine, event_id)
);
CREATE INDEX ON calls (machine, ts);
CREATE INDEX ON calls (lower(model), ts) WHERE kind <> 'error';

-- A row that comes to nothing stays, so that those who have a copy of it hear of that.
CREATE TABLE totals (
  dimension text, day date, machine text, profile text, name text, provider text, class text,
  cost_nano_usd bigint, calls bigint, tokens bigint, revision bigint,
  PRIMARY KEY (dimension, day, machine, profile, name, provider, class)
);
CREATE INDEX ON totals (revision) WHERE dimension <> 'session';

-- A hold lasts while its holder's connection keeps the advisory lock of that number.
CREATE UNLOGGED TABLE holds (holder bigint, machine text, id text, amount_nano_usd bigint, expires timestamptz);

-- Revisions follow the clock, so that they still rise after the server has lost its last commits.
CREATE FUNCTION next_revision() RETURNS bigint LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE fresh bigint;
BEGIN
  UPDATE head SET revision = greatest(revision + 1, (extract(epoch FROM clock_timestamp()) * 1e6)::bigint) RETURNING revision INTO fresh;
  RETURN fresh;
END $$;

CREATE FUNCTION tally(batch calls[], sign integer) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE fresh bigint := next_revision();
BEGIN
  INSERT INTO totals
  SELECT d.dimension, date '1970-01-01' + floor((ts + zone_offsets[greatest(1, width_bucket(ts, zone_starts))]) / 86400)::integer,
    machine, profile, d.name, d.provider, class, sign * sum(cost_nano_usd), sign * count(*),
    sign * sum(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens), fresh
  FROM head, unnest(batch) c,
    LATERAL (VALUES ('model', model, c.provider), ('platform', platform, ''), ('session', root_session, '')) d (dimension, name, provider)
  WHERE kind <> 'error' AND NOT void
  GROUP BY 1, 2, 3, 4, 5, 6, 7
  ON CONFLICT (dimension, day, machine, profile, name, provider, class) DO UPDATE SET
    cost_nano_usd = totals.cost_nano_usd + excluded.cost_nano_usd, calls = totals.calls + excluded.calls,
    tokens = totals.tokens + excluded.tokens, revision = fresh;
END $$;

CREATE FUNCTION count_calls() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM tally(array_agg(c::calls), TG_ARGV[0]::integer) FROM batch c HAVING count(*) > 0;
  RETURN NULL;
END $$;
CREATE TRIGGER count_added AFTER INSERT ON calls REFERENCING NEW TABLE batch EXECUTE FUNCTION count_calls(1);
CREATE TRIGGER count_new AFTER UPDATE ON calls REFERENCING NEW TABLE batch EXECUTE FUNCTION count_calls(1);
CREATE TRIGGER count_old AFTER UPDATE ON calls REFERENCING OLD TABLE batch EXECUTE FUNCTION count_calls('-1');

CREATE FUNCTION set_zone(starts float8[], offsets integer[]) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE fresh bigint := next_revision();
BEGIN
  UPDATE head SET zone_starts = starts, zone_offsets = offsets WHERE (zone_starts, zone_offsets) <> (starts, offsets);
  IF FOUND THEN
    UPDATE totals SET cost_nano_usd = 0, calls = 0, tokens = 0, revision = fresh;
    PERFORM tally(array_agg(c), 1) FROM calls c GROUP BY machine, floor(ts / 86400);
  END IF;
END $$;

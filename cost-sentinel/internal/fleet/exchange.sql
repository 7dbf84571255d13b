-- An exchange is one call of a procedure. It therefore needs no prepared statement, and nothing that outlasts
-- its transaction, which is all that a connection pool promises. The JSON is that of request and reply in Go.

-- register returns a machine's row. A new one gets the name that it wants, with a number if that is taken.
CREATE FUNCTION register(machine_id text, wanted text) RETURNS machines LANGUAGE plpgsql AS $$
DECLARE me machines; attempt integer := 0;
BEGIN
  LOOP
    SELECT * INTO me FROM machines WHERE id = machine_id;
    EXIT WHEN FOUND;
    attempt := attempt + 1;
    INSERT INTO machines VALUES (concat(wanted, -nullif(attempt, 1)), machine_id, extract(epoch FROM clock_timestamp()))
    ON CONFLICT DO NOTHING;
  END LOOP;
  RETURN me;
END $$;

-- is_duplicate reports whether another machine already counts a call, as it does after a ledger or Hermes's state.db
-- was copied from one to the other. A machine that has read a session's history has all of it up to its last call.
CREATE FUNCTION is_duplicate(c calls) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
  slack float8 := 1;
  -- Two machines give one session id to runs of the same cron job, and to chats of the API server that begin with the
  -- same words, so such calls have to end at the same time.
  latest float8 := CASE WHEN c.session_id ~ '^(cron_|api-|$)' THEN c.ts + slack ELSE 'infinity' END;
BEGIN
  -- The plan may be made while the table is empty, so the conditions are written to fit no index but the right one.
  RETURN EXISTS (SELECT FROM calls
    WHERE (session_id, ts) BETWEEN (c.session_id, c.ts - slack) AND (c.session_id, latest)
      AND machine <> c.machine AND NOT void AND CASE
        WHEN 'error' IN (kind, c.kind) THEN false
        WHEN 'history' NOT IN (kind, c.kind) THEN (event_id, ts) = (c.event_id, c.ts)
        -- The second part of a caught-up call's id is when its session began.
        ELSE kind <> c.kind OR split_part(event_id, ':', 2) = split_part(c.event_id, ':', 2) END);
END $$;

-- store_calls takes what a machine's ledger wrote between two of its revisions, and returns the ids of those calls
-- that do not count. Two processes of one machine can arrive out of order, so the later revision wins. A void call
-- stays void, and a new one becomes so if it is a duplicate.
CREATE FUNCTION store_calls(sender text, batch jsonb, since bigint, until bigint) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE uncounted text[]; duplicates tid[];
BEGIN
  WITH stored AS (
    INSERT INTO calls
    SELECT * FROM jsonb_populate_recordset(
      jsonb_populate_record(NULL::calls, jsonb_build_object('machine', sender, 'pushed', until)), batch)
    ON CONFLICT (machine, event_id) DO UPDATE SET
      pushed = until, ts = excluded.ts, kind = excluded.kind, profile = excluded.profile,
      root_session = excluded.root_session, model = excluded.model, provider = excluded.provider,
      input_tokens = excluded.input_tokens, output_tokens = excluded.output_tokens,
      cache_read_tokens = excluded.cache_read_tokens, cache_write_tokens = excluded.cache_write_tokens,
      cache_write_1h_tokens = excluded.cache_write_1h_tokens, reasoning_tokens = excluded.reasoning_tokens,
      call_count = excluded.call_count, cost_nano_usd = excluded.cost_nano_usd, class = excluded.class,
      cost_status = excluded.cost_status, cost_source = excluded.cost_source, void = calls.void OR excluded.void
    WHERE calls.pushed <= until
    RETURNING ctid AS place, event_id, void, xmax = 0 AND is_duplicate(calls) AS duplicate) -- A new row has no xmax.
  SELECT array_agg(event_id) FILTER (WHERE void OR duplicate), array_agg(place) FILTER (WHERE duplicate)
  INTO uncounted, duplicates FROM stored;
  IF duplicates IS NOT NULL THEN
    UPDATE calls SET void = true WHERE ctid = ANY (duplicates);
  END IF;
  UPDATE machines SET pushed = until WHERE name = sender AND pushed BETWEEN since AND until;
  RETURN uncounted;
END $$;

-- store_costs gives other machines' calls a new cost, unless a call has changed since it was read.
CREATE FUNCTION store_costs(batch jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE calls SET cost_nano_usd = c.cost_nano_usd, class = c.class, cost_status = c.cost_status,
    cost_source = c.cost_source
  FROM jsonb_populate_recordset(NULL::calls, batch) c
  WHERE (calls.machine, calls.event_id, calls.pushed) = (c.machine, c.event_id, c.pushed);
END $$;

-- store_change adds a change to the log, and does to the stored calls what their machines will do to their own.
-- A change that has a revision was lost by the database, and gets its old place back.
CREATE FUNCTION store_change(sender text, change jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  place bigint := coalesce(nullif((change->'Revision')::bigint, 0), next_revision());
  starts float8[] := ARRAY (SELECT jsonb_array_elements(change->'ZoneStarts')::float8);
  offsets integer[] := ARRAY (SELECT jsonb_array_elements(change->'ZoneOffsets')::integer);
BEGIN
  INSERT INTO changes VALUES (place, change->>'ID', (change->'Seconds')::float8,
    coalesce(nullif(change->>'Machine', ''), sender), change->>'Profile', change->>'Key', change->>'Value')
  ON CONFLICT DO NOTHING;
  IF FOUND AND change ? 'Reset' THEN
    UPDATE calls SET void = true
    WHERE machine = ANY (ARRAY (SELECT name FROM machines WHERE joined * 1e6 < place)) AND kind <> 'error' AND NOT void
      AND ts BETWEEN (change->'Reset'->'From')::float8 AND (change->'Reset'->'Until')::float8;
  ELSIF change->>'Key' = 'timezone' AND place = (SELECT max(revision) FROM changes WHERE key = 'timezone') THEN
    UPDATE head SET zone_starts = starts, zone_offsets = offsets WHERE (zone_starts, zone_offsets) <> (starts, offsets);
    PERFORM rebuild_totals() WHERE FOUND;
  END IF;
END $$;

-- store_holds replaces a process's holds. A new one grows to its model's recent cost on any machine.
CREATE FUNCTION store_holds(sender text, request jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  WITH former AS (DELETE FROM holds WHERE holder = request->>'Holder' OR expires < now() RETURNING *)
  INSERT INTO holds
  SELECT request->>'Holder', sender, h."ID",
    greatest(h."Amount", (SELECT max(amount_nano_usd) FROM former WHERE id = h."ID" AND machine = sender),
      (SELECT max(cost_nano_usd) FROM (SELECT cost_nano_usd FROM calls
        WHERE lower(model) = lower(h."Model") AND kind <> 'error' AND kind <> 'history'
        ORDER BY ts DESC LIMIT (request->'RecentCalls')::integer) recent)),
    clock_timestamp() + make_interval(secs => (request->'LeaseSeconds')::float8)
  FROM jsonb_to_recordset(request->'Holds') h ("ID" text, "Amount" bigint, "Model" text);
END $$;

CREATE FUNCTION total_json(t totals) RETURNS json LANGUAGE sql STABLE AS $$
  SELECT json_build_object('Dimension', t.dimension, 'Day', t.day, 'Machine', t.machine, 'Profile', t.profile,
    'Name', t.name, 'Provider', t.provider, 'Job', t.job, 'Class', t.class,
    'Amount', t.cost_nano_usd, 'CaughtUp', t.caught_up_nano_usd, 'Calls', t.calls,
    'Tokens', json_build_object('Input', t.input_tokens, 'Output', t.output_tokens,
      'CacheRead', t.cache_read_tokens, 'CacheWrite', t.cache_write_tokens))
$$;

-- call_json gives as Row the revision at which the call was sent.
CREATE FUNCTION call_json(c calls) RETURNS json LANGUAGE sql STABLE AS $$
  SELECT json_build_object('Row', c.pushed, 'EventID', c.event_id, 'Seconds', c.ts, 'Kind', c.kind,
    'Machine', c.machine, 'Profile', c.profile, 'Session', c.session_id, 'RootSession', c.root_session,
    'Turn', c.turn_id, 'Platform', c.platform, 'Model', c.model, 'Provider', c.provider,
    'CallCount', c.call_count, 'Void', c.void,
    'Tokens', json_build_object('Input', c.input_tokens, 'Output', c.output_tokens,
      'CacheRead', c.cache_read_tokens, 'CacheWrite', c.cache_write_tokens,
      'CacheWrite1h', c.cache_write_1h_tokens, 'Reasoning', c.reasoning_tokens),
    'Cost', json_build_object('Amount', c.cost_nano_usd, 'Class', c.class,
      'Status', c.cost_status, 'Source', c.cost_source))
$$;

-- answer does all that a request asks. Every query has an index made for it, so one plan serves for good.
CREATE FUNCTION answer(request jsonb) RETURNS json LANGUAGE plpgsql
SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE me machines; change jsonb; checksum text; uncounted text[];
BEGIN
  PERFORM pg_advisory_xact_lock(-7165074649429406323); -- This puts the writers of all machines in one order.
  IF (SELECT version FROM head) > 2 THEN
    RAISE 'the database has a format that is newer than this release knows; upgrade cost-sentinel';
  ELSIF (SELECT count(*) FROM pg_trigger WHERE tgrelid = 'calls'::regclass) < 3 THEN
    RAISE 'the database is being restored'; -- A dump has the triggers last, and calls need them to be counted.
  END IF;
  -- A commit need not wait for the disk, since the machines send again whatever the server loses.
  SET LOCAL synchronous_commit = off;

  me := register(request->>'ID', request->>'Machine');
  IF request->'Calls' <> '[]' THEN
    uncounted := store_calls(me.name, request->'Calls', (request->'From')::bigint, (request->'To')::bigint);
  END IF;
  IF request->'Repriced' <> '[]' THEN
    PERFORM store_costs(request->'Repriced');
  END IF;
  FOR change IN SELECT jsonb_array_elements(request->'Changes') LOOP
    PERFORM store_change(me.name, change);
  END LOOP;
  PERFORM store_holds(me.name, request);

  SELECT concat('sum ', sum(revision)) INTO checksum FROM changes;
  RETURN json_build_object(
    'Machine', me.name, 'Joined', me.joined, 'Pushed', (SELECT pushed FROM machines WHERE name = me.name),
    'Void', uncounted, 'Revision', (SELECT revision FROM head),
    'Totals', (SELECT json_agg(total_json(t)) FROM totals t
      WHERE dimension <> 'session' AND revision > (request->'Revision')::bigint AND machine <> me.name),
    'Checksum', checksum,
    'Log', CASE WHEN checksum <> request->>'Checksum' THEN
      (SELECT json_agg(json_build_object('Revision', revision, 'ID', id, 'Seconds', ts, 'Profile', profile,
        'Machine', nullif(machine, me.name), 'Key', key, 'Value', value) ORDER BY revision) FROM changes) END,
    'Held', (SELECT sum(amount) FROM (SELECT max(amount_nano_usd) amount FROM holds
      WHERE (machine, id) <> (me.name, request->>'Asking') GROUP BY machine, id) others));
END $$;

-- exchange runs answer in a transaction of its own, which has to see what the lock's last owner wrote, whatever
-- the server's default is. It ends before the reply is sent, so a machine that vanishes cannot keep the lock.
CREATE PROCEDURE exchange(request jsonb, INOUT reply json) LANGUAGE plpgsql AS $$
BEGIN
  COMMIT;
  SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
  reply := cost_sentinel.answer(request);
  COMMIT;
END $$;

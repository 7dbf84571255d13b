SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA cost_sentinel;
CREATE FUNCTION cost_sentinel.count_calls() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'cost_sentinel'
    AS $$
BEGIN
  PERFORM tally(array_agg(c::calls), TG_ARGV[0]::integer) FROM batch c HAVING count(*) > 0;
  RETURN NULL;
END $$;
CREATE FUNCTION cost_sentinel.next_revision() RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'cost_sentinel'
    AS $$
DECLARE fresh bigint;
BEGIN
  UPDATE head SET revision = greatest(revision + 1, (extract(epoch FROM clock_timestamp()) * 1e6)::bigint) RETURNING revision INTO fresh;
  RETURN fresh;
END $$;
CREATE FUNCTION cost_sentinel.set_zone(starts double precision[], offsets integer[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'cost_sentinel'
    AS $$
DECLARE fresh bigint := next_revision();
BEGIN
  UPDATE head SET zone_starts = starts, zone_offsets = offsets WHERE (zone_starts, zone_offsets) <> (starts, offsets);
  IF FOUND THEN
    UPDATE totals SET cost_nano_usd = 0, calls = 0, tokens = 0, revision = fresh;
    PERFORM tally(array_agg(c), 1) FROM calls c GROUP BY machine, floor(ts / 86400);
  END IF;
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE cost_sentinel.calls (
    machine text NOT NULL COLLATE pg_catalog."C",
    pushed bigint,
    event_id text NOT NULL COLLATE pg_catalog."C",
    ts double precision,
    kind text,
    profile text,
    session_id text,
    root_session text,
    turn_id text,
    platform text,
    model text,
    provider text,
    input_tokens bigint,
    output_tokens bigint,
    cache_read_tokens bigint,
    cache_write_tokens bigint,
    cache_write_1h_tokens bigint,
    reasoning_tokens bigint,
    cost_nano_usd bigint,
    class text,
    cost_status text,
    cost_source text,
    void boolean
);
CREATE FUNCTION cost_sentinel.tally(batch cost_sentinel.calls[], sign integer) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'cost_sentinel'
    AS $$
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
CREATE TABLE cost_sentinel.changes (
    revision bigint NOT NULL,
    id text,
    ts double precision,
    machine text,
    profile text,
    key text,
    value text
);
CREATE TABLE cost_sentinel.head (
    version integer NOT NULL,
    revision bigint DEFAULT 0 NOT NULL,
    zone_starts double precision[] DEFAULT '{0}'::double precision[] NOT NULL,
    zone_offsets integer[] DEFAULT '{0}'::integer[] NOT NULL
);
CREATE UNLOGGED TABLE cost_sentinel.holds (
    holder bigint,
    machine text,
    id text,
    amount_nano_usd bigint,
    expires timestamp with time zone
);
CREATE TABLE cost_sentinel.machines (
    name text NOT NULL,
    id text NOT NULL,
    joined double precision NOT NULL,
    pushed bigint DEFAULT 0 NOT NULL
);
CREATE TABLE cost_sentinel.totals (
    dimension text NOT NULL,
    day date NOT NULL,
    machine text NOT NULL,
    profile text NOT NULL,
    name text NOT NULL,
    provider text NOT NULL,
    class text NOT NULL,
    cost_nano_usd bigint,
    calls bigint,
    tokens bigint,
    revision bigint
);
INSERT INTO cost_sentinel.calls VALUES ('laptop', 1798890096777715, 'a', 1791795605, 'main', 'default', 'parent', 'parent', '', 'cli', 'gpt-4o', 'openai', 500000, 0, 0, 0, 0, 0, 1250000000, 'priced', 'estimated', 'official_docs_snapshot', false);
INSERT INTO cost_sentinel.calls VALUES ('laptop', 1798890096777715, 'b:error', 1791795606, 'error', 'default', 'parent', 'parent', '', '', 'gpt-4o', '', 0, 0, 0, 0, 0, 0, 0, 'unpriced', '', '', false);
INSERT INTO cost_sentinel.calls VALUES ('laptop', 1798890096777715, 'c', 1798890096.773193, 'main', 'default', 'gone', 'gone', '', '', 'acme', '', 1500000, 0, 0, 0, 0, 0, 3000000000, 'priced', 'estimated', 'user', true);
INSERT INTO cost_sentinel.changes VALUES (1798890098440339, '572N6D3DFT4FFOYNCJENVVP2RC', 1798890098.430747, 'laptop', 'default', 'daily_limit_usd', '5');
INSERT INTO cost_sentinel.changes VALUES (1798890098440445, 'AC2RZY7HFICDVQ6VNH3V5T2EYD', 1798890098.430747, 'laptop', 'default', 'enforce', 'block');
INSERT INTO cost_sentinel.changes VALUES (1798890098440484, '5ROMXBLSDFKYWJQIGFOUOHQOD7', 1798890098.430747, 'laptop', 'default', 'timezone', 'Europe/Berlin');
INSERT INTO cost_sentinel.changes VALUES (1798890098440968, 'EFJSZQKLOGPY3GRY4BCDJGULOZ', 1798890098.430747, 'laptop', 'default', 'price:acme', '2000000000 4000000000 -1 -1 -1');
INSERT INTO cost_sentinel.head VALUES (1, 1798890098440968, '{1577836800,1585443600,1603587600,1616893200,1635642000,1648342800,1667091600,1679792400,1698541200,1711846800,1729990800,1743296400,1761440400,1774746000,1792890000,1806195600,1824944400,1837645200,1856394000,1869094800,1887843600,1901149200,1919293200,1932598800,1950742800,1964048400,1982797200,1995498000,2014246800,2026947600,2045696400,2058397200,2077146000,2090451600,2108595600,2121901200,2140045200,2153350800,2172099600,2184800400,2203549200,2216250000,2234998800,2248304400,2266448400,2279754000,2297898000,2311203600,2329347600,2342653200,2361402000,2374102800,2392851600,2405552400,2424301200,2437606800,2455750800,2469056400,2487200400,2500506000,2519254800,2531955600,2550704400,2563405200,2582154000,2595459600,2613603600,2626909200,2645053200,2658358800,2676502800,2689808400,2708557200,2721258000,2740006800,2752707600,2771456400,2784762000,2802906000,2816211600,2834355600,2847661200,2866410000,2879110800,2897859600,2910560400,2929309200,2942010000,2960758800,2974064400,2992208400,3005514000,3023658000,3036963600,3055712400,3068413200,3087162000,3099862800,3118611600,3131917200,3150061200,3163366800,3181510800,3194816400,3212960400,3226266000,3245014800,3257715600,3276464400,3289165200,3307914000,3321219600,3339363600,3352669200,3370813200,3384118800,3402867600,3415568400,3434317200,3447018000,3465766800,3479072400,3497216400,3510522000,3528666000,3541971600,3560115600,3573421200,3592170000,3604870800,3623619600,3636320400,3655069200,3668374800,3686518800,3699824400,3717968400,3731274000,3750022800,3762723600,3781472400,3794173200,3812922000,3825622800,3844371600,3857677200,3875821200,3889126800,3907270800,3920576400,3939325200,3952026000,3970774800,3983475600,4002224400,4015530000,4033674000,4046979600,4065123600,4078429200,4096573200}', '{3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600,7200,3600}');
INSERT INTO cost_sentinel.machines VALUES ('laptop', 'WIOYWM4V4UX5JNNMD4U65KQUQM', 1798890098.404109, 1798890096777715);
INSERT INTO cost_sentinel.totals VALUES ('model', '2026-10-12', 'laptop', 'default', 'gpt-4o', 'openai', 'priced', 1250000000, 1, 500000, 1798890098440805);
INSERT INTO cost_sentinel.totals VALUES ('platform', '2026-10-12', 'laptop', 'default', 'cli', '', 'priced', 1250000000, 1, 500000, 1798890098440805);
INSERT INTO cost_sentinel.totals VALUES ('session', '2026-10-12', 'laptop', 'default', 'parent', '', 'priced', 1250000000, 1, 500000, 1798890098440805);
ALTER TABLE ONLY cost_sentinel.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (machine, event_id);
ALTER TABLE ONLY cost_sentinel.changes
    ADD CONSTRAINT changes_id_key UNIQUE (id);
ALTER TABLE ONLY cost_sentinel.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (revision);
ALTER TABLE ONLY cost_sentinel.machines
    ADD CONSTRAINT machines_id_key UNIQUE (id);
ALTER TABLE ONLY cost_sentinel.machines
    ADD CONSTRAINT machines_pkey PRIMARY KEY (name);
ALTER TABLE ONLY cost_sentinel.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (dimension, day, machine, profile, name, provider, class);
CREATE INDEX calls_lower_ts_idx ON cost_sentinel.calls USING btree (lower(model), ts) WHERE (kind <> 'error'::text);
CREATE INDEX calls_machine_ts_idx ON cost_sentinel.calls USING btree (machine, ts);
CREATE INDEX totals_revision_idx ON cost_sentinel.totals USING btree (revision) WHERE (dimension <> 'session'::text);
CREATE TRIGGER count_added AFTER INSERT ON cost_sentinel.calls REFERENCING NEW TABLE AS batch FOR EACH STATEMENT EXECUTE FUNCTION cost_sentinel.count_calls('1');
CREATE TRIGGER count_new AFTER UPDATE ON cost_sentinel.calls REFERENCING NEW TABLE AS batch FOR EACH STATEMENT EXECUTE FUNCTION cost_sentinel.count_calls('1');
CREATE TRIGGER count_old AFTER UPDATE ON cost_sentinel.calls REFERENCING OLD TABLE AS batch FOR EACH STATEMENT EXECUTE FUNCTION cost_sentinel.count_calls('-1');

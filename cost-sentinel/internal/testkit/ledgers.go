package testkit

import (
	"fmt"
	"time"
)

// NoonZone is a zone in which it was about noon when the tests began.
var NoonZone = fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12)

// OriginalSchema makes the tables of the Python plugin, as it does before each write.
const OriginalSchema = `CREATE TABLE IF NOT EXISTS api_calls (id INTEGER PRIMARY KEY AUTOINCREMENT,
	ts REAL NOT NULL, day TEXT NOT NULL, kind TEXT NOT NULL, session_id TEXT NOT NULL DEFAULT '',
	turn_id TEXT NOT NULL DEFAULT '', api_request_id TEXT NOT NULL DEFAULT '', platform TEXT NOT NULL DEFAULT '',
	model TEXT NOT NULL DEFAULT '', provider TEXT NOT NULL DEFAULT '', api_mode TEXT NOT NULL DEFAULT '',
	api_call_count INTEGER NOT NULL DEFAULT 0, api_duration REAL NOT NULL DEFAULT 0,
	input_tokens INTEGER NOT NULL DEFAULT 0, output_tokens INTEGER NOT NULL DEFAULT 0,
	cache_read_tokens INTEGER NOT NULL DEFAULT 0, cache_write_tokens INTEGER NOT NULL DEFAULT 0,
	reasoning_tokens INTEGER NOT NULL DEFAULT 0, total_tokens INTEGER NOT NULL DEFAULT 0, cost_usd REAL,
	cost_status TEXT NOT NULL DEFAULT '', cost_source TEXT NOT NULL DEFAULT '', cost_label TEXT NOT NULL DEFAULT '',
	finish_reason TEXT NOT NULL DEFAULT '', error_type TEXT NOT NULL DEFAULT '',
	error_message TEXT NOT NULL DEFAULT '');
CREATE INDEX IF NOT EXISTS idx_api_calls_day ON api_calls(day);
CREATE INDEX IF NOT EXISTS idx_api_calls_session ON api_calls(session_id);
CREATE TABLE IF NOT EXISTS settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA journal_mode = WAL`

// OriginalColumns is the Python plugin's columns, less id.
const OriginalColumns = `ts, day, kind, session_id, turn_id, api_request_id, platform, model, provider, api_mode,
	api_call_count, api_duration, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
	reasoning_tokens, total_tokens, cost_usd, cost_status, cost_source, cost_label, finish_reason, error_type,
	error_message`

// CheckTotals fails the test unless, in each dimension, the totals of the default profile's fleet.db
// equal its rows, name by name.
func (h *Home) CheckTotals() {
	h.T.Helper()
	for dimension, column := range map[string]string{"model": "model", "platform": "platform",
		"session": "root_session"} {
		rows := h.SQL("fleet.db", `SELECT profile, `+column+`, coalesce(sum(cost_nano_usd), 0),
			sum(iif(kind = 'history', api_call_count, 1)), sum(total_tokens) FROM api_calls
			WHERE kind <> 'error' AND NOT void GROUP BY 1, 2 ORDER BY 1, 2`)
		totals := h.SQL("fleet.db", `SELECT profile, name, sum(cost_nano_usd), sum(calls), sum(tokens) FROM totals
			WHERE machine = '' AND dimension = '`+dimension+`' GROUP BY 1, 2 ORDER BY 1, 2`)
		if rows != totals {
			h.T.Errorf("by %s, the rows add up to\n%.2000s\nand the totals to\n%.2000s", dimension, rows, totals)
		}
	}
}

// CheckCopy fails the test unless a profile's data.db has just the rows that fleet.db has for it.
func (h *Home) CheckCopy(profile *Home) {
	h.T.Helper()
	const columns = `SELECT event_id, ts, kind, model, total_tokens, cost_usd, cost_nano_usd, cost_status,
		root_session, void FROM api_calls `
	want := h.SQL("fleet.db", columns+"WHERE profile = '"+profile.Profile+"' ORDER BY 1")
	if got := profile.SQL("data.db", columns+"ORDER BY 1"); got != want {
		h.T.Errorf("%s has\n%.2000s\nand fleet.db\n%.2000s", profile.Path("data.db"), got, want)
	}
}

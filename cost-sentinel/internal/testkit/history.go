package testkit

import (
	"database/sql"
	"os"
	"path/filepath"
	"time"

	"hermes-tools/shared/hermestest"
)

// stateSchema has the columns of Hermes's state.db that matter here.
const stateSchema = `PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS sessions (
	id TEXT PRIMARY KEY, source TEXT DEFAULT 'cli', parent_session_id TEXT, model_config TEXT, profile_name TEXT,
	started_at REAL, end_reason TEXT, title TEXT, pricing_version TEXT);
CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, session_id TEXT, role TEXT, content TEXT, timestamp REAL);
CREATE INDEX IF NOT EXISTS messages_by_session ON messages (session_id, timestamp);
CREATE TABLE IF NOT EXISTS session_model_usage (
	session_id TEXT, model TEXT, billing_provider TEXT DEFAULT 'p', billing_base_url TEXT DEFAULT '',
	billing_mode TEXT DEFAULT '', task TEXT DEFAULT '', api_call_count INTEGER, input_tokens INTEGER,
	output_tokens INTEGER, cache_read_tokens INTEGER DEFAULT 0, cache_write_tokens INTEGER DEFAULT 0,
	reasoning_tokens INTEGER DEFAULT 0, estimated_cost_usd REAL DEFAULT 0, actual_cost_usd REAL DEFAULT 0,
	cost_status TEXT, cost_source TEXT, first_seen REAL, last_seen REAL,
	PRIMARY KEY (session_id, model, billing_provider, billing_base_url, billing_mode, task));`

// State writes a profile's state.db the way Hermes does.
type State struct {
	home *Home
	db   *sql.DB
}

// State opens the profile's state.db, making it if need be. It stays open, as it does in a running Hermes.
func (h *Home) State() *State {
	hermestest.Must(h.T, os.MkdirAll(h.Dir, 0o700))
	db, err := sql.Open("sqlite3", filepath.Join(h.Dir, "state.db")+"?_busy_timeout=20000&_synchronous=OFF")
	hermestest.Must(h.T, err)
	h.T.Cleanup(func() { db.Close() })
	s := &State{h, db}
	s.Exec(stateSchema)
	return s
}

// Exec runs statements.
func (s *State) Exec(statements string, args ...any) {
	s.home.T.Helper()
	_, err := s.db.Exec(statements, args...)
	hermestest.Must(s.home.T, err)
}

// Call adds a call with the tokens of Costing to a session's total for a task. One of the main loop, whose
// task is empty, also leaves a reply.
func (s *State) Call(session, task string, at time.Time, usd float64) {
	s.home.T.Helper()
	seconds := float64(at.UnixMicro()) / 1e6
	s.Exec(`INSERT OR IGNORE INTO sessions (id, source, started_at, profile_name)
		VALUES (?, 'cli', ?, nullif(?, 'default'))`,
		session, seconds, s.home.Profile)
	s.Exec(`INSERT INTO session_model_usage (session_id, task, model, api_call_count, input_tokens, output_tokens,
		estimated_cost_usd, first_seen, last_seen) VALUES (?1, ?2, 'm', 1, 1000, 100, ?3, ?4, ?4)
		ON CONFLICT DO UPDATE SET api_call_count = api_call_count + 1, input_tokens = input_tokens + 1000,
		output_tokens = output_tokens + 100, estimated_cost_usd = estimated_cost_usd + ?3, last_seen = ?4`,
		session, task, usd, seconds)
	if task == "" {
		s.Exec(`INSERT INTO messages (session_id, role, content, timestamp)
			VALUES (?, 'assistant', 'private words', ?)`, session, seconds+0.01)
	}
}

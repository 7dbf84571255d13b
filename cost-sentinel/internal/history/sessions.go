package history

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Session is what Hermes knows of one session's spend.
type Session struct {
	ID       string
	Root     string // Root is the session that it is a subagent or a continuation of, or else itself.
	Platform string
	Profile  string // Profile is where it began. A clone of that profile has the session under the same name.
	Started  float64
	Totals   []Total
}

// Total is Hermes's running total for one task of a session, on one route.
type Total struct {
	Task                     string // Task is empty for the agent's own loop.
	Model, Provider, BaseURL string
	First, Last              float64 // First and Last are the times of the first and the last call.
	budget.Usage
	// These say where the amount comes from. Status is "unknown" if Hermes had no price.
	Status, Source, Version string
}

// selectRoot follows the parents of subagents and of sessions that go on after a compression.
// A branch also has a parent, but counts by itself.
const selectRoot = `WITH RECURSIVE chain (id, parent, config, depth) AS (
		SELECT s.id, s.parent_session_id, s.model_config, 0
		UNION ALL
		SELECT p.id, p.parent_session_id, p.model_config, depth + 1 FROM chain JOIN sessions p ON p.id = chain.parent
		WHERE (instr(chain.config, '"_delegate_from"') OR p.end_reason = 'compression') AND depth < 1000)
	SELECT id FROM chain ORDER BY depth DESC LIMIT 1`

// Sessions returns the spend of the given sessions.
func (db *DB) Sessions(ids []string) (sessions []Session, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	list, _ := json.Marshal(ids)
	rows, err := db.sql.Query(`SELECT s.id, iif(s.parent_session_id IS NULL, s.id, (`+selectRoot+`)), s.source,
			coalesce(s.profile_name, 'default'), s.started_at, u.task, u.model, u.billing_provider, u.billing_base_url,
			coalesce(u.first_seen, s.started_at),
			coalesce(u.last_seen, (SELECT max(timestamp) FROM messages WHERE session_id = s.id), s.started_at),
			u.api_call_count, u.input_tokens, u.output_tokens, u.cache_read_tokens, u.cache_write_tokens,
			u.reasoning_tokens,
			iif(u.actual_cost_usd > 0, u.actual_cost_usd, u.estimated_cost_usd),
			CASE WHEN u.actual_cost_usd > 0 THEN 'actual'
				WHEN u.billing_mode = 'subscription_included' THEN 'included'
				WHEN u.estimated_cost_usd < 0 THEN 'unknown' -- OpenRouter lists its routers at a price of -1.
				WHEN u.cost_status IN ('actual', 'included', 'estimated') THEN u.cost_status
				WHEN u.cost_status IS NULL AND u.estimated_cost_usd > 0 THEN 'estimated' ELSE 'unknown' END,
			coalesce(u.cost_source, ''), coalesce(s.pricing_version, '')
		FROM json_each(?) wanted CROSS JOIN sessions s ON s.id = wanted.value
		CROSS JOIN session_model_usage u ON u.session_id = s.id`, string(list))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var s Session
		var u Total
		var dollars float64
		t := &u.Tokens
		err := rows.Scan(&s.ID, &s.Root, &s.Platform, &s.Profile, &s.Started, &u.Task,
			&u.Model, &u.Provider, &u.BaseURL, &u.First, &u.Last,
			&u.Calls, &t.Input, &t.Output, &t.CacheRead, &t.CacheWrite, &t.Reasoning,
			&dollars, &u.Status, &u.Source, &u.Version)
		if err != nil {
			return nil, err
		}
		u.Calls = max(1, u.Calls) // Early sessions have tokens but no count.
		u.Amount = budget.NanoUSD(max(0, min(dollars, budget.MaxAmount.Dollars()))*float64(budget.USD) + 0.5)
		if len(sessions) == 0 || sessions[len(sessions)-1].ID != s.ID {
			sessions = append(sessions, s)
		}
		last := &sessions[len(sessions)-1]
		last.Totals = append(last.Totals, u)
	}
	for _, s := range sessions {
		s.fillRoutes()
	}
	return sessions, rows.Err()
}

// fillRoutes gives a side task that has no route the one that its model has in the agent's own loop. Hermes stores
// no route for a side call that it had to retry.
func (s *Session) fillRoutes() {
	for i, side := range s.Totals {
		for _, main := range s.Totals {
			if side.Provider == "" && main.Task == "" && strings.HasPrefix(side.Model, main.Model) {
				s.Totals[i].Provider, s.Totals[i].BaseURL = main.Provider, main.BaseURL
			}
		}
	}
}

// Replies returns the times of the model's messages in a session, newest first. Compression copies
// messages with their times, so each time counts once.
func (db *DB) Replies(session string) ([]float64, error) {
	times, err := column[float64](db, `SELECT timestamp FROM messages WHERE session_id = ? AND role = 'assistant'
		ORDER BY timestamp DESC`, session)
	return slices.Compact(times), err
}

// NthReply returns the time of the model's nth message from a time on, in any session.
func (db *DB) NthReply(from float64, n int64) (seconds float64, found bool) {
	err := db.sql.QueryRow(`SELECT DISTINCT timestamp FROM messages WHERE role = 'assistant' AND timestamp >= ?
		ORDER BY timestamp LIMIT 1 OFFSET ?`, from, n-1).Scan(&seconds)
	return seconds, err == nil
}

package report

import (
	"cmp"
	"slices"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

// Call is one call in the log, or among a report's recent ones.
type Call struct {
	Seconds      float64         `json:"ts"`
	Kind         string          `json:"kind"`
	Model        string          `json:"model"`
	Provider     string          `json:"provider"`
	Platform     string          `json:"platform"`
	Input        int64           `json:"input_tokens"`
	Output       int64           `json:"output_tokens"`
	CacheRead    int64           `json:"cache_read_tokens"`
	CacheWrite   int64           `json:"cache_write_tokens"`
	Reasoning    int64           `json:"reasoning_tokens"`
	Tokens       int64           `json:"total_tokens"`
	Cost         *budget.NanoUSD `json:"cost_usd"`
	Status       string          `json:"cost_status"`
	Source       string          `json:"cost_source"`
	Label        string          `json:"cost_label"`
	Session      string          `json:"session_id"`
	Turn         string          `json:"turn_id"`
	ErrorType    string          `json:"error_type"`
	Profile      string          `json:"profile"`
	Machine      string          `json:"machine,omitzero"`       // Machine is empty for this machine.
	ErrorMessage string          `json:"error_message,omitzero"` // ErrorMessage is only in the log.
	Reset        bool            `json:"reset,omitzero"`
}

// withOtherMachines adds other machines' latest calls to this one's, if the filter is for all profiles.
func withOtherMachines(s *sentinel.Sentinel, calls []budget.Call, f budget.Filter) []budget.Call {
	if f.Profile == "" {
		calls = append(calls, s.Fleet.Recent(f)...)
		slices.SortStableFunc(calls, func(a, b budget.Call) int { return cmp.Compare(b.Seconds, a.Seconds) })
	}
	return calls[:min(len(calls), f.Limit)]
}

// newCalls gives a provider's error messages only if asked to, since a report also goes to the model.
func newCalls(calls []budget.Call, withErrorMessages bool) []Call {
	shown := make([]Call, len(calls))
	for i, c := range calls {
		t := c.Tokens
		shown[i] = Call{
			Seconds: c.Seconds, Kind: c.Kind, Model: c.Model, Provider: c.Provider, Platform: c.Platform,
			Input: t.Input, Output: t.Output, CacheRead: t.CacheRead, CacheWrite: t.CacheWrite, Reasoning: t.Reasoning,
			Tokens: t.Total(), Status: c.Cost.Status, Source: c.Cost.Source, Label: c.Cost.Label(), Session: c.Session,
			Turn: c.Turn, ErrorType: c.ErrorType, Profile: c.Profile, Machine: c.Machine, Reset: c.Void,
		}
		if c.Cost.Class != budget.Unpriced {
			shown[i].Cost = new(c.Cost.Amount)
		}
		if withErrorMessages {
			shown[i].ErrorMessage = c.ErrorMessage
		}
	}
	return shown
}

// Change is one change to the budget in the log.
type Change struct {
	Seconds float64 `json:"ts"`
	Profile string  `json:"profile"`
	Machine string  `json:"machine,omitzero"`
	Command string  `json:"command"` // Command is what was run, or would do the same.
}

// Log has the latest calls and refusals, and all changes to the budget. Each list begins with the newest.
type Log struct {
	Calls    []Call          `json:"calls"`
	Refusals []budget.Notice `json:"refusals,omitzero"`
	Changes  []Change        `json:"changes,omitzero"`
	Zone     *time.Location  `json:"-"`
}

// BuildLog returns up to limit calls in the current scope or, if one is named, of a session with its subagents. With
// all, failed calls and those that were reset are among them, and the refusals and changes follow.
func BuildLog(s *sentinel.Sentinel, session string, limit int, all bool) (*Log, error) {
	log := &Log{}
	filter := budget.Filter{Failed: all, Void: all, Limit: limit}
	var calls []budget.Call
	err := s.Ledger.View(func(tx *ledger.Tx) {
		filter.Session = tx.Root(session)
		if session == "" {
			filter.Profile = s.ScopeProfile(tx.Budget())
		}
		calls, log.Zone = tx.Recent(filter), tx.Now.Location()
		if !all {
			return
		}
		// JSON leaves out a nil list, but not an empty one.
		log.Refusals, log.Changes = append([]budget.Notice{}, tx.Refusals(filter)...), []Change{}
		for _, c := range tx.Changes() {
			log.Changes = append(log.Changes,
				Change{c.Seconds, c.Profile, c.Machine, message.ChangeCommand(c, log.Zone)})
		}
	})
	if err != nil {
		return nil, err
	}
	log.Calls = newCalls(withOtherMachines(s, calls, filter), all)
	return log, nil
}

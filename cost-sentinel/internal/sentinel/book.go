package sentinel

import (
	"cmp"
	"fmt"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// newCall returns what every report of a call says, without a cost.
func (s *Sentinel) newCall(tx *ledger.Tx, e *event, kind string) budget.Call {
	x := &e.Extra
	return budget.Call{
		EventID: e.id(), Seconds: e.Seconds, Kind: kind, Profile: s.Home.Profile,
		Session: string(e.Session), RootSession: tx.Root(string(e.Session)), Turn: string(x.Turn), RequestID: string(x.RequestID),
		Platform: string(x.Platform), Model: string(x.Model), Provider: string(x.Provider), APIMode: string(x.APIMode),
		CallCount: int64(max(0, min(x.CallCount, maxTokens))), Duration: x.Duration, FinishReason: string(x.FinishReason),
		Tokens: x.Usage.tokens(), Cost: budget.Cost{Class: budget.Unpriced},
	}
}

// asked returns the id of the question that a report settles.
func asked(tx *ledger.Tx, e *event) string {
	if e.Extra.EventID != "" {
		return e.Extra.EventID
	}
	return tx.Question(e.request())
}

func add(tx *ledger.Tx, c budget.Call, e *event) {
	if e.Extra.Usage != nil {
		c.Cost = ownCost(tx.Settings, c, e.route())
	}
	c.Cost = withHostCost(c, e.Extra.Cost)
	tx.Add(c)
}

func (s *Sentinel) bookMain(tx *ledger.Tx, e *event) hermes.Reply {
	c := s.newCall(tx, e, budget.Main)
	if e.Extra.Usage == nil {
		answer := tx.Answer(asked(tx, e))
		if answer.Refused {
			return hermes.Reply{} // Hermes reports our own refusal as if a model had replied
		}
		if answer.Held > 0 { // the best guess there is at a reply that came without its usage
			c.Cost = assumed(answer.Held)
		}
	}
	tx.Settle(asked(tx, e))
	bookAdvisors(tx, c, e.Extra.Advisors)
	if c.Provider != mixture || c.Tokens.Total() == 0 || tx.SideCalls(c.Turn, c.Tokens) == 0 {
		add(tx, c, e)
	}
	return s.warn(tx, e, c.RootSession)
}

func (s *Sentinel) bookSide(tx *ledger.Tx, e *event) hermes.Reply {
	c := s.newCall(tx, e, budget.Aux)
	failed := e.Extra.Error != failure{} || e.Extra.ErrorType != ""
	if failed {
		addFailure(tx, c, e)
	}
	if e.Extra.AuxTask == "moa_reference" {
		if _, booked := tx.Call(advisorID(c, 1)); booked {
			return hermes.Reply{}
		}
	}
	// A streamed aggregator has no usage here; the main call brings it.
	if e.Extra.Usage != nil || !failed && e.Extra.AuxTask != "moa_aggregator" {
		add(tx, c, e)
	}
	return hermes.Reply{}
}

// mixture is the provider of a mixture of agents. Its main call repeats the aggregator's tokens and
// lists the advisors, again for each request of a turn, and newer Hermes reports both as side calls too.
const mixture = "moa"

// bookAdvisors adds the advisors that no side call of the turn accounts for.
func bookAdvisors(tx *ledger.Tx, main budget.Call, advisors []advisor) {
	alike := map[budget.Tokens]int64{}
	for _, a := range advisors {
		c := main
		c.Kind, c.Model, c.Provider, c.Tokens = budget.Aux, string(a.Model), string(a.Provider), a.Usage.tokens()
		c.Duration, c.FinishReason, c.APIMode = 0, "", ""
		alike[c.Tokens]++
		if c.Tokens.Total() > 0 && tx.SideCalls(c.Turn, c.Tokens) < alike[c.Tokens] {
			c.EventID = advisorID(c, alike[c.Tokens])
			c.Cost = ownCost(tx.Settings, c, route{model: c.Model, provider: c.Provider})
			c.Cost = withHostCost(c, hostCost{Amount: a.Amount, Status: a.Status, Source: a.Source})
			tx.Add(c)
		}
	}
}

// advisorID names the nth advisor of a turn that used c's tokens.
func advisorID(c budget.Call, n int64) string {
	return "advisor:" + digest(c.Profile, c.Session, c.Turn, fmt.Sprint(c.Tokens.Input, c.Tokens.Output, c.Tokens.Total(), n))
}

func (s *Sentinel) bookError(tx *ledger.Tx, e *event) hermes.Reply {
	tx.Settle(asked(tx, e))
	addFailure(tx, s.newCall(tx, e, budget.Failed), e)
	return hermes.Reply{}
}

// addFailure stores a row of its own, since the same attempt may have been billed as well.
func addFailure(tx *ledger.Tx, c budget.Call, e *event) {
	c.EventID, c.Kind, c.Tokens = c.EventID+":error", budget.Failed, budget.Tokens{}
	c.ErrorType, c.ErrorMessage = string(cmp.Or(e.Extra.Error.Type, e.Extra.ErrorType)), e.Extra.Error.Message
	tx.Add(c)
}

func (s *Sentinel) release(tx *ledger.Tx, e *event) hermes.Reply {
	tx.Release(asked(tx, e))
	return hermes.Reply{}
}

// correctCost gives no warning: its reply may come when the chat is over.
func (s *Sentinel) correctCost(tx *ledger.Tx, e *event) hermes.Reply {
	if c, found := tx.Call(e.Extra.EventID); found && c.Kind != budget.Failed {
		tx.SetCost(c, withHostCost(c, e.Extra.Cost))
	}
	return hermes.Reply{}
}

func (s *Sentinel) linkSubagent(tx *ledger.Tx, e *event) hermes.Reply {
	return linkSessions(tx, e.Extra.ChildSession, cmp.Or(e.Extra.ParentSession, e.Session))
}

func (s *Sentinel) linkCompacted(tx *ledger.Tx, e *event) hermes.Reply {
	return linkSessions(tx, e.Session, e.Extra.OldSession)
}

func linkSessions(tx *ledger.Tx, session, parent name) hermes.Reply {
	if session != "" && parent != "" {
		tx.Link(string(session), string(parent))
	}
	return hermes.Reply{}
}

package sentinel

import (
	"cmp"
	"fmt"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// identify returns the id of the call that a report is about, and that of its question at the gate.
// The middleware, the adapter's hooks and a shell hook can all report one call, and only the first knows its id.
func identify(tx *ledger.Tx, e *event, profile string) (call, question string) {
	if e.Extra.EventID != "" && !e.Extra.FromHook {
		return e.Extra.EventID, e.Extra.EventID
	}
	if e.Name != "post_auxiliary_call" && e.Extra.AuxTask == "" {
		question = tx.Question(e.request(), profile, e.Seconds)
	} else if e.Extra.RequestID != "" { // A forked session's request comes again as a side call of another session.
		question = tx.Question(" "+string(e.Extra.RequestID), profile, e.Seconds)
	}
	if question == "" || question == e.request() { // A question without an id can stand for several attempts.
		return e.id(), question
	}
	return question, question
}

// newCall returns what every report of a call says, without a cost, and what the gate answered.
func (s *Sentinel) newCall(tx *ledger.Tx, e *event, kind string) (budget.Call, ledger.Answer) {
	id, question := identify(tx, e, s.Home.Profile)
	x, answer := &e.Extra, tx.Answer(question)
	answer.Refused = answer.Refused || x.Refused
	return budget.Call{
		EventID: id, Seconds: e.Seconds, Kind: kind, Profile: s.Home.Profile,
		Session: string(e.Session), RootSession: tx.Root(string(e.Session)), Turn: string(x.Turn),
		RequestID: string(x.RequestID), Platform: string(x.Platform), Model: string(x.Model),
		Provider: string(x.Provider), APIMode: string(x.APIMode), CallCount: count(x.CallCount), Duration: x.Duration,
		FinishReason: string(x.FinishReason), Tokens: x.Usage.tokens(), Cost: budget.Cost{Class: budget.Unpriced},
	}, answer
}

// store adds a call, or merges a further report into it. The first usage stands, and so does the best price.
func store(tx *ledger.Tx, e *event, c budget.Call, held budget.NanoUSD) {
	r, offered := e.route(), e.Extra.figure()
	stored, found := tx.Call(c.EventID)
	switch {
	case !found && e.Extra.Usage == nil:
		c = unreported(tx, e, c, held)
		c.Cost = withFigure(c, r, offered)
		tx.Add(c)
	case !found:
		// Hermes does not show what the reply to a side call was charged.
		if c.Cost = costOf(tx.Settings, c, r, offered); c.Kind == budget.Aux && r.answered == "" {
			c.Cost = likeLastCalls(c, tx.LastCalls(c.Model))
		}
		tx.Add(c)
	case c.Tokens.Total() > 0 && !stored.HasUsage():
		tx.Revise(stored, c.Tokens, costOf(tx.Settings, c, r, offered))
	case c.Tokens.Total() > 0 && !hasPrice(stored.Cost) && r.answered != "":
		tx.Revise(stored, stored.Tokens, costOf(tx.Settings, stored, r, offered))
	default:
		tx.Revise(stored, stored.Tokens, withFigure(stored, r, offered))
	}
}

func (s *Sentinel) bookMain(tx *ledger.Tx, e *event) hermes.Reply {
	c, answer := s.newCall(tx, e, budget.Main)
	if answer.Refused && e.Extra.Usage == nil {
		return hermes.Reply{} // Hermes reports our own refusal as if a model had replied.
	}
	tx.Settle(answer.ID)
	bookRetries(tx, e, c)
	bookAdvisors(tx, c, e.Extra.Advisors)
	if c.Provider != mixture || c.Tokens.Total() == 0 || tx.SideCalls(c.Turn, c.Tokens) == 0 {
		store(tx, e, c, answer.Held)
	}
	return s.warn(tx, e, c.RootSession)
}

func (s *Sentinel) bookSide(tx *ledger.Tx, e *event) hermes.Reply {
	c, answer := s.newCall(tx, e, budget.Aux)
	tx.Settle(answer.ID)
	failed := e.Extra.Error != failure{} || e.Extra.ErrorType != ""
	if failed {
		addFailure(tx, e, c)
	}
	switch _, advised := tx.Call(advisorID(c, 1)); {
	case advised && e.Extra.AuxTask == "moa_reference":
	case e.Extra.Usage != nil:
		store(tx, e, c, 0)
	case answer.Refused, e.Extra.AuxTask == "moa_aggregator": // The main call brings a streamed aggregator's usage.
	case !failed, e.cutOff() && e.Extra.InputTokens > 0:
		store(tx, e, c, answer.Held)
	}
	e.unseen = true // A side call can end when its chat is over.
	return s.warn(tx, e, c.RootSession)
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
			c.Cost = costOf(tx.Settings, c, route{model: c.Model, provider: c.Provider},
				hostCost{Amount: a.Amount, Status: a.Status, Source: a.Source}.figure())
			tx.Add(c)
		}
	}
}

// advisorID names the nth advisor of a turn that used c's tokens.
func advisorID(c budget.Call, n int64) string {
	t := c.Tokens
	return "advisor:" + digest(c.Profile, c.Session, c.Turn, fmt.Sprint(t.Input, t.Output, t.Total(), n))
}

// release ends a request that brought no reply. One that was cut off is billed all the same.
func (s *Sentinel) release(tx *ledger.Tx, e *event) hermes.Reply {
	c, answer := s.newCall(tx, e, budget.Main)
	if e.Name == "api_request_error" {
		addFailure(tx, e, c)
	}
	if answer.Ended { // The middleware has reported this already, and it knew more of the cause.
		return hermes.Reply{}
	}
	bookRetries(tx, e, c)
	if !e.cutOff() {
		tx.Release(answer.ID)
		return hermes.Reply{}
	}
	tx.Settle(answer.ID)
	store(tx, e, c, answer.Held)
	return s.warn(tx, e, c.RootSession)
}

// addFailure stores a row of its own, since the same attempt may have been billed as well.
func addFailure(tx *ledger.Tx, e *event, c budget.Call) {
	c.EventID, c.Kind, c.Tokens = e.id()+":error", budget.Failed, budget.Tokens{}
	c.ErrorType, c.ErrorMessage = string(cmp.Or(e.Extra.Error.Type, e.Extra.ErrorType)), e.Extra.Error.Message
	tx.Add(c)
}

func (s *Sentinel) correctCost(tx *ledger.Tx, e *event) hermes.Reply {
	id, _ := identify(tx, e, s.Home.Profile)
	if c, found := tx.Call(id); found && c.Kind != budget.Failed {
		r := e.route()
		r.model, r.provider = c.Model, c.Provider
		tx.Revise(c, c.Tokens, withFigure(c, r, e.Extra.Cost.figure()))
		e.unseen = true // The price can come when its chat is over.
		return s.warn(tx, e, c.RootSession)
	}
	return hermes.Reply{}
}

func (s *Sentinel) linkSubagent(tx *ledger.Tx, e *event) hermes.Reply {
	tx.Link(string(e.Extra.ChildSession), string(cmp.Or(e.Extra.ParentSession, e.Session)))
	return hermes.Reply{}
}

func (s *Sentinel) linkCompacted(tx *ledger.Tx, e *event) hermes.Reply {
	tx.Link(string(e.Session), string(e.Extra.OldSession))
	return hermes.Reply{}
}

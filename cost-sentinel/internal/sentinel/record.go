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
	x := &e.Extra
	switch isSide := e.Name == "post_auxiliary_call" || x.AuxTask != ""; {
	case x.EventID != "" && !x.FromHook:
		return x.EventID, x.EventID
	case !isSide:
		question = tx.FindQuestion(e.request(), profile, e.Seconds)
	case x.RequestID != "": // A forked session's request comes again as a side call of another session.
		question = tx.FindQuestion(" "+string(x.RequestID), profile, e.Seconds)
	}
	if question == "" || question == e.request() { // A question without an id can stand for several attempts.
		return e.id(), question
	}
	return question, question
}

// newCall returns the call that an event reports, without a cost, and what the gate answered before it.
func (s *Sentinel) newCall(tx *ledger.Tx, e *event, kind string) (budget.Call, ledger.Answer) {
	id, question := identify(tx, e, s.Home.Profile)
	x, answer := &e.Extra, tx.Answer(question)
	answer.Refused = answer.Refused || x.Refused
	return budget.Call{
		EventID: id, Seconds: e.Seconds, Kind: kind, Profile: s.Home.Profile,
		Session: string(e.Session), RootSession: tx.Root(string(e.Session)), Turn: string(x.Turn),
		RequestID: string(x.RequestID), Platform: string(x.Platform), Model: string(x.Model),
		Provider: string(x.Provider), APIMode: string(x.APIMode), CallCount: clampCount(x.CallCount),
		Duration: x.Duration, FinishReason: string(x.FinishReason),
		Tokens: x.Usage.tokens(), Cost: budget.Cost{Class: budget.Unpriced},
	}, answer
}

// record adds a call, or merges a further report into it. The first usage stands, and so does the best price.
// held is what the gate set aside for the call.
func record(tx *ledger.Tx, e *event, c budget.Call, held budget.NanoUSD) {
	r, reported := e.route(), e.Extra.reportedCost()
	stored, found := tx.Call(c.EventID)
	switch {
	case !found && e.Extra.Usage == nil:
		c = assumeUsage(tx, e, c, held)
		c.Cost = revisedCost(c, r, reported)
		tx.Add(c)
	case !found:
		c.Cost = costOf(tx.Settings, c, r, reported)
		if c.Kind == budget.Aux && r.answered == "" { // Hermes does not show what a side call's reply was charged.
			c.Cost = guessFromLastCalls(c, tx.LastCalls(c.Model))
		}
		tx.Add(c)
	case c.Tokens.Total() > 0 && !stored.HasUsage():
		tx.Revise(stored, c.Tokens, costOf(tx.Settings, c, r, reported))
	case c.Tokens.Total() > 0 && !hasPrice(stored.Cost) && r.answered != "":
		tx.Revise(stored, stored.Tokens, costOf(tx.Settings, stored, r, reported))
	default:
		tx.Revise(stored, stored.Tokens, revisedCost(stored, r, reported))
	}
}

// recordMain records a request of the agent's own loop that brought a reply.
func (s *Sentinel) recordMain(tx *ledger.Tx, e *event) hermes.Reply {
	c, answer := s.newCall(tx, e, budget.Main)
	if answer.Refused && e.Extra.Usage == nil {
		return hermes.Reply{} // Hermes reports our own refusal as if a model had replied.
	}
	tx.EndHold(answer.ID)
	recordRetries(tx, e, c)
	recordAdvisors(tx, c, e.Extra.Advisors)
	repeatsAggregator := c.Provider == mixture && c.Tokens.Total() > 0 && tx.CountSideCalls(c.Turn, c.Tokens) > 0
	if !repeatsAggregator {
		record(tx, e, c, answer.Held)
	}
	return s.noticesAfterCall(tx, e, c.RootSession)
}

// recordSide records a request that Hermes made for a task of its own, such as a title or a compression.
func (s *Sentinel) recordSide(tx *ledger.Tx, e *event) hermes.Reply {
	c, answer := s.newCall(tx, e, budget.Aux)
	tx.EndHold(answer.ID)
	failed := e.Extra.Error != failure{} || e.Extra.ErrorType != ""
	if failed {
		addError(tx, e, c)
	}
	_, knownAsAdvisor := tx.Call(advisorID(c, 1))
	switch {
	case knownAsAdvisor && e.Extra.AuxTask == "moa_reference":
		// The mixture's main call has listed it.
	case e.Extra.Usage != nil:
		record(tx, e, c, 0)
	case answer.Refused || e.Extra.AuxTask == "moa_aggregator":
		// A refusal costs nothing, and the mixture's main call brings the usage of an aggregator that streams.
	case !failed || e.wasCutOff() && e.Extra.InputTokens > 0:
		record(tx, e, c, answer.Held)
	}
	e.replyUnread = true // A side call can end when its chat is over.
	return s.noticesAfterCall(tx, e, c.RootSession)
}

// mixture is the provider of a mixture of agents. Its main call repeats the aggregator's tokens and lists the
// advisors, again for each request of a turn. Newer releases of Hermes report both as side calls too.
const mixture = "moa"

// recordAdvisors adds the advisors of a mixture that no side call of the turn accounts for.
func recordAdvisors(tx *ledger.Tx, main budget.Call, advisors []advisor) {
	alike := map[budget.Tokens]int64{}
	for _, a := range advisors {
		c := main
		c.Kind, c.Model, c.Provider, c.Tokens = budget.Aux, string(a.Model), string(a.Provider), a.Usage.tokens()
		c.Duration, c.FinishReason, c.APIMode = 0, "", ""
		alike[c.Tokens]++
		if c.Tokens.Total() > 0 && tx.CountSideCalls(c.Turn, c.Tokens) < alike[c.Tokens] {
			reported := hermesCost{Amount: a.Amount, Status: a.Status, Source: a.Source}.parse()
			c.EventID = advisorID(c, alike[c.Tokens])
			c.Cost = costOf(tx.Settings, c, route{model: c.Model, provider: c.Provider}, reported)
			tx.Add(c)
		}
	}
}

// advisorID returns the id of the nth advisor of a turn that used c's tokens.
func advisorID(c budget.Call, n int64) string {
	t := c.Tokens
	return "advisor:" + digest(c.Profile, c.Session, c.Turn, fmt.Sprint(t.Input, t.Output, t.Total(), n))
}

// recordFailure ends a request that brought no reply. One that was cut off is billed all the same.
func (s *Sentinel) recordFailure(tx *ledger.Tx, e *event) hermes.Reply {
	c, answer := s.newCall(tx, e, budget.Main)
	if e.Name == "api_request_error" {
		addError(tx, e, c)
	}
	if answer.Ended { // The middleware has reported this already, and it knew more of the cause.
		return hermes.Reply{}
	}
	recordRetries(tx, e, c)
	if !e.wasCutOff() {
		tx.ReleaseHold(answer.ID)
		return hermes.Reply{}
	}
	tx.EndHold(answer.ID)
	record(tx, e, c, answer.Held)
	return s.noticesAfterCall(tx, e, c.RootSession)
}

// addError stores an error in a row of its own, since the same attempt may have been billed as well.
func addError(tx *ledger.Tx, e *event, c budget.Call) {
	c.EventID, c.Kind, c.Tokens = e.id()+":error", budget.Failed, budget.Tokens{}
	c.ErrorType, c.ErrorMessage = string(cmp.Or(e.Extra.Error.Type, e.Extra.ErrorType)), e.Extra.Error.Message
	tx.Add(c)
}

// updateCost takes in the cost that Hermes's pricing engine has worked out for a recorded call.
func (s *Sentinel) updateCost(tx *ledger.Tx, e *event) hermes.Reply {
	id, _ := identify(tx, e, s.Home.Profile)
	c, found := tx.Call(id)
	if !found || c.Kind == budget.Failed {
		return hermes.Reply{}
	}
	r := e.route()
	r.model, r.provider = c.Model, c.Provider
	tx.Revise(c, c.Tokens, revisedCost(c, r, e.Extra.Cost.parse()))
	e.replyUnread = true // The cost can come when its chat is over.
	return s.noticesAfterCall(tx, e, c.RootSession)
}

func (s *Sentinel) linkSubagent(tx *ledger.Tx, e *event) hermes.Reply {
	tx.Link(string(e.Extra.ChildSession), string(cmp.Or(e.Extra.ParentSession, e.Session)))
	return hermes.Reply{}
}

func (s *Sentinel) linkCompacted(tx *ledger.Tx, e *event) hermes.Reply {
	tx.Link(string(e.Session), string(e.Extra.OldSession))
	return hermes.Reply{}
}

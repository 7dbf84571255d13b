package sentinel

import (
	"fmt"
	"slices"
	"strings"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
)

// spending says whose spend a standing is: "$5.10 of the $5.00 daily limit is spent across all profiles".
func (s *Sentinel) spending(b budget.Budget, st budget.Standing) string {
	whose := "across all profiles"
	if st.Period == budget.Session {
		whose = "in this session and its subagents"
	} else if b.Scope == budget.Profile {
		whose = "in profile " + s.Home.Profile
	} else if s.Fleet.IsMember() {
		whose += " and machines"
	}
	return fmt.Sprintf("%s of the %s %s limit is spent %s", st.Spent, st.Limit.Exact(), st.Period.Adjective(), whose)
}

func (s *Sentinel) warning(b budget.Budget, st budget.Standing, threshold int64) string {
	text := fmt.Sprintf("cost-sentinel: %d%% reached. %s.", threshold, s.spending(b, st))
	switch {
	case b.Blocks():
		return text + " Requests stop at the limit."
	case b.Resumed:
		return text + " Requests go on until the day ends; `/cost block` stops them sooner."
	}
	return text + " This limit only warns; `/cost block` makes it stop requests."
}

func (s *Sentinel) refusal(tx *ledger.Tx, e *event, stop budget.Standing) string {
	text := "cost-sentinel stopped this request: " + s.spending(tx.Budget(), stop)
	if stop.Reached() {
		text += ".\nTo go on, run"
	} else {
		text += fmt.Sprintf(", and %s is held for requests in flight.\nWait for those to end, run", stop.Held)
	}
	raise := "/cost set USD"
	if stop.Period != budget.Day {
		raise += " --per " + string(stop.Period)
	}
	text += " `/cost resume today`, or raise the limit with `" + raise + "`. Then send your prompt again."
	return joinLines(text, s.priceHint(tx, e, stop))
}

const hintedModels = 3

// priceHint names the models whose price is a guess, and the command that settles it.
func (s *Sentinel) priceHint(tx *ledger.Tx, e *event, stop budget.Standing) string {
	var models []string
	if r := e.route(); r.model != "" && quote(tx.Settings, r, tx.Now).Cost.Class == budget.Assumed {
		if last := tx.LastCalls(r.model); len(last) == 0 || last[0].Cost.Class != budget.Priced {
			models = append(models, budget.Word(r.model))
		}
	}
	lead := "No price is known for "
	if stop.Assumed > 0 {
		lead = stop.Assumed.String() + " of the spend is assumed. " + lead
		for _, model := range tx.AssumedModels(s.ScopeProfile(tx.Budget()), firstDay(stop.Period, tx.Now), hintedModels) {
			if word := budget.Word(model); len(models) < hintedModels && !slices.Contains(models, word) {
				models = append(models, word)
			}
		}
	}
	if len(models) == 0 {
		return ""
	}
	return fmt.Sprintf("%s%s: give one with `/cost price %s --input USD --output USD` (per million tokens), or `/cost price %[3]s --free`.",
		lead, strings.Join(models, ", "), models[0])
}

func joinLines(first, second string) string { return strings.TrimSpace(first + "\n" + second) }

// Command returns the command that makes a change.
func Command(c budget.Change) string {
	for _, period := range budget.Periods {
		if c.Key == period.Key() {
			return fmt.Sprintf("set %s --per %s", c.Value, period)
		}
	}
	switch c.Key {
	case budget.KeyMode:
		return c.Value
	case budget.KeyResumed:
		return "resume today"
	case budget.KeyReset:
		if profile := budget.ParseReset(c.Value).Profile; profile != "" {
			return "reset (profile " + profile + ")"
		}
		return "reset (all profiles)"
	}
	if model, isPrice := strings.CutPrefix(c.Key, budget.KeyPrice); isPrice {
		return "price " + budget.Word(model) + priceFlags(c.Value)
	}
	return c.Key + " " + c.Value
}

// RateFlags names the rates of a price, in the order of RateFields.
var RateFlags = []string{"input", "output", "cache-read", "cache-write", "cache-write-1h"}

// RateFields returns the rates of a price.
func RateFields(r *price.Rates) []*int64 {
	return []*int64{&r.Input, &r.Output, &r.CacheRead, &r.CacheWrite, &r.CacheWrite1h}
}

func priceFlags(value string) (flags string) {
	r, set := price.ParseChange(budget.Change{Key: budget.KeyPrice, Value: value})
	rates := r.Rates
	if !set {
		return " --clear"
	} else if rates == (price.Rates{}) {
		return " --free"
	}
	for i, rate := range RateFields(&rates) {
		if *rate != price.Unset {
			flags += " --" + RateFlags[i] + " " + budget.NanoUSD(*rate).Decimal()
		}
	}
	return flags
}

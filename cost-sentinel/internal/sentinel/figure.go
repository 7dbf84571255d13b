package sentinel

import (
	"cmp"

	"hermes-tools/cost-sentinel/internal/budget"
)

// providerReply is the source of a cost that the reply itself stated.
const providerReply = "provider_reply"

// figure is what Hermes or the provider says a call cost. The zero value says nothing.
type figure struct {
	budget.Cost
	version    string // of Hermes's table of prices
	tierPriced bool
}

func newFigure(amount budget.NanoUSD, status, source string) figure {
	return figure{Cost: budget.Cost{Amount: amount, Class: budget.Priced, Status: status, Source: source}}
}

func (h hostCost) figure() figure {
	if h.Status == "included" {
		h.Amount = cmp.Or(h.Amount, "0")
	}
	amount, err := budget.ParseUSD(string(h.Amount))
	if err != nil {
		return figure{}
	}
	f := newFigure(amount, string(h.Status), string(h.Source))
	f.version, f.tierPriced = string(h.Version), h.TierPriced
	return f
}

// figure returns what the provider's reply says was billed, or else what Hermes says.
func (x *extra) figure() figure {
	c := x.Charge
	if c.Ticks != "" { // xAI counts in ten-billionths of a dollar.
		c.Cost = c.Ticks + "e-10"
	}
	amount, err := budget.ParseUSD(string(c.Cost))
	if c.OwnKey && err == nil { // With the user's own key, OpenRouter's cost is only its fee.
		var upstream budget.NanoUSD
		upstream, err = budget.ParseUSD(string(c.Upstream))
		amount += upstream
	}
	if err != nil {
		return x.Cost.figure()
	}
	return newFigure(min(amount, budget.MaxAmount), "actual", providerReply)
}

package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/price"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

type priceOptions struct {
	rates       [5]string // rates is in the order of message.RateFlags.
	free, clear bool
	since       string
}

func (a *app) newPrice() *cobra.Command {
	var o priceOptions
	command := &cobra.Command{
		Use:   "price MODEL",
		Short: "Show or set a model's USD per million tokens; '*' is the rate assumed for unknown models",
		Long: "Show or set a model's USD per million tokens; '*' is the rate assumed for unknown models.\n" +
			"A new price also reprices the model's assumed, local and unpriced calls.",
		Example: a.examples("price claude-haiku-4-5", "price acme-70b --input 0.6 --output 2.4", "price llama3 --free"),
		Args:    needs(1, "price takes one model's name (in a shell, quote '*')"),
		RunE: func(command *cobra.Command, args []string) error {
			model := strings.TrimSpace(args[0])
			rates, err := o.parse(command.Flags().Changed)
			switch {
			case err != nil:
				return err
			case model == "" || budget.Truncate(model, budget.MaxName) != model:
				return budget.Invalid("a model's name has 1 to %d characters", budget.MaxName)
			case o.since != "" && (rates == nil || model == price.AnyModel):
				return budget.Invalid("--since goes with one model's rates or with --free")
			}
			return a.with(func(s *sentinel.Sentinel) error {
				if rates == nil && !o.clear {
					return a.showPrice(s, model, nil)
				}
				outcome, err := s.SetPrice(model, rates, o.since)
				if err != nil {
					return err
				}
				return a.showPrice(s, model, &outcome)
			})
		},
	}
	flags := command.Flags()
	for i, usage := range []string{
		"uncached input", "output, reasoning included", "cache reads (default: as input; for '*', a tenth of it)",
		"cache writes (default: as input)", "cache writes kept for an hour (default: as other writes)",
	} {
		flags.StringVar(&o.rates[i], message.RateFlags[i], "", "`USD` for "+usage)
	}
	flags.BoolVar(&o.free, "free", false, "the model costs nothing, and always passes the gate")
	flags.BoolVar(&o.clear, "clear", false, "remove the price that was set")
	addDateFlag(command, &o.since, "since",
		"also reprice calls from this `DATE` on that had a price, unless they were billed")
	return command
}

// parse returns the rates to set, or nil for none.
func (o *priceOptions) parse(given func(flag string) bool) (*price.Rates, error) {
	rates, rated := price.NewRates(0, 0), false
	for i, field := range rates.Fields() {
		if given(message.RateFlags[i]) {
			amount, err := budget.ParseUserUSD(o.rates[i])
			if err != nil {
				return nil, fmt.Errorf("--%s: %w", message.RateFlags[i], err)
			}
			*field, rated = amount, true
		}
	}
	switch {
	case o.free && o.clear || rated && (o.free || o.clear):
		return nil, budget.Invalid("give rates, --free or --clear, not two of them")
	case rated && (!given("input") || !given("output")):
		return nil, budget.Invalid("a price needs both --input and --output")
	case rated:
		return &rates, nil
	case o.free:
		return &price.Rates{}, nil
	}
	return nil, nil
}

func describeRates(r price.Rates) string {
	return fmt.Sprintf("input %s, output %s, cache read %s, cache write %s (for an hour %s)",
		r.Input.Exact(), r.Output.Exact(), r.CacheRead.Exact(), r.CacheWrite.Exact(), r.CacheWrite1h.Exact())
}

func (a *app) showPrice(s *sentinel.Sentinel, model string, o *sentinel.Outcome) error {
	var q sentinel.Quote
	var zone *time.Location
	err := s.Ledger.View(func(tx *ledger.Tx) { q, zone = sentinel.QuoteOf(tx, model, ""), tx.Now.Location() })
	if err != nil {
		return err
	}
	result := struct {
		Model    string         `json:"model"`
		Source   string         `json:"source"`
		Rates    price.Rates    `json:"usd_per_million"`
		Tiers    []price.Tier   `json:"tiers"`
		Fee      budget.NanoUSD `json:"request_fee_usd"`
		BookDate string         `json:"price_book_date"`
		Repriced *int64         `json:"repriced_calls,omitzero"`
	}{
		Model: model, Source: q.Cost.Source, Rates: q.Price.Rates.Filled(),
		Fee: q.Price.Fee, BookDate: price.BookDate(),
	}
	if o != nil {
		result.Repriced = &o.Calls
	}
	for _, tier := range q.Price.Tiers {
		result.Tiers = append(result.Tiers, price.Tier{Above: tier.Above, Rates: tier.Filled()})
	}
	return a.print(result, func(w io.Writer) {
		fmt.Fprintf(w, "%s: %s\n", budget.Printable(model), origin(model, q))
		fmt.Fprintf(w, "  per million tokens: %s\n", describeRates(result.Rates))
		for _, tier := range result.Tiers {
			fmt.Fprintf(w, "  with a prompt above %d tokens: %s\n", tier.Above, describeRates(tier.Rates))
		}
		if result.Fee > 0 {
			fmt.Fprintf(w, "  per request: %s\n", result.Fee.Exact())
		}
		if o != nil && o.Replaced.Value != "" {
			fmt.Fprintf(w, "This replaces `%s`.\n", message.ChangeCommand(o.Replaced, zone))
		}
		if o != nil {
			fmt.Fprintf(w, "Repriced %s.\n", message.Count(o.Calls, "call"))
		}
	})
}

func origin(model string, q sentinel.Quote) string {
	switch {
	case model == price.AnyModel:
		return "the rate assumed for unknown models"
	case q.Cost.Source == budget.UserPrice:
		return "your price"
	case q.Cost.Source == budget.PriceBook:
		return fmt.Sprintf("the price at %s on %s, from %s", q.Price.Seller, price.BookDate(), price.BookSource())
	case q.Cost.Class == budget.Local:
		return "free, since it last ran on a local address"
	case q.Cost.Class == budget.Assumed:
		return "not in the price book, so the assumed rate applies unless Hermes has a figure or the model runs locally"
	}
	return "included in a subscription"
}

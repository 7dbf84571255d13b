package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/price"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

// minInputRate is below any model's price for a million tokens, and above any model's price for one.
const minInputRate = budget.USD / 1000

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
		Args:    takes(1, "one model's name (in a shell, quote '*')"),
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
			return run(a, func(s *sentinel.Sentinel) (report.Price, error) {
				if rates == nil && !o.clear {
					return report.ReadPrice(s, model)
				}
				return report.SetPrice(s, model, rates, o.since)
			}, writePrice)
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
	rates, hasRates := price.NewRates(0, 0), false
	for i, field := range rates.Fields() {
		if given(message.RateFlags[i]) {
			amount, err := budget.ParseUserUSD(o.rates[i])
			if err != nil {
				return nil, fmt.Errorf("--%s: %w", message.RateFlags[i], err)
			}
			*field, hasRates = amount, true
		}
	}
	switch {
	case o.free && o.clear || hasRates && (o.free || o.clear):
		return nil, budget.Invalid("give rates, --free or --clear, not two of them")
	case hasRates && (!given("input") || !given("output")):
		return nil, budget.Invalid("a price needs both --input and --output")
	case hasRates && rates.Input > 0 && rates.Input < minInputRate:
		return nil, budget.Invalid("rates are for a million tokens, and --input %s looks like the price of one",
			rates.Input.Decimal())
	case hasRates:
		return &rates, nil
	case o.free:
		return &price.Rates{}, nil
	}
	return nil, nil
}

func writePrice(w io.Writer, p report.Price) {
	describe := func(r price.Rates) string {
		return fmt.Sprintf("input %s, output %s, cache read %s, cache write %s (for an hour %s)",
			r.Input.Exact(), r.Output.Exact(), r.CacheRead.Exact(), r.CacheWrite.Exact(), r.CacheWrite1h.Exact())
	}
	fmt.Fprintf(w, "%s: %s\n", budget.Printable(p.Model), p.Origin)
	fmt.Fprintf(w, "  per million tokens: %s\n", describe(p.Rates))
	for _, tier := range p.Tiers {
		fmt.Fprintf(w, "  with a prompt above %d tokens: %s\n", tier.Above, describe(tier.Rates))
	}
	if p.Fee > 0 {
		fmt.Fprintf(w, "  per request: %s\n", p.Fee.Exact())
	}
	if p.Repriced == nil {
		return
	}
	writeReplaced(w, p.Replaced)
	fmt.Fprintf(w, "Repriced %s.\n", message.Count(*p.Repriced, "call"))
	if *p.Repriced == 0 && !p.Used && p.Model != price.AnyModel {
		fmt.Fprintln(w, "This machine has no call on record for a model of that name.")
	}
}

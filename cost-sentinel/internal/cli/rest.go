package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

// newRESTBudget serves the REST route /budget. It takes the body of a request on stdin, and makes the changes that it
// asks for only if all its values are valid.
func (a *app) newRESTBudget() *cobra.Command {
	return &cobra.Command{
		Use: "rest-budget", Hidden: true, Args: noArgs,
		RunE: func(*cobra.Command, []string) error {
			a.json = true
			var body map[string]jsontext.Value
			if err := json.UnmarshalRead(a.Stdin, &body); err != nil {
				return budget.Invalid("%v", err)
			}
			maps.DeleteFunc(body, func(_ string, value jsontext.Value) bool { return value.Kind() == 'n' })
			changes, err := a.parseRESTBudget(body)
			if err != nil {
				return err
			}
			err = run(a, func(s *sentinel.Sentinel) (report.Budget, error) {
				for _, apply := range changes {
					if _, err := apply(s); err != nil {
						return report.Budget{}, err
					}
				}
				return report.ReadBudget(s)
			}, nil)
			if len(body) == 1 {
				return a.overrideMode(budget.Mode(unquoted(body["enforce"])), err)
			}
			return err
		},
	}
}

// parseRESTBudget returns the changes in the order of their keys, which puts the mode before the `resume` it would end.
func (a *app) parseRESTBudget(body map[string]jsontext.Value) (changes []change, err error) {
	for _, key := range slices.Sorted(maps.Keys(body)) {
		var c change
		value := unquoted(body[key])
		limit, isLimit := budget.ParseLimit(key, "")
		switch {
		case isLimit && limit.Profile == "":
			c, err = setLimit(limit.Period, "", value)
		case key == "scope":
			c, err = setScope(value)
		case key == "enforce":
			var mode budget.Mode
			mode, err = oneOf(key, value, budget.Block, budget.Warn, budget.Off)
			c = setMode(mode)
		case key == "resumed_today":
			if value, err = oneOf(key, value, "true", "false"); value == "false" {
				continue
			}
			c = (*sentinel.Sentinel).ResumeToday
		case key == "resume_usd" && len(body) > 1: // It can still be refused after the others have been made.
			err = budget.Invalid("send resume_usd by itself")
		case key == "resume_usd":
			c, err = a.allow(value)
		default:
			err = budget.Invalid("the budget has daily_limit_usd, monthly_limit_usd, session_limit_usd, enforce, "+
				"scope, resumed_today and resume_usd, not %q", key)
		}
		if err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// unquoted returns a string's text, or any other value as it was written, so that an amount can be either.
func unquoted(value jsontext.Value) string { return strings.Trim(string(value), `"`) }

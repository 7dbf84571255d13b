package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

// maxListed is how many items of one list are shown, where no table is asked for.
const maxListed = 8

func (a *app) newStatus() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show today against the limits, and the week by day, job and model", Args: noArgs,
		RunE: func(*cobra.Command, []string) error {
			a.showsProblems = true
			options := report.Options{
				Period: report.Period{Days: defaultDays}, Program: a.program, Titles: a.program == message.Shell,
			}
			return run(a, func(s *sentinel.Sentinel) (*report.Report, error) { return report.Build(s, options) },
				func(w io.Writer, r *report.Report) { fmt.Fprint(w, status{newLayout(a.Stdout), r, a.program}.text()) })
		},
	}
}

// status lays out a report for people, beginning with what is most urgent.
type status struct {
	*layout
	r       *report.Report
	program message.Program
}

func (s status) text() string {
	s.summary()
	s.limits()
	for _, warning := range s.r.Summary.Warnings {
		s.blankLine()
		s.paragraph(yellow, "%s", warning)
	}
	if len(s.r.ByDay) == 0 {
		s.heading("No calls in the last %d days.", s.r.WindowDays)
	} else {
		s.days()
		s.breakdown("job", func(l *report.Line) bool { return l.ID != "" })
		s.breakdown("model", func(l *report.Line) bool { return l.Cost > 0 || l.Pricing == budget.Priced })
		s.breakdown("profile", func(*report.Line) bool { return len(s.r.ByProfile) > 1 })
		s.breakdown("machine", func(*report.Line) bool { return true })
		s.missingPrices()
	}
	s.lastEvents()
	return s.String()
}

func (s status) summary() {
	summary := s.r.Summary
	styles := map[report.State]style{report.Near: yellow, report.Paused: yellow, report.Over: red, report.Blocked: red}
	s.paragraph(cmp.Or(styles[summary.Level], bold), "%s.", summary.Headline)
	for _, detail := range summary.Details {
		s.paragraph(plain, "%s", detail)
	}
	switch {
	case summary.Level == report.NoLimit:
		s.paragraph(plain, "%s sets a limit.", s.program.Command("set USD"))
	case len(s.r.Reached) > 0 && s.r.Reached[0].Refusing:
		s.paragraph(plain, "%s", s.program.HowToGoOn(s.r.Reached[0].Balance))
	}
	s.paragraph(faint, "%s (%s) · mode %s · %s", s.r.Today, s.r.Timezone, s.r.Mode, describeScope(s.r))
}

func (s status) limits() {
	r := s.r
	s.blankLine()
	if r.DailyLimit == 0 {
		s.paragraph(plain, "Today: %s, %s", r.Spend, message.Count(r.Calls, "call"))
	}
	labels := map[budget.Period]string{budget.Day: "Today", budget.Month: "This month", budget.Session: "Top session"}
	var bars []bar
	for _, l := range r.Limits {
		b := bar{label: labels[l.Period], amount: l.Spent, assumed: l.Assumed, whole: l.Amount, gauge: true}
		b.detail = fmt.Sprintf("of %s (%d%%)", l.Amount.Exact(), l.Percent)
		if l.Own {
			b.label += " in " + cell(l.Profile)
		}
		if l.Reached {
			b.style = red
		}
		bars = append(bars, b)
	}
	s.chart(bars)
	if r.MonthlyLimit == 0 {
		s.paragraph(plain, "This month: %s", r.MonthSpend)
	}
	if r.Assumed > 0 {
		s.paragraph(plain, "Assumed: %s of today's spend", r.Assumed)
	}
	if r.ProfileSpend != r.AllSpend {
		s.paragraph(plain, "Spent today: %s in profile %s, %s in all profiles", r.ProfileSpend, r.Profile, r.AllSpend)
	}
	var projections []string
	if r.ProjectedDay > r.Spend {
		projections = append(projections, r.ProjectedDay.String()+" today")
	}
	if r.ProjectedMonth > r.MonthSpend {
		projections = append(projections, r.ProjectedMonth.String()+" this month")
	}
	if projections != nil {
		s.paragraph(plain, "Projected: %s", strings.Join(projections, ", "))
	}
}

func (s status) days() {
	limit, whole := s.r.DailyLimit, s.r.DailyLimit
	byDay := map[string]*report.Line{}
	for _, line := range s.r.ByDay {
		byDay[line.ID] = line
		whole = max(whole, line.Cost)
	}
	first, _ := time.Parse(time.DateOnly, s.r.Since)
	var bars []bar
	for n := range s.r.WindowDays {
		date := first.AddDate(0, 0, n)
		b := bar{label: date.Format("Mon 01-02"), whole: whole, mark: limit, detail: "no calls"}
		if line := byDay[budget.DayOf(date)]; line != nil {
			b.amount, b.assumed = line.Cost, line.Assumed
			b.detail = message.Count(line.Calls, "call") + ", " + describeTokens(line.Tokens)
		} else if !s.terminal {
			continue // A chat has no room for empty days.
		}
		if limit > 0 && b.amount >= limit {
			b.style, b.detail = red, b.detail+", over"
		}
		bars = append(bars, b)
	}
	title := "By day"
	if s.terminal && limit > 0 {
		title += "  ┊ limit"
	}
	if s.terminal && s.r.Total.Assumed > 0 {
		title += "  ▒ assumed"
	}
	s.heading("%s", title)
	s.chart(bars)
	if caughtUp := s.r.Total.CaughtUp; caughtUp > 0 {
		s.paragraph(plain, "%s of this is from Hermes's history.", caughtUp)
	}
}

// breakdown charts those lines of a breakdown that keep accepts, if there are any.
func (s status) breakdown(by string, keep func(*report.Line) bool) {
	var bars []bar
	var whole budget.NanoUSD
	for _, line := range s.r.By(by) {
		if !keep(line) {
			continue
		}
		whole = max(whole, line.Cost) // The most expensive line comes first, and sets the scale.
		b := bar{amount: line.Cost, assumed: line.Assumed, whole: whole, detail: message.Count(line.Calls, "call")}
		b.label = cmp.Or(budget.Printable(line.Name), label(line))
		if line.AssumedCalls == line.Calls {
			b.detail += ", assumed"
		} else if line.AssumedCalls > 0 {
			b.detail += ", part assumed"
		}
		bars = append(bars, b)
	}
	if len(bars) == 0 {
		return
	}
	s.heading("By %s, %d days", by, s.r.WindowDays)
	s.chart(bars[:min(len(bars), maxListed)])
	if more := len(bars) - maxListed; more > 0 {
		s.paragraph(faint, "and %d more: %s", more, s.program.Command("report --by", by))
	}
}

// missingPrices lists the models whose calls have no known price, and how to give one.
func (s status) missingPrices() {
	var local, unpriced []string
	for _, line := range s.r.ByModel {
		if line.LocalCalls > 0 && line.ID != "" && !slices.Contains(local, line.ID) {
			local = append(local, line.ID)
		}
		if line.UnpricedCalls > 0 && line.ID != "" && !slices.Contains(unpriced, line.ID) {
			unpriced = append(unpriced, line.ID)
		}
	}
	all := slices.Concat(s.r.UnknownModels, unpriced, local)
	if len(all) == 0 {
		return
	}
	list := func(title string, models []string) {
		if more := len(models) - maxListed; more > 0 {
			models = append(models[:maxListed:maxListed], fmt.Sprint("and ", more, " more"))
		}
		if len(models) > 0 {
			s.paragraph(plain, "%s: %s", title, strings.Join(models, ", "))
		}
	}
	rate := s.r.AssumedRate
	s.heading("Models without a price")
	list(fmt.Sprintf("Counted at %s in and %s out per million tokens", rate.Input.Exact(), rate.Output.Exact()),
		s.r.UnknownModels)
	list("Counted as $0", unpriced)
	list("Local, so counted as free", local)
	s.paragraph(plain, "Give a price with %s, or with --free.",
		s.program.Command("price", message.Quote(all[0]), "--input USD --output USD"))
}

func (s status) lastEvents() {
	s.blankLine()
	for _, p := range s.r.Profiles {
		last := "none yet"
		if p.LastEvent != nil {
			last = message.Duration(s.r.GeneratedAt-*p.LastEvent) + " ago"
		}
		s.paragraph(faint, "Last event in profile %s: %s", p.Name, last)
	}
	if f := s.r.Fleet; f != nil {
		s.paragraph(faint, "Machine %s shares its budget through %s", f.Machine, f.Database)
	}
}

func describeTokens(n int64) string {
	switch {
	case n < 10_000:
		return fmt.Sprint(n, " tokens")
	case n < 1_000_000:
		return fmt.Sprint(n/1000, "k tokens")
	}
	return fmt.Sprintf("%.1fM tokens", float64(n)/1e6)
}

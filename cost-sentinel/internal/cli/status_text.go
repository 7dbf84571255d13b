package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

const shownLines = 8

// status says what a report means, most urgent first.
type status struct {
	*sheet
	r       *report.Report
	program string // what the reader types before a subcommand
}

func writeStatus(out io.Writer, r *report.Report, program string) error {
	_, err := io.WriteString(out, status{newSheet(out), r, program}.text())
	return err
}

func (s status) text() string {
	s.verdict()
	s.limits()
	s.troubles()
	if len(s.r.Days) == 0 {
		s.heading("No calls in the last %d days.", s.r.WindowDays)
	} else {
		s.days()
		s.breakdown("model", slices.DeleteFunc(slices.Clone(s.r.ByModel), func(l report.Line) bool { return l.Cost == 0 && l.Pricing != budget.Priced }))
		if len(s.r.ByProfile) > 1 {
			s.breakdown("profile", s.r.ByProfile)
		}
		s.breakdown("machine", s.r.ByMachine)
		s.unsettled("Unknown models, counted at the assumed rate", func(l report.Line) int64 { return l.AssumedRows })
		s.unsettled("Local models, counted as free", func(l report.Line) int64 { return l.LocalRows })
		s.unsettled("Unpriced calls, counted as $0", func(l report.Line) int64 { return l.UnpricedRows })
	}
	s.lastEvents()
	return s.String()
}

func (s status) verdict() {
	var fullest report.Limit
	for _, limit := range s.r.Limits {
		if limit.Per != budget.Session && limit.Percent > fullest.Percent {
			fullest = limit
		}
	}
	switch per := fullest.Per.Adjective(); s.r.State {
	case report.NoLimit:
		s.say(bold, "No limit is set; `%s set USD` sets one.", s.program)
	case report.OK:
		s.say(bold, "Within budget.")
	case report.Near:
		s.say(warning, "Near the %s limit.", per)
	case report.Over:
		s.say(alarm, "Over budget: the %s limit is reached, and requests go on.", per)
	case report.Blocked:
		s.say(alarm, "Blocked: the %s limit is reached, and requests are refused.", per)
		s.say("", "To go on, run `%[1]s resume today` or `%[1]s set USD --per %s`.", s.program, fullest.Per)
	}
	switch {
	case len(s.r.Limits) == 0:
	case s.r.ResumedToday:
		s.say("", "Blocking is paused until the day ends; `%s block` ends the pause.", s.program)
	case s.r.Mode != budget.Block:
		s.say("", "No limit stops requests in this mode; `%s block` changes that.", s.program)
	}
	s.say(faint, "%s (%s) · mode %s · scope %s · profile %s", s.r.Today, s.r.Timezone, s.r.Mode, s.r.Scope, s.r.Profile)
}

func (s status) limits() {
	r := s.r
	s.gap()
	if r.DailyLimit == 0 {
		s.say("", "Today: %s, %s", r.Spend, callCount(r.Rows))
	}
	var rows []row
	for _, limit := range r.Limits {
		gauge := row{amount: limit.Spend, whole: limit.Limit, gauge: true, detail: fmt.Sprintf("of %s (%d%%)", limit.Limit.Exact(), limit.Percent)}
		gauge.label = map[budget.Period]string{budget.Day: "Today", budget.Month: "This month", budget.Session: "Top session"}[limit.Per]
		if limit.Per == budget.Day {
			gauge.assumed = r.Assumed
		}
		if limit.Reached {
			gauge.tone = alarm
		}
		rows = append(rows, gauge)
	}
	s.rows(rows)
	if r.MonthlyLimit == 0 {
		s.say("", "This month: %s", r.MonthSpend)
	}
	if r.Assumed > 0 {
		s.say("", "Assumed: %s of today's spend", r.Assumed)
	}
	if r.ProfileSpend != r.FleetSpend {
		s.say("", "Priced today: %s in this profile, %s in the whole fleet", r.ProfileSpend, r.FleetSpend)
	}
	if r.MonthSpend > 0 {
		s.say("", "Projected: %s today, %s this month", toCents(r.ProjectedDay), toCents(r.ProjectedMonth))
	}
}

// toCents drops the places that a projection cannot claim.
func toCents(n budget.NanoUSD) budget.NanoUSD {
	const cent = budget.USD / 100
	if n < cent {
		return n
	}
	return (n + cent/2) / cent * cent
}

// troubles names everything that keeps the figures or the gate from being complete.
func (s status) troubles() {
	if f := s.r.Fleet; f != nil && f.Stale {
		s.gap()
		s.say(warning, "The fleet database is out of reach, so other machines' spend is stale by %s: %s", span(f.StaleSeconds), f.Error)
	}
	for _, problem := range s.r.Problems {
		s.gap()
		s.say(warning, "Problem: %s", problem)
	}
	for _, c := range s.r.Profiles {
		if c.Covered {
			continue
		}
		why := "the plugin is not enabled"
		if c.Original {
			why = "it still has the Python plugin"
		} else if !c.Installed {
			why = "the plugin is not installed"
		}
		s.gap()
		s.say(warning, "Profile %s is not covered: %s. In a shell, run:", c.Profile, why)
		if !c.Installed {
			s.command(sentinel.Name, "-p", budget.Word(c.Profile), "install")
		}
		if !c.Enabled {
			s.command("hermes -p", budget.Word(c.Profile), "plugins enable", sentinel.Name)
		}
	}
}

func (s status) days() {
	limit := s.r.DailyLimit
	whole := max(limit, slices.MaxFunc(s.r.Days, func(a, b report.Line) int { return cmp.Compare(a.Cost, b.Cost) }).Cost)
	today, _ := time.Parse(time.DateOnly, s.r.Today)
	var rows []row
	for back := s.r.WindowDays - 1; back >= 0; back-- {
		date := today.AddDate(0, 0, -back)
		day := row{label: date.Format("Mon 01-02"), whole: whole, mark: limit, detail: "no calls"}
		if i := slices.IndexFunc(s.r.Days, func(l report.Line) bool { return l.Name == budget.DayOf(date) }); i >= 0 {
			line := s.r.Days[i]
			day.amount, day.assumed, day.detail = line.Cost, line.Assumed, callCount(line.Rows)+", "+tokenCount(line.Tokens)
		} else if !s.terminal {
			continue
		}
		if limit > 0 && day.amount >= limit {
			day.tone, day.detail = alarm, day.detail+", over"
		}
		rows = append(rows, day)
	}
	title := "By day"
	if s.terminal && limit > 0 {
		title += "  ┊ limit"
	}
	if s.terminal && slices.ContainsFunc(rows, func(r row) bool { return r.assumed > 0 }) {
		title += "  ▒ assumed"
	}
	s.heading("%s", title)
	s.rows(rows)
}

func (s status) breakdown(by string, lines []report.Line) {
	if len(lines) == 0 {
		return
	}
	var rows []row
	for _, line := range lines[:min(len(lines), shownLines)] {
		r := row{label: cell(line.Name), amount: line.Cost, assumed: line.Assumed, whole: lines[0].Cost, detail: callCount(line.Rows)}
		if line.Via != "" {
			r.label += " (" + cell(line.Via) + ")"
		}
		if line.AssumedRows == line.Rows {
			r.detail += ", assumed"
		} else if line.AssumedRows > 0 {
			r.detail += ", part assumed"
		}
		rows = append(rows, r)
	}
	s.heading("By %s, %d days", by, s.r.WindowDays)
	s.rows(rows)
	s.more(len(lines), by)
}

func (s status) more(lines int, by string) {
	if lines > shownLines {
		s.say(faint, "and %d more: `%s report --by %s`", lines-shownLines, s.program, by)
	}
}

// unsettled lists the models that have calls of one doubtful kind, and how to give each a price.
func (s status) unsettled(title string, callsOf func(report.Line) int64) {
	var models []string
	calls := map[string]int64{}
	for _, line := range s.r.ByModel {
		if calls[line.Name] == 0 && callsOf(line) > 0 {
			models = append(models, line.Name)
		}
		calls[line.Name] += callsOf(line)
	}
	if len(models) == 0 {
		return
	}
	s.heading("%s", title)
	for _, model := range models[:min(len(models), shownLines)] {
		if model == "" {
			s.say("", "%s without a model's name", callCount(calls[model]))
			continue
		}
		s.say("", "%s, %s. Give its USD per million tokens, or --free:", model, callCount(calls[model]))
		s.command(s.program, "price", budget.Word(model), "--input USD --output USD")
	}
	s.more(len(models), "model")
}

func (s status) lastEvents() {
	s.gap()
	for _, c := range s.r.Profiles {
		last := "none yet"
		if c.LastEvent != nil {
			last = span(int64(s.r.GeneratedAt-*c.LastEvent)) + " ago"
		}
		s.say(faint, "Last event in profile %s: %s", c.Profile, last)
	}
	if f := s.r.Fleet; f != nil {
		s.say(faint, "Machine %s shares its budget through %s", f.Machine, f.Database)
	}
}

func span(seconds int64) string {
	switch {
	case seconds < 120:
		return fmt.Sprint(max(seconds, 0), " s")
	case seconds < 2*3600:
		return fmt.Sprint(seconds/60, " min")
	case seconds < 48*3600:
		return fmt.Sprint(seconds/3600, " hours")
	}
	return fmt.Sprint(seconds/86400, " days")
}

func tokenCount(n int64) string {
	switch {
	case n < 10_000:
		return fmt.Sprint(n, " tokens")
	case n < 1_000_000:
		return fmt.Sprint(n/1000, "k tokens")
	}
	return fmt.Sprintf("%.1fM tokens", float64(n)/1e6)
}

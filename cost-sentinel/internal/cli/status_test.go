package cli

import (
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
	"hermes-tools/cost-sentinel/internal/report"
)

const cent = budget.USD / 100

func modelLine(model, provider string, line report.Line) *report.Line {
	line.Subject = report.Subject{ID: model, Model: &model, Provider: &provider}
	return &line
}

func id(text string) report.Subject { return report.Subject{ID: text} }

func daily(cents budget.NanoUSD, profile string) budget.Limit {
	return budget.Limit{Period: budget.Day, Profile: profile, Amount: cents * cent}
}

func busyWeek() *report.Report {
	return &report.Report{
		Today: "2026-10-14", Since: "2026-10-11", WindowDays: 4, Timezone: "Asia/Kolkata", GeneratedAt: 10_000,
		Profile: "default",
		Summary: report.Summary{
			Level: report.Near, Headline: "Near the daily limit", Details: []string{"Requests stop at the limit."},
			Warnings: []string{report.Profile{Name: "work", Installed: true}.Advice()},
		},
		Budget: report.Budget{DailyLimit: 500 * cent, Mode: budget.Block, Scope: budget.AllProfiles},
		Limits: []report.Limit{
			{Balance: budget.Balance{Limit: daily(500, ""), Spent: 412 * cent, Assumed: 42 * cent}, Percent: 82},
			{Balance: budget.Balance{Limit: daily(400, "work"), Spent: 250 * cent}, Percent: 62, Own: true},
		},
		CurrentSpend: report.CurrentSpend{
			Spend: 412 * cent, Assumed: 42 * cent, Calls: 31, MonthSpend: 1237 * cent,
			ProjectedDay: 7_105_000_000, ProjectedMonth: 61_204_999_999,
			ProfileSpend: 162 * cent, AllSpend: 412 * cent,
		},
		Total: &report.Line{Assumed: 42 * cent, CaughtUp: 700 * cent},
		Breakdowns: report.Breakdowns{
			ByDay: []*report.Line{
				{Subject: id("2026-10-11"), Cost: 700 * cent, Calls: 40, Tokens: 2_450_000},
				{Subject: id("2026-10-13"), Cost: 125 * cent, Calls: 1, Tokens: 9000},
				{Subject: id("2026-10-14"), Cost: 412 * cent, Assumed: 42 * cent, Calls: 31, Tokens: 870_000},
			},
			ByJob: []*report.Line{
				{Subject: id(""), Cost: 900 * cent, Calls: 60},
				{Subject: id("ab12"), Name: "digest", Cost: 337 * cent, Calls: 12},
			},
			ByModel: []*report.Line{
				modelLine("claude-sonnet-4-5", "anthropic",
					report.Line{Cost: 1195 * cent, Calls: 60, UnpricedCalls: 1}),
				modelLine("acme 70b", "custom",
					report.Line{Cost: 42 * cent, Assumed: 42 * cent, Calls: 3, AssumedCalls: 3}),
				modelLine("llama3:8b", "custom", report.Line{Calls: 5, LocalCalls: 5, Pricing: budget.Local}),
				modelLine("llama3:8b", "ollama", report.Line{Calls: 4, LocalCalls: 4, Pricing: budget.Local}),
			},
			ByProfile: []*report.Line{
				{Subject: id("work"), Cost: 950 * cent, Calls: 50},
				{Subject: id("default"), Cost: 287 * cent, Assumed: 42 * cent, Calls: 22, AssumedCalls: 3},
			},
		},
		UnknownModels: []string{"acme 70b"}, AssumedRate: price.Rates{Input: 3 * budget.USD, Output: 15 * budget.USD},
		Profiles: []report.Profile{{Name: "default", LastEvent: new(9700.0)}, {Name: "work"}},
	}
}

func statusOnTerminal(r *report.Report) string {
	return status{&layout{terminal: true}, r, "cost-sentinel"}.text()
}

func statusInChat(r *report.Report) string { return status{&layout{}, r, "/cost"}.text() }

func TestStatusPictures(t *testing.T) {
	for file, got := range map[string]string{
		"testdata/status_terminal.txt": statusOnTerminal(busyWeek()),
		"testdata/status_chat.txt":     statusInChat(busyWeek()),
	} {
		want, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s:\n%s", file, diff)
		}
	}
}

func TestStatusSays(t *testing.T) {
	for want, change := range map[string]func(*report.Report){
		"`/cost set USD` sets a limit.\n":            func(r *report.Report) { r.Summary.Level = report.NoLimit },
		"Today: $4.12, 31 calls\n":                   func(r *report.Report) { r.DailyLimit, r.Limits = 0, nil },
		"No calls in the last 4 days.\n\nLast event": func(r *report.Report) { r.ByDay = nil },
		"By machine, 4 days\n- work: $9.50": func(r *report.Report) {
			r.ByMachine = r.ByProfile
		},
		"Projected: $61.20 this month\n": func(r *report.Report) { r.ProjectedDay = r.Spend },
		"Machine laptop shares its budget through db/spend\n": func(r *report.Report) {
			r.Fleet = &report.Fleet{Machine: "laptop", Database: "db/spend"}
		},
		"and 2 more: `/cost report --by model`\n": func(r *report.Report) {
			for range 8 {
				r.ByModel = append(r.ByModel, &report.Line{Subject: id("cheap"), Cost: 1, Calls: 1})
			}
		},
	} {
		r := busyWeek()
		change(r)
		if got := statusInChat(r); !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestStatusKeepsNamesAsText(t *testing.T) {
	const name = "a\x1b[2J\r\n\u202e%s"
	r := busyWeek()
	r.ByModel[1].ID, *r.ByModel[1].Provider = name, name
	r.ByProfile[0].ID, r.ByJob[1].Name = name, name
	r.Profiles[1].Name, r.Timezone, r.UnknownModels[0], r.Limits[1].Profile = name, name, name, name
	r.Summary.Warnings, r.Fleet = []string{name}, &report.Fleet{Machine: name, Database: name}
	for _, got := range []string{statusOnTerminal(r), statusInChat(r)} {
		if strings.ContainsAny(got, "\x1b\r\u202e") || !strings.Contains(got, `a\x1b[2J\r\n\u202e%s`) {
			t.Errorf("got %q", got)
		}
	}
}

func TestStatusFitsTheScreen(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 80))
	for range 300 {
		r := busyWeek()
		for _, lines := range [][]*report.Line{r.ByDay, r.ByModel[:1], r.ByProfile} {
			for _, line := range lines {
				line.Cost = budget.NanoUSD(random.Int64N(2 << random.IntN(53)))
				line.Calls, line.Tokens = 1+random.Int64N(1e7), random.Int64N(1e12)
				line.Assumed = line.Cost / budget.NanoUSD(1+random.IntN(9))
			}
		}
		*r.ByModel[0].Provider = strings.Repeat("模", random.IntN(200))
		r.ByProfile[0].ID = strings.Repeat("w", random.IntN(200))
		r.DailyLimit = budget.NanoUSD(1 + random.Int64N(2<<random.IntN(49)))
		r.Summary.Warnings = []string{strings.Repeat("much is wrong ", random.IntN(30))}
		for line := range strings.Lines(statusOnTerminal(r)) {
			if width := len([]rune(line)) + strings.Count(line, "模") - 1; width > 80 {
				t.Fatalf("%d columns: %s", width, line)
			}
		}
	}
}

func TestBar(t *testing.T) {
	for want, r := range map[string]bar{
		"░░░░░": {whole: 100, gauge: true},
		"█░░░░": {amount: 1, whole: 1e15, gauge: true},
		"████░": {amount: 999, whole: 1000, gauge: true},
		"█████": {amount: math.MaxInt64, whole: 1, gauge: true},
		"██▒ ┊": {amount: 60, assumed: 1, whole: 100, mark: 100},
		"█┊███": {amount: 100, whole: 100, mark: 40},
		"     ": {},
	} {
		if got := new(layout).draw(r, 5); got != want {
			t.Errorf("%+v is drawn %q, want %q", r, got, want)
		}
	}
}

func TestColourOnlyAddsToTheText(t *testing.T) {
	coloured := status{&layout{terminal: true, colour: true}, busyWeek(), "cost-sentinel"}.text()
	plain := regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "")
	if plain == coloured || plain != statusOnTerminal(busyWeek()) {
		t.Errorf("got %q", coloured)
	}
}

func TestColourNeedsATerminalThatWantsIt(t *testing.T) {
	device, err := os.Open(os.DevNull) // It is a character device, as a terminal is.
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	file, err := os.Open("status.go")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, tt := range []struct {
		out              *os.File
		noColour, term   string
		terminal, colour bool
	}{
		{device, "", "xterm", true, true},
		{device, "1", "xterm", true, false},
		{device, "", "dumb", true, false},
		{file, "", "xterm", false, false},
	} {
		t.Setenv("NO_COLOR", tt.noColour)
		t.Setenv("TERM", tt.term)
		if s := newLayout(tt.out); s.terminal != tt.terminal || s.colour != tt.colour {
			t.Errorf("%+v: got terminal %v, colour %v", tt, s.terminal, s.colour)
		}
	}
}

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
	"hermes-tools/cost-sentinel/internal/report"
)

const testCent = budget.USD / 100

func busyWeek() *report.Report {
	return &report.Report{
		Today: "2026-10-14", Timezone: "Asia/Kolkata", GeneratedAt: 10_000, Profile: "default", WindowDays: 4, State: report.Near,
		Budget: report.Budget{DailyLimit: 500 * testCent, Mode: budget.Block, Scope: budget.Fleet},
		Limits: []report.Limit{{Per: budget.Day, Limit: 500 * testCent, Spend: 412 * testCent, Percent: 82}},
		Spend:  412 * testCent, Assumed: 42 * testCent, Rows: 31, MonthSpend: 1237 * testCent,
		ProjectedDay: 7_105_000_000, ProjectedMonth: 61_204_999_999, ProfileSpend: 120 * testCent, FleetSpend: 370 * testCent,
		Days: []report.Line{
			{Name: "2026-10-11", Cost: 700 * testCent, Rows: 40, Tokens: 2_450_000},
			{Name: "2026-10-13", Cost: 125 * testCent, Rows: 1, Tokens: 9000},
			{Name: "2026-10-14", Cost: 412 * testCent, Assumed: 42 * testCent, Rows: 31, Tokens: 870_000},
		},
		ByModel: []report.Line{
			{Name: "claude-sonnet-4-5", Via: "anthropic", Cost: 1195 * testCent, Rows: 60, UnpricedRows: 1, Pricing: budget.Unpriced},
			{Name: "acme 70b", Via: "custom", Cost: 42 * testCent, Assumed: 42 * testCent, Rows: 3, AssumedRows: 3, Pricing: budget.Assumed},
			{Name: "llama3:8b", Via: "custom", Rows: 5, LocalRows: 5, Pricing: budget.Local},
			{Name: "llama3:8b", Via: "ollama", Rows: 4, LocalRows: 4, Pricing: budget.Local},
		},
		ByProfile: []report.Line{
			{Name: "work", Cost: 950 * testCent, Rows: 50},
			{Name: "default", Cost: 287 * testCent, Assumed: 42 * testCent, Rows: 22, AssumedRows: 3},
		},
		Profiles: []report.Coverage{{Profile: "default", Covered: true, LastEvent: new(9700.0)}, {Profile: "work", Installed: true}},
	}
}

func statusOnTerminal(r *report.Report) string {
	return status{&sheet{terminal: true}, r, "cost-sentinel"}.text()
}

func statusInChat(r *report.Report) string { return status{&sheet{}, r, "/cost"}.text() }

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
	month := report.Limit{Per: budget.Month, Limit: 10 * budget.USD, Spend: 1237 * testCent, Percent: 123, Reached: true}
	session := report.Limit{Per: budget.Session, Limit: budget.USD, Spend: 3 * budget.USD, Percent: 300, Reached: true}
	for want, change := range map[string]func(*report.Report){
		"No limit is set; `/cost set USD` sets one.\n2026-10-14": func(r *report.Report) { r.State, r.Limits = report.NoLimit, nil },
		"Today: $4.12, 31 calls\n":                               func(r *report.Report) { r.DailyLimit, r.Limits = 0, nil },
		"Top session: $3.00 of $1.00 (300%)\n":                   func(r *report.Report) { r.Limits = append(r.Limits, session) },
		"Blocked: the monthly limit is reached, and requests are refused.\nTo go on, run `/cost resume today` or `/cost set USD --per month`.": func(r *report.Report) {
			r.State, r.Limits = report.Blocked, append(r.Limits, month, session)
		},
		"the daily limit is reached, and requests go on.\nBlocking is paused": func(r *report.Report) { r.State, r.ResumedToday = report.Over, true },
		"No limit stops requests in this mode; `/cost block`":                 func(r *report.Report) { r.Mode = budget.Warn },
		"No calls in the last 4 days.\n\nLast event":                          func(r *report.Report) { r.Days = nil },
		"Problem: data.db is damaged\n":                                       func(r *report.Report) { r.Problems = []string{"data.db is damaged"} },
		"it still has the Python plugin. In a shell, run:\n`cost-sentinel -p old install`\n\n": func(r *report.Report) {
			r.Profiles = []report.Coverage{{Profile: "old", Original: true, Enabled: true}}
		},
		"the plugin is not installed. In a shell, run:\n`cost-sentinel -p new install`\n`hermes -p new plugins enable cost-sentinel`": func(r *report.Report) {
			r.Profiles = []report.Coverage{{Profile: "new"}}
		},
		"stale by 3 hours: refused\n": func(r *report.Report) {
			r.Fleet = &report.Fleet{Stale: true, StaleSeconds: 11_000, Error: "refused"}
		},
		"Machine laptop shares its budget through db/spend\n": func(r *report.Report) { r.Fleet = &report.Fleet{Machine: "laptop", Database: "db/spend"} },
		"By machine, 4 days\n- work: $9.50":                   func(r *report.Report) { r.ByMachine = r.ByProfile },
		"3 calls without a model's name\n\n":                  func(r *report.Report) { r.ByModel[1].Name = "" },
		"and 2 more: `/cost report --by model`\n": func(r *report.Report) {
			for range 8 {
				r.ByModel = append(r.ByModel, report.Line{Name: "cheap", Cost: 1, Rows: 1})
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
	r.ByModel[1].Name, r.ByModel[1].Via, r.ByProfile[0].Name, r.Profiles[1].Profile, r.Timezone = name, name, name, name, name
	r.Problems, r.Fleet = []string{name}, &report.Fleet{Machine: name, Database: name, Stale: true, Error: name}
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
		for _, lines := range [][]report.Line{r.Days, r.ByModel[:1], r.ByProfile} {
			for i := range lines {
				line := &lines[i]
				line.Cost, line.Rows, line.Tokens = budget.NanoUSD(random.Int64N(2<<random.IntN(53))), 1+random.Int64N(1e7), random.Int64N(1e12)
				line.Assumed = line.Cost / budget.NanoUSD(1+random.IntN(9))
			}
		}
		r.ByModel[0].Via, r.ByProfile[0].Name = strings.Repeat("模", random.IntN(200)), strings.Repeat("w", random.IntN(200))
		r.DailyLimit = budget.NanoUSD(1 + random.Int64N(2<<random.IntN(49)))
		r.Problems = []string{strings.Repeat("much is wrong ", random.IntN(30))}
		for line := range strings.Lines(statusOnTerminal(r)) {
			if width := len([]rune(line)) + strings.Count(line, "模") - 1; width > 80 {
				t.Fatalf("%d columns: %s", width, line)
			}
		}
	}
}

func TestBar(t *testing.T) {
	for want, r := range map[string]row{
		"░░░░░": {whole: 100, gauge: true},
		"█░░░░": {amount: 1, whole: 1e15, gauge: true},
		"████░": {amount: 999, whole: 1000, gauge: true},
		"█████": {amount: math.MaxInt64, whole: 1, gauge: true},
		"██▒ ┊": {amount: 60, assumed: 1, whole: 100, mark: 100},
		"█┊███": {amount: 100, whole: 100, mark: 40},
		"     ": {},
	} {
		if got := new(sheet).bar(r, 5); got != want {
			t.Errorf("%+v is drawn %q, want %q", r, got, want)
		}
	}
}

func TestColourOnlyAddsToTheText(t *testing.T) {
	coloured := status{&sheet{terminal: true, colour: true}, busyWeek(), "cost-sentinel"}.text()
	plain := regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "")
	if plain == coloured || plain != statusOnTerminal(busyWeek()) {
		t.Errorf("got %q", coloured)
	}
}

func TestColourNeedsATerminalThatWantsIt(t *testing.T) {
	device, err := os.Open(os.DevNull) // a character device, as a terminal is
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	file, err := os.Open("status_text.go")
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
		if s := newSheet(tt.out); s.terminal != tt.terminal || s.colour != tt.colour {
			t.Errorf("%+v: got terminal %v, colour %v", tt, s.terminal, s.colour)
		}
	}
}

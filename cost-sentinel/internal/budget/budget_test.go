package budget

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func TestParseUSD(t *testing.T) {
	for text, want := range map[string]NanoUSD{
		"5": 5 * USD, "$5": 5 * USD, " 5.50 ": 5_500_000_000, ".5": USD / 2, "5.": 5 * USD, "0": 0,
		"010": 10 * USD, "1000000": MaxAmount,
		"0.00002510375": 25_104, "0.0000000005": 1, "0.0000000004": 0, "2.5E-7": 250, "0E-8": 0, "1e+3": 1000 * USD,
	} {
		if got, err := ParseUSD(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v, want %d", text, got, err, want)
		}
	}
	for text, cause := range map[string]string{
		"nan": "not an amount", "inf": "not an amount", "": "not an amount", "$": "not an amount",
		"1/2": "not an amount", "0x10": "not an amount",
		"1_000": "not an amount", "5 usd": "not an amount", "1e999999999": "not an amount",
		"--5": "negative", "-5": "negative", "$-0.1": "negative",
		"1,000": "comma", "1,5": "comma", "1000000.01": "greatest", "1e30": "greatest",
		"0.0000000001": "less than a nano-dollar",
	} {
		_, err := ParseUserUSD(text)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), text) {
			t.Errorf("%q: got %v, want it named as %s", text, err, cause)
		}
	}
}

func FuzzParseUSD(f *testing.F) {
	for _, seed := range []string{"5", "$0.00002510375", "2.5E-7", "1e999", "+-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		amount, err := ParseUSD(text)
		if err != nil {
			return
		}
		if again, err := ParseUSD(amount.Decimal()); again != amount || err != nil || amount < 0 || amount > MaxAmount {
			t.Errorf("%q is %d, which reads back as %d, %v", text, amount, again, err)
		}
	})
}

func TestAmountsForPeople(t *testing.T) {
	for amount, want := range map[NanoUSD]string{
		0: "$0.00", 5 * USD: "$5.00", 1_594_914_000: "$1.59", 635_000_000: "$0.64", 100_400_000: "$0.10",
		99_960_000: "$0.10", 63_297_900: "$0.0633", 25_104: "$0.000025104", -USD / 2: "-$0.50",
	} {
		if got := amount.String(); got != want {
			t.Errorf("%d: got %s, want %s", amount, got, want)
		}
	}
}

func TestReadTakesThePythonPluginsSettings(t *testing.T) {
	for _, limit := range []string{"0", "-1", "nan", "inf", "soon", "0.000000"} {
		settings := map[string]string{"daily_limit_usd": limit, KeyMode: "odd", KeyScope: "odd", KeyResumed: "today"}
		got := FromSettings(settings, "today")
		if diff := cmp.Diff(Budget{Mode: Warn, Scope: AllProfiles}, got); diff != "" {
			t.Errorf("%s: %s", limit, diff)
		}
	}
}

func TestRulesAtTheirEdges(t *testing.T) {
	for _, c := range []struct {
		budget      Budget
		spent, held NanoUSD
		refused     bool
		warning     int64
	}{
		{Budget{Mode: Block}, USD/2 - 1, 0, false, 0},
		{Budget{Mode: Block}, USD / 2, USD/2 - 1, false, 50},
		{Budget{Mode: Block}, USD / 2, USD / 2, true, 50},
		{Budget{Mode: Block}, USD - 1, 0, false, 80},
		{Budget{Mode: Block}, USD, 0, true, 0},
		{Budget{Mode: Block, Resumed: true}, USD, 0, false, 100},
		{Budget{Mode: Warn}, 1000 * MaxAmount, 0, false, 100},
		{Budget{Mode: Off}, USD, 0, false, 0},
	} {
		s := Balance{Limit: Limit{Amount: USD}, Spent: c.spent, Held: c.held}
		if _, refused := c.budget.Refuses([]Balance{s}); refused != c.refused || c.budget.Warning(s) != c.warning {
			t.Errorf("%+v: refused %t, warning %d", c, refused, c.budget.Warning(s))
		}
	}
	held, spent := Balance{Limit: Limit{Day, "", USD}, Held: USD}, Balance{Limit: Limit{Month, "", USD}, Spent: USD}
	for _, balances := range [][]Balance{{held, spent}, {spent, held}} {
		if stop, _ := (Budget{Mode: Block}).Refuses(balances); stop != spent {
			t.Errorf("the refusal names %+v", stop)
		}
	}
}

// The zones skip midnight, repeat it, or are off by half and quarter hours.
func TestStartIsTheFirstInstantOfEachDay(t *testing.T) {
	for _, name := range []string{
		"America/Santiago", "America/Havana", "Africa/Cairo", "Asia/Beirut", "Atlantic/Azores",
		"Australia/Lord_Howe", "Asia/Kathmandu",
	} {
		zone, _ := time.LoadLocation(name)
		for n := range 731 {
			day := DaysBefore(time.Date(2027, 1, 1, 12, 0, 0, 0, zone), n)
			if start := StartOfDay(day, zone); DayOf(start) != day || DayOf(start.Add(-time.Nanosecond)) >= day {
				t.Errorf("%s starts at %v in %s", day, start, name)
			}
		}
	}
}

func TestSecondsKeepTheMicrosecond(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		at := time.UnixMicro(random.Int64N(4e15))
		reset := Reset{From: 1, Until: Seconds(at), Profile: []string{"", "work"}[random.IntN(2)]}
		if !Time(Seconds(at)).Equal(at) || ParseReset(reset.String()) != reset {
			t.Fatalf("%v comes back as %v and %v", at, Time(Seconds(at)), ParseReset(reset.String()))
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("a\x1b[2J\u202e\n'é\xff\x00", 3)
	f.Fuzz(func(t *testing.T, text string, limit int) {
		limit &= 0xff
		cut := Truncate(text, limit)
		if !utf8.ValidString(cut) || utf8.RuneCountInString(cut) > limit || strings.Contains(cut, "\x00") {
			t.Errorf("Truncate(%q, %d) is %q", text, limit, cut)
		}
		if shown := Printable(text); strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Errorf("%q is shown as %q", text, shown)
		}
	})
}

package report

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
	"hermes-tools/cost-sentinel/internal/sentinel"
	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermes"
	"hermes-tools/shared/hermestest"
)

// install is a ledger in this process, on a clock that the test moves.
type install struct {
	*sentinel.Sentinel
	t      *testing.T
	now    time.Time
	hook   *sentinel.Hook
	events int
}

func newInstall(t *testing.T, zone, now string) *install {
	t.Parallel()
	in, home := &install{t: t}, hermestest.NewHome(t).Home
	in.at(now)
	var err error
	in.Sentinel, err = sentinel.Open(home, func() time.Time { return in.now }, nil)
	hermestest.Must(t, err)
	in.hook = sentinel.NewHook(home, func() time.Time { return in.now })
	t.Cleanup(in.hook.Close)
	t.Cleanup(in.Close)
	in.must(in.SetZone(zone))
	return in
}

func (in *install) at(now string) {
	var err error
	in.now, err = time.Parse(time.RFC3339, now)
	hermestest.Must(in.t, err)
}

func (in *install) must(_ sentinel.Outcome, err error) { hermestest.Must(in.t, err) }

func (in *install) send(name string, more ...kit.Extra) hermes.Reply {
	in.events++
	return kit.Apply(in.t, in.hook.Handler, kit.Event(name, "s", fmt.Sprint(in.events), more...))
}

func (in *install) record(usd string) string {
	return in.send("post_api_request", kit.Costing(usd)).Notice
}

func (in *install) expectRefusal(want bool) {
	in.t.Helper()
	if refused := in.send("llm_execution").Block != ""; refused != want {
		in.t.Errorf("at %v: refused is %t", in.now, refused)
	}
}

func (in *install) report(days int) *Report {
	r, err := Build(in.Sentinel, Options{Period: Period{Days: days}})
	hermestest.Must(in.t, err)
	return r
}

func (in *install) expectDays(days int, want map[string]budget.NanoUSD) {
	in.t.Helper()
	got := map[string]budget.NanoUSD{}
	for _, line := range in.report(days).ByDay {
		got[line.ID] = line.Cost
	}
	if diff := cmp.Diff(want, got); diff != "" {
		in.t.Error(diff)
	}
}

func TestTheDayEndsAtMidnightInAHalfHourZone(t *testing.T) {
	in := newInstall(t, "Asia/Kolkata", "2026-10-14T18:29:59Z")
	in.must(in.SetLimit(budget.Limit{Period: budget.Day, Amount: budget.USD}))
	in.must(in.SetMode(budget.Block))
	in.record("1")
	in.expectRefusal(true)
	in.at("2026-10-14T18:30:00Z")
	in.expectRefusal(false)
	in.expectDays(1, map[string]budget.NanoUSD{})
	in.expectDays(2, map[string]budget.NanoUSD{"2026-10-14": budget.USD})
}

func TestADayOf25Hours(t *testing.T) {
	in := newInstall(t, "America/New_York", "2026-11-01T03:59:59Z")
	in.record("4")
	for _, now := range []string{"2026-11-01T04:00:00Z", "2026-11-02T04:59:59Z"} {
		in.at(now)
		in.record("1")
	}
	in.expectDays(7, map[string]budget.NanoUSD{"2026-10-31": 4 * budget.USD, "2026-11-01": 2 * budget.USD})
	in.must(in.Reset())
	in.expectDays(7, map[string]budget.NanoUSD{"2026-10-31": 4 * budget.USD})
}

func TestMonthAndSessionOutlastTheDay(t *testing.T) {
	in := newInstall(t, "Europe/Berlin", "2026-10-30T12:00:00Z")
	in.must(in.SetLimit(budget.Limit{Period: budget.Month, Amount: budget.USD}))
	in.must(in.SetMode(budget.Block))
	in.record("1")
	in.at("2026-10-31T22:59:59Z")
	in.expectRefusal(true)
	in.at("2026-10-31T23:00:00Z")
	in.expectRefusal(false)
	in.must(in.SetLimit(budget.Limit{Period: budget.Session, Amount: budget.USD}))
	in.expectRefusal(true)
}

func TestResumeTodayEndsWithTheDay(t *testing.T) {
	in := newInstall(t, "UTC", "2026-10-14T12:00:00Z")
	in.must(in.SetLimit(budget.Limit{Period: budget.Month, Amount: budget.USD}))
	in.must(in.SetMode(budget.Block))
	in.record("2")
	in.must(in.ResumeToday())
	in.expectRefusal(false)
	in.must(in.SetMode(budget.Block))
	in.expectRefusal(true)
	in.must(in.ResumeToday())
	in.at("2026-10-15T00:00:00Z")
	in.expectRefusal(true)
}

func TestAHoldRunsOut(t *testing.T) {
	in := newInstall(t, "UTC", "2026-10-14T12:00:00Z")
	in.must(in.SetLimit(budget.Limit{Period: budget.Day, Amount: budget.USD}))
	in.must(in.SetMode(budget.Block))
	in.record("0.6")
	in.expectRefusal(false)
	in.at("2026-10-14T12:14:59Z")
	in.expectRefusal(true)
	in.at("2026-10-14T12:15:00Z")
	in.expectRefusal(false)
}

func TestWarningsComeAgainInTheNextPeriod(t *testing.T) {
	in := newInstall(t, "UTC", "2026-10-14T12:00:00Z")
	in.must(in.SetLimit(budget.Limit{Period: budget.Day, Amount: budget.USD}))
	in.must(in.SetLimit(budget.Limit{Period: budget.Month, Amount: 2 * budget.USD}))
	var notices []string
	for _, now := range []string{"2026-10-14T12:00:00Z", "2026-10-15T12:00:00Z", "2026-10-16T12:00:00Z"} {
		in.at(now)
		notice := in.record("0.5")
		notices = append(notices, fmt.Sprint(strings.Count(notice, "daily"), strings.Count(notice, "monthly")))
	}
	if diff := cmp.Diff([]string{"1 0", "1 1", "1 0"}, notices); diff != "" {
		t.Error(diff)
	}
}

func TestAProjectionNeedsHoursOfData(t *testing.T) {
	in := newInstall(t, "UTC", "2026-11-11T00:00:00Z")
	for _, step := range []struct{ now, usd, want string }{
		{"2026-11-11T23:50:00Z", "1", "$1.00 $1.00"},
		{"2026-11-12T00:05:00Z", "1", "$1.00 $2.00"},
		{"2026-11-13T00:00:00Z", "0", "$0.00 $20.00"},
		{"2026-11-13T12:00:00Z", "3", "$6.00 $40.00"},
	} {
		in.at(step.now)
		in.record(step.usd)
		if r := in.report(1); fmt.Sprint(r.ProjectedDay, " ", r.ProjectedMonth) != step.want {
			t.Errorf("at %s the day comes to %s and the month to %s", step.now, r.ProjectedDay, r.ProjectedMonth)
		}
	}
}

func TestAnAllowanceEndsWithItsPeriod(t *testing.T) {
	for period, nextDay := range map[budget.Period]bool{budget.Day: true, budget.Month: false, budget.Session: false} {
		t.Run(string(period), func(t *testing.T) {
			in := newInstall(t, "UTC", "2026-10-30T12:00:00Z")
			in.must(in.SetLimit(budget.Limit{Period: period, Amount: budget.USD}))
			in.must(in.SetMode(budget.Block))
			in.record("1")
			_, err := in.Allow(50 * budget.USD)
			hermestest.Must(t, err)
			in.at("2026-10-31T12:00:00Z")
			in.record("1")
			in.expectRefusal(nextDay)
			in.at("2026-11-01T12:00:00Z")
			in.record("1")
			in.expectRefusal(period != budget.Session)
		})
	}
}

func TestPeriods(t *testing.T) {
	in := newInstall(t, "Asia/Kolkata", "2026-01-01T00:00:00Z")
	for now, usd := range map[string]string{
		"2026-11-30T18:29:59Z": "1", "2026-11-30T18:30:00Z": "2",
		"2026-12-31T18:29:59Z": "4", "2026-12-31T18:30:00Z": "8",
	} {
		in.at(now)
		in.record(usd)
	}
	in.at("2027-01-02T12:00:00Z")
	for period, want := range map[Period]string{
		{Month: "2026-12"}:                         "2026-12-01 2026-12-31 31 $6.00 2",
		{Month: LastMonth}:                         "2026-12-01 2026-12-31 31 $6.00 2",
		{Month: "2027-01"}:                         "2027-01-01 2027-01-02 2 $8.00 1",
		{Month: "2024-02"}:                         "2024-02-01 2024-02-29 29 $0.00 0",
		{Since: "2026-12-31"}:                      "2026-12-31 2027-01-02 3 $12.00 2",
		{Until: "2026-12-01"}:                      "2026-11-30 2026-12-01 2 $3.00 2",
		{Until: "2026-12-31", Days: 2}:             "2026-12-30 2026-12-31 2 $4.00 1",
		{Since: "2026-11-30", Until: "2030-01-01"}: "2026-11-30 2027-01-02 34 $15.00 4",
	} {
		r, err := Build(in.Sentinel, Options{Period: period})
		hermestest.Must(t, err)
		got := fmt.Sprintf("%s %s %d %s %d", r.Since, r.Until, r.WindowDays, r.Total.Cost, len(r.Recent))
		if got != want || r.MonthSpend != 8*budget.USD {
			t.Errorf("%+v: got %s with %s this month, want %s", period, got, r.MonthSpend, want)
		}
	}
}

func TestAnOldPriceBookIsNamedOnlyOnceItIsUsed(t *testing.T) {
	in := newInstall(t, "UTC", price.BookDate()+"T12:00:00Z")
	warned := func() bool { return strings.Contains(fmt.Sprint(in.report(1).Summary.Warnings), "price book") }
	listed := kit.Extra{"model": "gpt-4o", "provider": "openai"}
	in.now = in.now.AddDate(0, 0, 90)
	in.send("post_api_request", kit.Tokens(1000, 10), listed)
	got := []bool{warned()}
	in.now = in.now.AddDate(0, 0, 1)
	in.record("1")
	got = append(got, warned())
	in.send("post_api_request", kit.Tokens(1000, 10), listed)
	for range recentCalls {
		in.now = in.now.Add(time.Second)
		in.record("1")
	}
	if diff := cmp.Diff([]bool{false, false, true}, append(got, warned())); diff != "" {
		t.Error(diff)
	}
}

// Whatever happens to the calls, each day's total is that of a plain list of them.
func TestTotalsFollowAModel(t *testing.T) {
	in := newInstall(t, "UTC", "2026-10-20T00:00:00Z")
	type call struct {
		at        time.Time
		id, model string
		cost      budget.NanoUSD
		settled   bool
		void      bool
	}
	var calls []*call
	zone, rates, random := time.UTC, map[string]budget.NanoUSD{}, rand.New(rand.NewPCG(5, 8))
	for range 600 {
		in.now = in.now.Add(time.Duration(1+random.IntN(7200)) * time.Second)
		model := fmt.Sprint("m", random.IntN(12))
		switch n := random.IntN(100); {
		case n < 75:
			in.send("post_api_request", kit.Tokens(1_000_000, 0), kit.Extra{"model": model})
			c := &call{at: in.now, id: fmt.Sprint(in.events), model: model, cost: 3 * budget.USD}
			if rate, set := rates[model]; set {
				c.cost, c.settled = rate, true
			}
			calls = append(calls, c)
		case n < 90 && len(calls) > 0:
			c := calls[random.IntN(len(calls))]
			c.cost, c.settled = budget.NanoUSD(random.Int64N(1e9)), true
			in.send("cost_update",
				kit.Extra{"event_id": c.id, "cost": kit.Extra{"amount_usd": c.cost.Decimal(), "status": "actual"}})
		case n < 93:
			rates[model] = budget.NanoUSD(random.Int64N(1e9))
			in.must(in.SetPrice(model, new(price.NewRates(rates[model], 0)), ""))
			for _, c := range calls {
				if c.model == model && !c.settled {
					c.cost = rates[model]
				}
			}
		case n < 96:
			in.must(in.Reset())
			for _, c := range calls {
				c.void = c.void || budget.DayOf(c.at.In(zone)) == budget.DayOf(in.now.In(zone))
			}
		default:
			zone, _ = time.LoadLocation(
				[]string{"America/St_Johns", "Europe/Berlin", "Pacific/Chatham"}[random.IntN(3)])
			in.must(in.SetZone(zone.String()))
		}
		want := map[string]budget.NanoUSD{}
		for _, c := range calls {
			if !c.void {
				want[budget.DayOf(c.at.In(zone))] += c.cost
			}
		}
		if in.expectDays(90, want); t.Failed() {
			return
		}
	}
}

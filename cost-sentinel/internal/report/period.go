package report

import (
	"cmp"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
)

// LastMonth, as a Period's Month, stands for the month before the current one.
const LastMonth = "last"

// Period says which days a report covers. Month overrides Since, and Since overrides Days. With none of the three, the
// period begins with the first call.
type Period struct {
	Month        string // Month is YYYY-MM or LastMonth.
	Since, Until string // Since and Until are YYYY-MM-DD, and are included.
	Days         int    // Days counts back from the last day.
}

// resolve returns the first day, or "" if that is left open, and the last day, which is never after today.
func (p Period) resolve(now time.Time) (first, last string, err error) {
	today := budget.DayOf(now)
	first, last = p.Since, min(cmp.Or(p.Until, today), today)
	if p.Month == LastMonth {
		p.Month = date(today).AddDate(0, 0, -now.Day()).Format("2006-01")
	}
	switch {
	case p.Month != "":
		first = p.Month + "-01"
		last = min(lastOfMonth(first), today)
	case first == "" && p.Days > 0:
		first = budget.DaysBefore(date(last), p.Days-1)
	}
	if first > last {
		return "", "", budget.Invalid("the period would begin on %s and end on %s; today is %s", first, last, today)
	}
	return first, last, nil
}

// date returns the start of a day in UTC, where every day is 24 hours long.
func date(day string) time.Time {
	t, _ := time.Parse(time.DateOnly, day)
	return t
}

func lastOfMonth(firstOfMonth string) string {
	return budget.DayOf(date(firstOfMonth).AddDate(0, 1, -1))
}

// daysFrom counts the days from one to another, both included.
func daysFrom(first, last string) int { return int((date(last).Unix()-date(first).Unix())/86400) + 1 }

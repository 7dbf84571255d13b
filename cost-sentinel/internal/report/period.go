package report

import (
	"cmp"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
)

// LastMonth is the Month before the current one.
const LastMonth = "last"

// Period is the days that a report covers, as they were asked for. Month goes before Since, and Since before Days.
// With none of the three, it begins with the first call.
type Period struct {
	Month        string // Month is YYYY-MM or LastMonth.
	Since, Until string // Since and Until are YYYY-MM-DD, and are included.
	Days         int    // Days counts back from the last day.
}

// resolve returns the first and the last day. The last is never after today.
func (p Period) resolve(now time.Time) (first, last string, err error) {
	today := budget.DayOf(now)
	first, last = p.Since, min(cmp.Or(p.Until, today), today)
	if p.Month == LastMonth {
		p.Month = budget.DaysBefore(now, now.Day())[:len("2006-01")]
	}
	switch {
	case p.Month != "":
		first = p.Month + "-01"
		last = min(budget.DayOf(date(first).AddDate(0, 1, -1)), today)
	case first == "" && p.Days > 0:
		first = budget.DaysBefore(date(last), p.Days-1)
	}
	if first > last {
		return "", "", budget.Invalid("the period would begin on %s and end on %s; today is %s", first, last, today)
	}
	return first, last, nil
}

func date(day string) time.Time {
	t, _ := time.Parse(time.DateOnly, day)
	return t
}

func daysFrom(first, last string) int { return int((date(last).Unix()-date(first).Unix())/86400) + 1 }

// Package budget holds the rules of spending: money, days, limits, and when a request is refused or
// a warning is due. It touches no file, clock or network.
package budget

import (
	"slices"
	"strings"
)

// Mode is what a reached limit does.
type Mode string

// The modes. Calls are recorded in all three.
const (
	Block Mode = "block"
	Warn  Mode = "warn"
	Off   Mode = "off"
)

// Scope is whose spend is held against the limits.
type Scope string

// The scopes.
const (
	Fleet   Scope = "fleet"
	Profile Scope = "profile"
)

// Period is what a limit covers.
type Period string

// The periods.
const (
	Day     Period = "day"
	Month   Period = "month"
	Session Period = "session"
)

// Periods lists the periods in the order that they are shown.
var Periods = []Period{Day, Month, Session}

// Adjective returns "daily", "monthly" or "session".
func (p Period) Adjective() string {
	switch p {
	case Day:
		return "daily"
	case Month:
		return "monthly"
	}
	return string(p)
}

// Key returns the setting that holds the period's limit.
func (p Period) Key() string { return p.Adjective() + "_limit_usd" }

// The other settings. The first two, like the daily limit's, are the Python plugin's.
const (
	KeyMode    = "enforce"
	KeyScope   = "scope"
	KeyResumed = "resumed_day"
	KeyZone    = "timezone"
	KeyPrice   = "price:" // followed by a model's name with A to Z in lower case, or by *
	KeyReset   = "reset"  // names a Change, and is never a setting
)

// Keys lists the settings that make up a Budget.
func Keys() []string {
	return []string{Day.Key(), Month.Key(), Session.Key(), KeyMode, KeyScope, KeyResumed}
}

// Chosen reports whether a setting is one that users choose: a part of the budget, the zone or a price.
func Chosen(key string) bool {
	return slices.Contains(Keys(), key) || key == KeyZone || strings.HasPrefix(key, KeyPrice)
}

// Budget is the limits and how they are enforced.
type Budget struct {
	Limits  map[Period]NanoUSD // only those that are set
	Mode    Mode
	Scope   Scope
	Resumed bool // `resume today` lets requests through
}

// Read returns the budget that settings describe on the given day. Like the Python plugin, which
// may have written them, it takes an unreadable limit for none and an unknown scope for the fleet.
func Read(settings map[string]string, today string) Budget {
	b := Budget{Limits: map[Period]NanoUSD{}, Mode: ReadMode(settings[KeyMode]), Scope: Fleet}
	for _, period := range Periods {
		if text := settings[period.Key()]; text != "" {
			if limit, err := ParseUSD(text); err == nil && limit > 0 {
				b.Limits[period] = limit
			}
		}
	}
	if Scope(settings[KeyScope]) == Profile {
		b.Scope = Profile
	}
	b.Resumed = b.Mode == Block && settings[KeyResumed] == today
	return b
}

// ReadMode returns the mode that text names, or the default.
func ReadMode(text string) Mode {
	if mode := Mode(text); mode == Block || mode == Off {
		return mode
	}
	return Warn
}

// Blocks reports whether a reached limit refuses requests.
func (b Budget) Blocks() bool { return b.Mode == Block && !b.Resumed }

// Standing is one limit beside what counts against it.
type Standing struct {
	Period  Period
	Limit   NanoUSD
	Spent   NanoUSD // booked calls, the assumed ones included
	Assumed NanoUSD // the part of Spent that is at the assumed rate
	Held    NanoUSD // set aside for requests in flight
}

// Reached reports whether booked calls alone have used the limit up.
func (s Standing) Reached() bool { return s.Spent >= s.Limit }

// Remaining returns what is left, never less than zero.
func (s Standing) Remaining() NanoUSD { return max(0, s.Limit-s.Spent) }

// Percent returns the share that is spent, rounded down to a whole number.
func (s Standing) Percent() int64 {
	return min(int64(s.Spent/s.Limit), 1e9)*100 + int64(s.Spent%s.Limit*100/s.Limit)
}

// Refuses returns the limit that stops a new request. One that is spent goes before one that is
// only held, since waiting will not clear it.
func (b Budget) Refuses(standings []Standing) (stop Standing, refused bool) {
	for _, s := range standings {
		if b.Blocks() && s.Spent+s.Held >= s.Limit && (!refused || s.Reached()) {
			stop, refused = s, true
		}
	}
	return stop, refused
}

// Warning returns the highest threshold, in percent, that s has passed and a person should hear
// of, or 0. Where a reached limit blocks, the refusal does the telling.
func (b Budget) Warning(s Standing) int64 {
	if b.Mode == Off || s.Reached() && b.Blocks() {
		return 0
	}
	for _, threshold := range []int64{100, 80, 50} {
		if s.Percent() >= threshold {
			return threshold
		}
	}
	return 0
}

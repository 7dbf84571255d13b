// Package budget holds the rules of spending: money, days, limits, and when a request is refused or
// a warning is due. It touches no file, clock or network.
package budget

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Mode is what a reached limit does.
type Mode string

// These are the modes. Calls are recorded in all three.
const (
	Block Mode = "block"
	Warn  Mode = "warn"
	Off   Mode = "off"
)

// Scope says whether a shared limit is on all profiles together, or on each by itself.
type Scope string

// These are the scopes. Their values are those of the Python plugin.
const (
	AllProfiles Scope = "fleet"
	EachProfile Scope = "profile"
)

// Period is what a limit covers.
type Period string

// These are the periods.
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

// FirstDay returns the day on which the current day or month began.
func (p Period) FirstDay(now time.Time) string {
	if p == Month {
		return FirstOfMonth(now)
	}
	return DayOf(now)
}

// Limit is the most that may be spent in a period.
type Limit struct {
	Period  Period  `json:"per"`
	Profile string  `json:"profile"` // Profile is empty for a limit that all profiles share.
	Amount  NanoUSD `json:"limit_usd"`
}

const limitSuffix = "_limit_usd"

// Key returns the setting that holds the limit, such as daily_limit_usd or daily_limit_usd:night.
func (l Limit) Key() string {
	if l.Profile == "" {
		return l.Period.Adjective() + limitSuffix
	}
	return l.Period.Adjective() + limitSuffix + ":" + l.Profile
}

// ParseLimit returns the limit that a setting holds, and reports whether the key is that of a limit. Like the Python
// plugin, which may have written the setting, it takes an unreadable amount for 0.
func ParseLimit(key, value string) (Limit, bool) {
	name, profile, _ := strings.Cut(key, ":")
	adjective, isLimit := strings.CutSuffix(name, limitSuffix)
	for _, period := range Periods {
		if isLimit && adjective == period.Adjective() {
			amount, _ := ParseUSD(value)
			return Limit{period, profile, amount}, true
		}
	}
	return Limit{}, false
}

// These are the keys of the other settings. The first two, like that of the daily limit, are the Python plugin's.
const (
	KeyMode       = "enforce"
	KeyScope      = "scope"
	KeyResumed    = "resumed_day"
	KeyAllowances = "resumed_usd"
	KeyZone       = "timezone"
	KeyPrice      = "price:" // KeyPrice is followed by a model's name with A to Z in lower case, or by *.
	KeyReset      = "reset"  // KeyReset names a Change, and is never a setting.
)

// IsUserSetting reports whether a setting is one that users choose: a part of the budget, the zone or a price.
func IsUserSetting(key string) bool {
	_, isLimit := ParseLimit(key, "")
	return isLimit || strings.HasPrefix(key, KeyPrice) ||
		slices.Contains([]string{KeyMode, KeyScope, KeyResumed, KeyAllowances, KeyZone}, key)
}

// Budget is the limits and how they are enforced.
type Budget struct {
	Limits     []Limit // Limits has the shared ones first, and each profile's in the order of Periods.
	Mode       Mode
	Scope      Scope
	Resumed    bool       // Resumed is set while `resume today` lets all requests through.
	Allowances Allowances // Allowances is empty while Resumed is set.
}

// FromSettings returns the budget that settings describe on the given day.
func FromSettings(settings map[string]string, today string) Budget {
	b := Budget{Mode: ParseMode(settings[KeyMode]), Scope: AllProfiles}
	for key, value := range settings {
		if limit, _ := ParseLimit(key, value); limit.Amount > 0 {
			b.Limits = append(b.Limits, limit)
		}
	}
	// The names of the periods happen to sort in the order that they are shown.
	slices.SortFunc(b.Limits, func(x, y Limit) int {
		return cmp.Or(cmp.Compare(x.Profile, y.Profile), cmp.Compare(x.Period, y.Period))
	})
	if Scope(settings[KeyScope]) == EachProfile {
		b.Scope = EachProfile
	}
	b.Resumed = b.Mode == Block && settings[KeyResumed] == today
	if !b.Resumed {
		b.Allowances = ParseAllowances(settings[KeyAllowances])
	}
	return b
}

// Amount returns a profile's own limit for a period, or with "" the shared one. It is 0 if none is set.
func (b Budget) Amount(period Period, profile string) NanoUSD {
	for _, limit := range b.Limits {
		if limit.Period == period && limit.Profile == profile {
			return limit.Amount
		}
	}
	return 0
}

// ParseMode returns the mode that text names, or the default.
func ParseMode(text string) Mode {
	if mode := Mode(text); mode == Block || mode == Off {
		return mode
	}
	return Warn
}

// Blocks reports whether a reached limit refuses requests.
func (b Budget) Blocks() bool { return b.Mode == Block && !b.Resumed }

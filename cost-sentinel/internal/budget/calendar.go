package budget

import (
	"math"
	"time"
)

// DayOf returns the day of t, in t's zone, as YYYY-MM-DD.
func DayOf(t time.Time) string { return t.Format(time.DateOnly) }

// DaysBefore returns the day that is n calendar days before that of t.
func DaysBefore(t time.Time, n int) string {
	year, month, day := t.Date()
	return DayOf(time.Date(year, month, day-n, 0, 0, 0, 0, time.UTC))
}

// FirstOfMonth returns the first day of t's month.
func FirstOfMonth(t time.Time) string { return DaysBefore(t, t.Day()-1) }

// StartOfDay returns the first instant of a day, given as by DayOf.
func StartOfDay(day string, zone *time.Location) time.Time {
	start, _ := time.ParseInLocation(time.DateOnly, day, zone)
	// Where the clocks skip or repeat midnight, the parsed time can be an hour or two off.
	for DayOf(start) < day {
		start = start.Add(15 * time.Minute)
	}
	for hour := start.Add(-time.Hour); DayOf(hour) == day; hour = hour.Add(-time.Hour) {
		start = hour
	}
	return start
}

// EndOfDay returns the first instant after a day.
func EndOfDay(day string, zone *time.Location) time.Time {
	date, _ := time.Parse(time.DateOnly, day)
	return StartOfDay(DaysBefore(date, -1), zone)
}

// Project returns what spending at the pace since start comes to at end.
func Project(spent NanoUSD, start, now, end time.Time) NanoUSD {
	more := float64(spent) * end.Sub(now).Seconds() / now.Sub(start).Seconds()
	return spent + NanoUSD(min(more, 1e3*float64(MaxAmount)))
}

// Seconds returns t as the ledgers store it: Unix seconds, to the microsecond.
func Seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// Time is the inverse of Seconds.
func Time(seconds float64) time.Time { return time.UnixMicro(int64(math.Round(seconds * 1e6))) }

package date

import (
	"fmt"
	"testing"
	"time"

	"hermes-tools/tallyseal/internal/blocked"
)

func key(p *Parser, cell string, period Period) string {
	cells := [][]byte{[]byte(cell)}
	if _, code := p.ToKeys(cells, period); code != "" {
		return string(code)
	}
	return string(cells[0])
}

func TestDatesThatNeedNoOrder(t *testing.T) {
	for want, cells := range map[string][]string{
		"2026-02-03": {
			"2026-02-03", "2026-02-03 13:12", "2026-02-03T23:23:08.459-08:00", " 2026/2/3 ", "2026.02.03", "20260203",
			"20260203131200", "20260203;131200", "2026年2月3日", "03-Feb-26", "3FEB2026", "Feb 3, 2026, 10:10:57 PM",
			"February 3rd, 2026", "Tue, 03 Feb 2026 08:00:00 GMT", "3. Februar 2026", "3 févr. 2026", "2026-Feb-03",
		},
		"1999-12-31": {"31-Dec-99"},
		"2024-02-29": {"2024-02-29"},
		"":           {"", "  "},
		"not_a_date": {
			"Total", "2026-02-29", "2026-13-01", "2026-04-31", "2026-00-10", "2026-01-00", "2026-02-031", "2026-02",
			"46056", "20260203.50", "12345678", "Feb 3 10:10", "13/13/2026", "Total 2026-02-03", "1.2.3",
		},
		"date_order": {"03/04/2026", "25.03.2026"},
	} {
		for _, cell := range cells {
			if got := key(&Parser{}, cell, Day); got != want {
				t.Errorf("%q: got %q, want %q", cell, got, want)
			}
		}
	}
	for _, cell := range []string{"2026-02", "02/2026", "Feb 2026", "2026-02-28"} {
		if got := key(&Parser{}, cell, Month) + " " + key(&Parser{}, cell, Year); got != "2026-02 2026" {
			t.Errorf("%q: got %q", cell, got)
		}
	}
}

func TestOrder(t *testing.T) {
	for _, c := range []struct {
		cell, want string
		after      Parser
	}{
		{"03.02.2026", "2026-02-03", Parser{Order: DayFirst}},
		{"2/3/26 1:05 PM", "2026-02-03", Parser{Order: MonthFirst}},
		{"02-02-2026", "2026-02-02", Parser{Order: DayFirst}},
		{"25/02/2026", "2026-02-25", Parser{Order: DayFirst, OrderConfirmed: true}},
		{"25/02/2026", string(blocked.DateOrder), Parser{Order: MonthFirst}},
	} {
		p := Parser{Order: c.after.Order}
		if got := key(&p, c.cell, Day); got != c.want || p.OrderConfirmed != c.after.OrderConfirmed {
			t.Errorf("%q: got %q and %+v", c.cell, got, p)
		}
	}
}

func TestEveryDayAgreesWithTime(t *testing.T) {
	for _, year := range []int{1900, 2000, 2023, 2024} {
		for n := range 100 * 100 {
			cell := fmt.Sprintf("%d-%02d-%02d", year, n/100, n%100)
			_, err := time.Parse(time.DateOnly, cell)
			if got := key(&Parser{}, cell, Day); (got == cell) != (err == nil) {
				t.Fatalf("%s: got %q, and time.Parse says %v", cell, got, err)
			}
		}
	}
}

// Whatever is read has to be a real day, and the fast path has to agree with the general parser.
func FuzzKeys(f *testing.F) {
	for _, cell := range []string{"2026-02-03T08", "3 Feb 26", "2/3/26", "20260203"} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		got := key(&Parser{Order: DayFirst}, cell, Day)
		_, err := time.Parse(time.DateOnly, got)
		if err != nil && got != "" && got != "not_a_date" && got != "date_order" {
			t.Fatalf("got %q", got)
		}
		if !isISO([]byte(cell)) {
			return
		}
		if slow := key(&Parser{}, " "+cell[:Day], Day); slow != got {
			t.Fatalf("the fast path gives %q, and the parser %q", got, slow)
		}
	})
}

package bench

import (
	"fmt"
	"math/rand/v2"
	"strconv"
)

// A shape describes a generated job. Keys, signs and lengths come in random order.
type shape struct {
	name            string
	records, groups int
	key             func(group int) []string // It gives one short cell if it is nil.
	fillers         int                      // These are columns after the id, the date, the key and the amounts.
	fillerSize      int
	prose           string // The fillers are cut from this. It is ASCII if it is empty.
	quoted          bool
	decimal         bool
	payments        bool // It has a filter, the month as its first key, and three decimal sums.
	utf16           bool
	allWrong        bool
	command         string // It is check if it is empty.
}

var shapes = []shape{
	{name: "payments", records: 8_000_000, groups: 12 * 200, key: merchant, payments: true, decimal: true},
	{name: "small", records: 50_000, groups: 1000, fillers: 2, fillerSize: 20},
	{name: "1k-groups", records: 10_000_000, groups: 1000},
	{name: "10k-groups", records: 10_000_000, groups: 10_000},
	{name: "1M-groups", records: 10_000_000, groups: 1_000_000},
	{name: "all-wrong", records: 10_000_000, groups: 1_000_000, allWrong: true},
	{name: "quoted", records: 4_500_000, groups: 1000, fillers: 2, fillerSize: 18, quoted: true},
	{name: "quoted-accents", records: 4_500_000, groups: 1000, fillers: 2, fillerSize: 18, quoted: true, prose: french},
	{name: "four-keys", records: 8_000_000, groups: 5000, key: fourCells},
	{name: "long-keys", records: 3_000_000, groups: 5000, key: longCell},
	{name: "non-ASCII-keys", records: 6_000_000, groups: 5000, key: foreignCell},
	{name: "decimals", records: 10_000_000, groups: 1000, decimal: true},
	{name: "200-columns", records: 400_000, groups: 1000, fillers: 196, fillerSize: 4},
	{name: "UTF-16", records: 5_000_000, groups: 1000, utf16: true},
	{name: "seal", records: 10_000_000, groups: 1_000_000, command: "seal"},
	{name: "pin", records: 10_000_000, groups: 1000, command: "pin"},
}

const (
	english = "paid by card at the front desk after the invoice was sent again by mail to the new address"
	french  = "payé par carte à l’accueil, après le rappel envoyé à la société de Besançon en février dernier"
)

// A prose is a text with the offset of each of its characters.
type prose struct {
	text    string
	offsets []int
}

func newProse(text string) *prose {
	p := &prose{text: text}
	for offset := range text {
		p.offsets = append(p.offsets, offset)
	}
	return p
}

func (p *prose) cut(from, characters int) string {
	return p.text[p.offsets[from]:p.offsets[from+characters]]
}

func oneCell(group int) []string { return []string{"team-" + strconv.Itoa(group*7919)} }

func merchant(group int) []string {
	names := []string{"Corner Shop ", "Books Ltd ", "Hotel ", "Garage ", "Café Zürich ", "東京商店 "}
	return []string{fmt.Sprintf("2026-%02d", group%12+1), fmt.Sprint(names[group/12%len(names)], group/12)}
}

func fourCells(group int) []string {
	region := []string{"north", "south", "east", "overseas"}[group%4]
	shop := fmt.Sprint("shop ", group/4%50)
	return []string{region, shop, fmt.Sprint("Q", group/200%4+1), fmt.Sprint(2000 + group/800)}
}

func longCell(group int) []string {
	const path = "production/production/production/production/production/"
	return []string{fmt.Sprint("arn:aws:ecs:eu-central-1:123456789012:service/", path[:11*(3+group%3)], group)}
}

func foreignCell(group int) []string {
	towns := []string{"Zürich Höngg Süd ", "東京都千代田区丸の内", "Санкт-Петербург ", "Θεσσαλονίκη "}
	return []string{fmt.Sprint(towns[group%4], group)}
}

// A record is one generated row, and what it adds to its group.
type record struct {
	cells   []string
	amounts []int // These are in cents or other minor units. There are none if the filter leaves the record out.
}

func (s shape) columns() (header, keys, sums []string) {
	if s.payments {
		sums = []string{"gross", "fee", "net"}
		header = append([]string{"id", "date", "merchant", "status", "currency"}, sums...)
		return header, []string{"month", "merchant"}, sums
	}
	for i := range s.key(0) {
		keys = append(keys, fmt.Sprint("key", i))
	}
	header = append(append([]string{"id", "date"}, keys...), "amount")
	for i := range s.fillers {
		header = append(header, fmt.Sprint("note", i))
	}
	return header, keys, []string{"amount"}
}

func (s shape) fill(r *record, id int, key []string, prose *prose, random *rand.Rand) {
	minor := random.IntN(1_200_000) - 200_000
	r.cells, r.amounts = append(r.cells[:0], strconv.Itoa(id)), append(r.amounts[:0], minor)
	status := "Completed"
	if s.payments {
		status = []string{"Pending", "Failed", "Refunded", status}[min(random.IntN(12), 3)]
		r.cells = append(r.cells, key[0]+"-"+strconv.Itoa(10+random.IntN(19)), key[1], status, "EUR")
		r.amounts = append(r.amounts, -minor/35, minor-minor/35)
	} else {
		r.cells = append(append(r.cells, "2026-03-14"), key...)
	}
	for _, amount := range r.amounts {
		r.cells = append(r.cells, formatAmount(amount, s.decimal))
	}
	for range s.fillers {
		r.cells = append(r.cells, prose.cut(random.IntN(40), random.IntN(2*s.fillerSize+1)))
	}
	if status != "Completed" {
		r.amounts = r.amounts[:0]
	}
}

func formatAmount(minor int, decimal bool) string {
	switch {
	case !decimal:
		return strconv.Itoa(minor)
	case minor < 0:
		return "-" + formatAmount(-minor, decimal)
	}
	return strconv.Itoa(minor/100) + "." + strconv.Itoa(100 + minor%100)[1:]
}

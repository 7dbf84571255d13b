package price

import (
	_ "embed"
	"sort"
	"strconv"
	"strings"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
)

//go:generate node generate.mjs

// book is the price book. It is searched as text, so that a short-lived command does not have to load it.
// Its first line is "# PACKAGE VERSION DATE". The others are sorted by their first two fields, and read
//
//	MODEL SELLER RATES [>TOKENS RATES]... [fee USD] [from DATE | hours HH:MM-HH:MM]
//
// MODEL is in lower case, with "-" for ".". RATES has the fields of [Rates] in dollars, joined by commas; a rate that
// is empty or missing is Unset. Of the lines for one model and seller, the last whose date or hours (in UTC) fit the
// call applies. The tests check every line, so the code here does not.
//
//go:embed book.txt
var book string

// BookSource returns the package that the price book's figures come from, with its version.
func BookSource() string { return strings.Join(bookHeader()[1:3], " ") }

// BookDate returns the day on which the price book's figures were published, as YYYY-MM-DD.
func BookDate() string { return bookHeader()[3] }

func bookHeader() []string {
	header, _, _ := strings.Cut(book, "\n")
	return strings.Fields(header)
}

// listed returns the price that the book has under exactly this model and seller.
func listed(model, seller string, at time.Time) (price Price, found bool) {
	key := model + " " + seller + " "
	start := sort.Search(len(book), func(i int) bool {
		lineStart := strings.LastIndexByte(book[:i], '\n') + 1
		return book[lineStart:] >= key
	})
	for line := range strings.Lines(book[start:]) {
		figures, ok := strings.CutPrefix(line, key)
		if !ok {
			break
		}
		if p, applies := parseFigures(strings.Fields(figures), at.UTC()); applies {
			price, found = p, true
			price.Seller = seller
		}
	}
	return price, found
}

// parseFigures reads the fields of a line that follow the seller, and reports whether the line applies at a time.
func parseFigures(fields []string, at time.Time) (price Price, applies bool) {
	price.Rates, applies = parseRates(fields[0]), true
	for i := 1; i+1 < len(fields); i += 2 {
		switch label, value := fields[i], fields[i+1]; label {
		case "fee":
			price.Fee, _ = budget.ParseUSD(value)
		case "from":
			applies = at.Format(time.DateOnly) >= value
		case "hours":
			from, until, _ := strings.Cut(value, "-")
			clock := at.Format("15:04")
			applies = from <= clock && clock < until
		default:
			above, _ := strconv.ParseInt(strings.TrimPrefix(label, ">"), 10, 64)
			price.Tiers = append(price.Tiers, Tier{Above: above, Rates: parseRates(value)})
		}
	}
	return price, applies
}

func parseRates(text string) Rates {
	rates := NewRates(0, 0)
	for i, figure := range strings.Split(text, ",") {
		if figure != "" {
			*rates.Fields()[i], _ = budget.ParseUSD(figure)
		}
	}
	return rates
}

package price

import (
	_ "embed"
	"math"
	"sort"
	"strconv"
	"strings"
	"time"
)

//go:generate node generate.mjs

// book is searched where it lies in the binary, so nothing is ever loaded.
// Its first line is "# PACKAGE VERSION DATE". The others are sorted by their
// first two fields, and read
//
//	MODEL SELLER RATES [>TOKENS RATES]... [fee USD] [from DATE | hours HH:MM-HH:MM]
//
// MODEL is in lower case, with "-" for ".". RATES is USD per million tokens of
// input, output, cache read, cache write and one-hour cache write, joined by
// commas; those left empty or left off are Unset. Of the lines for one model
// and seller, the last whose date or hours (UTC) fit the call applies.
//
//go:embed book.txt
var book string

// Source returns the package that the book's figures come from, with its version.
func Source() string {
	return headerField(1) + " " + headerField(2)
}

// Date returns the day on which the book's figures were published, as YYYY-MM-DD.
func Date() string {
	return headerField(3)
}

func headerField(n int) string {
	header, _, _ := strings.Cut(book, "\n")
	return strings.Fields(header)[n]
}

// listed returns the price that stands in the book under exactly this model and seller.
func listed(model, seller string, at time.Time) (price Price, found bool) {
	key := model + " " + seller + " "
	start := sort.Search(len(book), func(i int) bool {
		return book[strings.LastIndexByte(book[:i], '\n')+1:] >= key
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

func parseFigures(fields []string, at time.Time) (price Price, applies bool) {
	price.Rates, applies = parseRates(fields[0]), true
	for i := 1; i+1 < len(fields); i += 2 {
		switch label, value := fields[i], fields[i+1]; label {
		case "fee":
			price.FeeNanoUSD = parseUSD(value)
		case "from":
			applies = at.Format(time.DateOnly) >= value
		case "hours":
			from, until, _ := strings.Cut(value, "-")
			clock := at.Format("15:04")
			applies = from <= clock && clock < until
		default:
			above, _ := strconv.ParseInt(label[1:], 10, 64)
			price.Tiers = append(price.Tiers, Tier{Above: above, Rates: parseRates(value)})
		}
	}
	return price, applies
}

func parseRates(text string) Rates {
	r := NewRates(0, 0)
	for _, rate := range [...]*int64{&r.Input, &r.Output, &r.CacheRead, &r.CacheWrite, &r.CacheWrite1h} {
		var figure string
		if figure, text, _ = strings.Cut(text, ","); figure != "" {
			*rate = parseUSD(figure)
		}
	}
	return r
}

// parseUSD is exact, as the book's figures have at most 9 places and 13 digits.
func parseUSD(figure string) int64 {
	usd, _ := strconv.ParseFloat(figure, 64)
	return int64(math.Round(usd * 1e9))
}

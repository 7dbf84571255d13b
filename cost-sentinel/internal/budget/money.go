package budget

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// NanoUSD is money in billionths of a dollar.
type NanoUSD int64

const (
	// USD is one dollar.
	USD NanoUSD = 1e9
	// MaxAmount bounds a limit, a rate and the cost of one call, which keeps sums far from overflow.
	MaxAmount = 1_000_000 * USD
)

// InvalidError is a value that the user has to correct.
type InvalidError struct{ Problem string }

func (e *InvalidError) Error() string { return e.Problem }

// Invalid returns an *InvalidError.
func Invalid(format string, args ...any) error {
	return &InvalidError{Problem: fmt.Sprintf(format, args...)}
}

// ParseUSD reads dollars such as 5, $5.50 or 2.5E-7, rounding half up to the nano-dollar.
func ParseUSD(text string) (NanoUSD, error) {
	number := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(text), "$"))
	dollars, err := strconv.ParseFloat(number, 64)
	switch {
	case strings.HasPrefix(number, "-"):
		return 0, Invalid("%q is negative; an amount is 0 or more", text)
	case strings.Contains(number, ","):
		return 0, Invalid("%q has a comma, which could mean thousands or cents; write 1000 or 1.50", text)
	case err != nil || strings.ContainsAny(number, "nx_"): // ParseFloat also reads nan, inf and hexadecimal numbers.
		return 0, Invalid("%q is not an amount; write dollars, such as 5 or 5.50", text)
	case dollars > MaxAmount.Dollars():
		return 0, Invalid("%q is more than the greatest amount, %s", text, MaxAmount)
	}
	// Moving the point in the text is exact, where multiplying is not. A float holds every half nano-dollar.
	digits, exponent, _ := strings.Cut(number, "e")
	power, _ := strconv.ParseInt(exponent, 10, 32)
	nanos, _ := strconv.ParseFloat(digits+"e"+strconv.FormatInt(power+9, 10), 64)
	return NanoUSD(math.Round(nanos)), nil
}

// ParseUserUSD is ParseUSD for a limit or a rate that the user typed. It does not round to 0, which would mean no
// limit or a free model.
func ParseUserUSD(text string) (NanoUSD, error) {
	amount, err := ParseUSD(text)
	digits, _, _ := strings.Cut(strings.ToLower(text), "e")
	if err == nil && amount == 0 && strings.ContainsAny(digits, "123456789") {
		return 0, Invalid("%q is less than a nano-dollar, the smallest amount", text)
	}
	return amount, err
}

// Decimal returns the exact dollars without trailing zeros: 5, 0.000025104.
func (n NanoUSD) Decimal() string {
	if n%USD == 0 {
		return strconv.FormatInt(int64(n/USD), 10)
	}
	return n.places(0)
}

// String returns dollars for people: in cents, and to four places below $0.10. What would read as zero is shown
// in full.
func (n NanoUSD) String() string {
	step := USD / 100
	switch {
	case n < 0:
		return "-" + (-n).String()
	case n < USD/10_000:
		step = 1
	case n < USD/10:
		step = USD / 10_000
	}
	return ((n + step/2) / step * step).Exact()
}

// Exact returns dollars for people, without rounding.
func (n NanoUSD) Exact() string { return "$" + n.places(2) }

// MarshalJSON writes the exact dollars as a number.
func (n NanoUSD) MarshalJSON() ([]byte, error) { return []byte(n.Decimal()), nil }

// Dollars returns the nearest float, for the column that the Python plugin reads.
func (n NanoUSD) Dollars() float64 { return float64(n) / float64(USD) }

// places returns the exact dollars, with at least that many decimal places.
func (n NanoUSD) places(least int) string {
	if n < 0 {
		return "-" + (-n).places(least)
	}
	fraction := strconv.FormatInt(int64(USD+n%USD), 10)[1:]
	fraction = fraction[:max(least, len(strings.TrimRight(fraction, "0")))]
	return strconv.FormatInt(int64(n/USD), 10) + "." + fraction
}

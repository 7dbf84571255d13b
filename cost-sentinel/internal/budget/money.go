package budget

import (
	"fmt"
	"math/big"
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
	number := strings.TrimPrefix(strings.TrimSpace(text), "$")
	_, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	switch {
	case strings.HasPrefix(number, "-"):
		return 0, Invalid("%q is negative; an amount is 0 or more", text)
	case strings.Contains(number, ","):
		return 0, Invalid("%q has a comma, which could mean thousands or cents; write 1000 or 1.50", text)
	case strings.Trim(number, "0123456789.eE+-") != "" || len(number) > 64 || len(exponent) > 3:
		return 0, notAnAmount(text)
	}
	dollars, ok := new(big.Rat).SetString(number)
	if !ok {
		return 0, notAnAmount(text)
	}
	nanos, err := strconv.ParseInt(dollars.Mul(dollars, big.NewRat(int64(USD), 1)).FloatString(0), 10, 64)
	if err != nil || NanoUSD(nanos) > MaxAmount {
		return 0, Invalid("%q is more than the greatest amount, %s", text, MaxAmount)
	}
	return NanoUSD(nanos), nil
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

func notAnAmount(text string) error {
	return Invalid("%q is not an amount; write dollars, such as 5 or 5.50", text)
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

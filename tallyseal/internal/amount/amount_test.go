package amount

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/tallyseal/internal/fault"
)

// read gives the cell room behind it, as the scanner does, so that the short cut is tried.
func read(p Parser, cell string) string {
	value, code := p.Parse([]byte(cell + strings.Repeat("7", 32))[:len(cell)])
	if code != "" {
		return string(code)
	}
	return value.String()
}

var (
	whole = Parser{Digits: SourceDigits}
	point = Parser{Digits: SourceDigits, Decimals: 2, Mark: '.'}
	comma = Parser{Digits: SourceDigits, Decimals: 2, Mark: ','}
)

func TestParse(t *testing.T) {
	nines := strings.Repeat("9", 24)
	for parser, cells := range map[Parser]map[string][]string{
		whole: {
			"0":               {"0", "-0", "000"},
			"4000":            {"4000", "+4000", " 4000 ", "\u00a04000\t", "004000"},
			"-500":            {"-500", "−500", "–500", "500-", "(500)", "( 500 )", "- 500", "\u200e-500"},
			"-" + nines:       {"-" + nines},
			"number_too_long": {"0" + nines},
			"empty_amount":    {"", "  ", "-"},
			"amount_format":   {"1.000", "1,000", "1.355,90", "$30.00", "$30", "30 EUR", "1 000", "1'000", "4000.0", ".5"},
			"exponent":        {"1e3", "1.23457E+11", "1,5E-3"},
			"not_a_number":    {"NaN", "INF", "#N/A", "--5", "-5-", "(-5)", "(5", "5)", "+-5", "1-2", "0x10", "1_000", "５", "5%", "about 5", "$", "'5"},
		},
		point: {
			"3000":             {"30", "30.0", "30.00", "30.000", "30.", "$30.00", "30 €", "US$ 30", "USD 30.00", "30 kr"},
			"-50":              {"-0.50", "-.5", "($0.50)", "$(0.50)", "-$0.50", "$-0.50", "0.50-"},
			"123456789":        {"1,234,567.89", "12,34,567.89", "1 234 567.89", "1\u202f234\u202f567.89", "1'234'567.89", "1’234’567.89"},
			"50000":            {"Rs.500"},
			"empty_amount":     {" $-   "},
			"surplus_decimals": {"1.005", "1.0001"},
			"bad_grouping":     {"1,00", "1,0000", "1.355,90", "1.234.567", "123,,456.78", "0,500", "1234,567", "1,2,345", "1,234 567", ",500"},
			"not_a_number":     {"30 CR", "30 DR", "5k", "50¢", "$30€", "30 all", "123456.789F10"},
			"number_too_long":  {nines[1:]},
		},
		comma: {
			"135590":       {"1.355,90", "1355,9", "1 355,90 zł"},
			"100000":       {"1.000"},
			"bad_grouping": {"30.00", "1,355.90"},
			"not_a_number": {"5,-"},
		},
		{Digits: SourceDigits, Decimals: 2}: {"4000": {"40"}, "amount_format": {"40.00"}},
	} {
		for want, spellings := range cells {
			for _, cell := range spellings {
				if got := read(parser, cell); got != want {
					t.Errorf("%q with %+v: got %s, want %s", cell, parser, got, want)
				}
			}
		}
	}
}

func TestSecondCurrency(t *testing.T) {
	p := point
	var got []fault.Code
	for _, cell := range []string{"1", "$1", "2", "$2", "€3"} {
		_, code := p.Parse([]byte(cell))
		got = append(got, code)
	}
	if diff := cmp.Diff([]fault.Code{"", "", "", "", fault.MixedCurrency}, got); diff != "" {
		t.Error(diff)
	}
}

func randomDigits(random *rand.Rand, n int) (digits string) {
	for range n {
		digits += fmt.Sprint(random.IntN(10))
	}
	return digits
}

func TestValuesAndSumsAgreeWithBig(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 200 {
		p := Parser{Digits: SourceDigits, Decimals: random.IntN(MaxDecimals + 1), Mark: '.'}
		sum, wantSum := Int{}, new(big.Int)
		for range 100 {
			units := []string{"", "-"}[random.IntN(2)] + randomDigits(random, 1+random.IntN(SourceDigits-p.Decimals))
			fraction := randomDigits(random, p.Decimals)
			want, _ := new(big.Int).SetString(units+fraction, 10)
			cell := strings.TrimSuffix(units+"."+fraction, ".")
			if got := read(p, cell); got != want.String() {
				t.Fatalf("%s: got %s", cell, got)
			}
			value, _ := p.Parse([]byte(cell))
			sum, wantSum = sum.Add(value), wantSum.Add(wantSum, want)
		}
		if sum.Big().Cmp(wantSum) != 0 {
			t.Fatalf("got the sum %s, want %s", sum, wantSum)
		}
	}
}

func TestSumDoesNotWrapAround(t *testing.T) {
	var sum Sum
	part := Int{hi: 1 << 56}
	for range 256 { // 2^128 in all
		sum.Add(part)
	}
	if sum.Equals(Int{}) {
		t.Error("2^128 equals 0")
	}
	for range 255 {
		sum.Add(part.Neg())
	}
	if !sum.Equals(part) {
		t.Error("the sum was lost on the way back")
	}
}

// The short cut has to agree with the general parser, and that with math/big on whatever both accept.
func FuzzParse(f *testing.F) {
	for _, cell := range []string{"-12.50", "123456789012.34", "(1,234.5)", "-", "-.", "1.2.3"} {
		f.Add(cell, uint8(2))
	}
	f.Fuzz(func(t *testing.T, cell string, decimals uint8) {
		if strings.Contains(cell, "\x00") {
			t.Skip()
		}
		p := Parser{Digits: SourceDigits, Decimals: int(decimals % 17), Mark: '.'}
		got := read(p, cell)
		value, code := p.parse([]byte(cell))
		if got != string(code) && (code != "" || got != value.String()) {
			t.Fatalf("the short cut gives %s, and the parser %s %s", got, value, code)
		}
		if code != "" || strings.Trim(cell, "+-.0123456789") != "" {
			return
		}
		if want, ok := new(big.Rat).SetString(fmt.Sprint(cell, "e", p.Decimals)); ok && want.RatString() != got {
			t.Fatalf("got %s, want %s", got, want.RatString())
		}
	})
}

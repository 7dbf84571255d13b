package amount

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/tallyseal/internal/blocked"
)

// read reads a cell twice, so that the second time takes the fast path if it can.
func read(p Parser, cell string) string { return lastOf(&p, cell, cell) }

// lastOf reads cells as a column, with room behind each as in a batch, and returns the result for the last one.
func lastOf(p *Parser, cells ...string) string {
	var roomy [][]byte
	for _, cell := range cells {
		roomy = append(roomy, []byte(cell + strings.Repeat("7", 32))[:len(cell)])
	}
	var column Column
	if _, code := p.ParseColumn(roomy, &column); code != "" {
		return string(code)
	}
	if len(column.Empty) > 0 {
		return string(blocked.EmptyAmount)
	}
	return column.Values[len(cells)-1].String()
}

var (
	whole = &Parser{}
	point = &Parser{Decimals: 2, Mark: '.'}
	comma = &Parser{Decimals: 2, Mark: ','}
)

func TestParse(t *testing.T) {
	nines := strings.Repeat("9", MaxDigits)
	for parser, cells := range map[*Parser]map[string][]string{
		whole: {
			"0":               {"0", "-0", "000"},
			"4000":            {"4000", "+4000", " 4000 ", "\u00a04000\t", "004000"},
			"-500":            {"-500", "−500", "–500", "500-", "(500)", "( 500 )", "- 500", "\u200e-500"},
			"-" + nines:       {"-" + nines},
			"number_too_long": {"0" + nines},
			"empty_amount":    {"", "  ", "-", "--", "NULL", "N/A", "n/a"},
			"amount_format": {"1.000", "1,000", "1.355,90", "$30.00", "$30", "30 EUR",
				"1 000", "1'000", "4000.0", ".5", "1e-3"},
			"exponent": {"1e3", "1.23457E+11", "1,5E3"},
			"not_a_number": {"NaN", "INF", "#N/A", "--5", "-5-", "(-5)", "(5", "5)", "+-5", "1-2", "0x10", "1_000",
				"５", "5%", "about 5", "$", "'5", "1e", "1e-", "1e-99999"},
		},
		point: {
			"3000": {"30", "30.0", "30.00", "30.000", "30.", "3000E-2",
				"$30.00", "30 €", "US$ 30", "USD 30.00", "30 kr"},
			"-50": {"-0.50", "-.5", "($0.50)", "$(0.50)", "-$0.50", "$-0.50", "0.50-"},
			"123456789": {"1,234,567.89", "12,34,567.89", "1 234 567.89",
				"1\u202f234\u202f567.89", "1'234'567.89", "1’234’567.89"},
			"50000":            {"Rs.500"},
			"empty_amount":     {" $-   "},
			"surplus_decimals": {"1.005", "1.0001", "1e-3"},
			"bad_grouping": {"1,00", "1,0000", "1.355,90", "1.234.567", "123,,456.78",
				"0,500", "1234,567", "1,2,345", "1,234 567", ",500"},
			"not_a_number":    {"30 CR", "30 DR", "5k", "50¢", "$30€", "30 all", "123456.789F10"},
			"number_too_long": {nines[1:]},
		},
		comma: {
			"135590":       {"1.355,90", "1355,9", "1 355,90 zł"},
			"100000":       {"1.000"},
			"bad_grouping": {"30.00", "1,355.90"},
			"not_a_number": {"5,-"},
		},
		{Decimals: MaxDecimals, Mark: '.'}: {
			"42000000000000":   {"4.2E-7", "0.00000042", "42e-08"},
			"-1":               {"-0.00000000000000000001", "-1E-20"},
			"0":                {"0E-10", "0E-30"},
			"surplus_decimals": {"1e-21"},
			"number_too_long":  {"100000000000000000"},
		},
		{Mark: '.', Plain: true}: {"2250": {"2250.0"}, "amount_format": {"2,250", "$2250", "22.5"}},
		{Decimals: 2}:            {"4000": {"40"}, "amount_format": {"40.00"}},
	} {
		for want, spellings := range cells {
			for _, cell := range spellings {
				if got := read(*parser, cell); got != want {
					t.Errorf("%q with %+v: got %s, want %s", cell, parser, got, want)
				}
			}
		}
	}
}

func TestParseColumn(t *testing.T) {
	var got Column
	p := Parser{Decimals: 3, Mark: '.'}
	done, code := p.ParseColumn(bytes.Split([]byte("1||1.000|€2|$0|x|5"), []byte("|")), &got)
	thousand := FromInt64(1000)
	want := Column{
		Values:     []Int{thousand, {}, thousand, FromInt64(2000), {}, {}, {}},
		Currencies: []Currency{3: CurrencyOf([]byte("€")), 6: 0},
		Empty:      []int{1},
		Ambiguous:  2,
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Int{})); diff != "" || done != 5 || code != blocked.NotANumber {
		t.Errorf("stopped at %d with %q: %s", done, code, diff)
	}
}

func TestWhatConfirmsTheMark(t *testing.T) {
	for cell, confirms := range map[string]bool{
		"5": false, "1.000": false, "-$999,000": false, "1 000": false,
		"1.5": true, "0.500": true, "1000.000": true, "1,000,000": true, "1,000.000": true, "4.2E-7": true,
	} {
		p := Parser{Decimals: MaxDecimals, Mark: '.'}
		if _, code := p.Parse([]byte(cell)); code != "" || p.MarkConfirmed != confirms {
			t.Errorf("%s: code %q, and the mark is confirmed: %t", cell, code, p.MarkConfirmed)
		}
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
		p := Parser{Decimals: random.IntN(MaxDecimals + 1), Mark: '.'}
		sum, wantSum := Int{}, new(big.Int)
		for range 100 {
			units := []string{"", "-"}[random.IntN(2)] + randomDigits(random, 1+random.IntN(1+random.IntN(15)))
			fraction := randomDigits(random, random.IntN(p.Decimals+1))
			want, _ := new(big.Int).SetString(units+fraction+strings.Repeat("0", p.Decimals-len(fraction)), 10)
			cell := strings.TrimSuffix(units+"."+fraction, ".")
			if got := read(p, cell); got != want.String() {
				t.Fatalf("%s: got %s", cell, got)
			}
			number, _ := p.Parse([]byte(cell))
			sum, wantSum = sum.Add(number.Value), wantSum.Add(wantSum, want)
		}
		if sum.big().Cmp(wantSum) != 0 {
			t.Fatalf("got the sum %s, want %s", sum, wantSum)
		}
	}
}

func TestMayOverflowBeforeASumWrapsAround(t *testing.T) {
	for _, cell := range []string{strings.Repeat("9", 17), "-" + strings.Repeat("9", 17)} {
		p := &Parser{Decimals: MaxDecimals, Mark: '.'}
		if lastOf(p, slices.Repeat([]string{cell}, 5)...); MayOverflow(p) || !MayOverflow(p, p) {
			t.Errorf("five times %s has the magnitude %g", cell, p.magnitude)
		}
	}
	p := &Parser{Decimals: 2, Mark: '.'}
	if lastOf(p, "1.00", "-500.00", "250.00"); p.magnitude < 75100 {
		t.Errorf("the fast path gives the magnitude %g", p.magnitude)
	}
}

// The fast path has to agree with the general parser, and that with math/big on whatever both accept.
func FuzzParse(f *testing.F) {
	for _, cell := range []string{"-12.50", "123456789012.34", "(1,234.5)", "-", "-.", "1.2.3"} {
		f.Add(cell, uint8(65))
	}
	f.Fuzz(func(t *testing.T, cell string, decimals uint8) {
		if strings.Contains(cell, "\x00") {
			t.Skip()
		}
		p := Parser{Decimals: int(decimals % (MaxDecimals + 1)), Mark: '.'}
		got := read(p, cell)
		for places := range min(p.Decimals, 7) + 1 { // The fast path expects the form of the cell before.
			if after := lastOf(new(p), "0."+strings.Repeat("0", places), cell); after != got {
				t.Fatalf("got %s, but %s after a cell with %d places", got, after, places)
			}
		}
		number, code := p.parseFormatted([]byte(cell))
		p.MarkConfirmed = true // Only then does parseSimple read a fraction.
		if confirmed := read(p, cell); confirmed != got {
			t.Fatalf("got %s, but %s once the mark is confirmed", got, confirmed)
		}
		if got != string(code) && (code != "" || got != number.Value.String()) {
			t.Fatalf("the fast path gives %s, and the parser %s %s", got, number.Value, code)
		}
		if code != "" || strings.Trim(cell, "+-.0123456789") != "" {
			return
		}
		if want, ok := new(big.Rat).SetString(fmt.Sprint(cell, "e", p.Decimals)); ok && want.RatString() != got {
			t.Fatalf("got %s, want %s", got, want.RatString())
		}
	})
}

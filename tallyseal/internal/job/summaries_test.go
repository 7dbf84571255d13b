package job

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/tallyseal/internal/tally"
)

func TestSummariesThatPeopleAskFor(t *testing.T) {
	for name, c := range map[string]struct{ settings, source, report string }{
		"payment service": {
			`group_by: [month(Date), Currency], sum: [Gross, Fee], ` +
				`where: {Status: [Completed, Settled], Type: {not: Payout}}`,
			"Date,Type,Status,Currency,Gross,Fee | 2026-02-03 13:12,Sale, COMPLETED ,USD,10.25,-0.5 | " +
				"2026-02-28T23:59:59Z,Sale,Settled,USD,12.25,-1 | soon,Sale,Pending,EUR,soon, | " +
				"2026-03-01,payout,Completed,USD,-20,0 | 2026-03-01,Sale,Completed,USD,\"1,000.00\",",
			"month,Currency,row_count,Gross,Fee | 2026-02,USD,2,22.5,-1.50 | 2026-03,USD,1.0,1000,0",
		},
		"debit and credit columns": {
			`group_by: [year(Date), day(Date)], sum: [Debit, Credit], date_order: dmy, decimal_mark: ","`,
			"Date;Debit;Credit | 03.02.2026;1.200,50; | 03.02.2026;;7 | 04.02.2026;3,1;",
			"year,day,row_count,Debit,Credit | 2026,2026-02-03,2,1200.5,7 | 2026,2026-02-04,1,3.1,",
		},
		"a sign in another column": {
			`group_by: [Account], sum: [Amount], negate: {Type: debit}`,
			"Account,Type,Amount | Card,debit,2.45 | Card,credit,66.88",
			"Account,row_count,Amount | Card,2,64.43",
		},
		"a currency for each group": {
			`group_by: [Currency], sum: [Amount]`,
			"Currency,Amount | USD,$5.22 | EUR,€50 | USD,-$1 | EUR,$0.00",
			"Currency,row_count,Amount | USD,2,4.22 | EUR,2,50",
		},
		"sections": {
			`group_by: [Symbol], sum: [Value], where: {Value: {not: ""}, Symbol: {not: Account Total}}`,
			"Brokerage | Symbol,Name,Value | A,Alpha,1.50 | B,Beta,2 | Account Total,,3.50 |  | Pension | " +
				"Symbol,Name,Value | A,Alpha,4 | Account Total,,4",
			"Symbol,row_count,Value | A,2,5.5 | B,1,2",
		},
		"cloud bill": {
			`group_by: [Service], sum: [Cost], round: 2`,
			"Service,Cost | S3,0.00499958000000000000 | S3,4.2E-7 | EC2,1.0049999999999999999 | DNS,0.005",
			"Service,row_count,Cost | S3,2,0.01 | EC2,1,1.00 | DNS,1,0",
		},
		"columns by number": {
			`group_by: ["month(#1)", "#3"], sum: ["#4"], where: {"#2": x}`,
			"When,,Change, | 20260203,x,EUR,1.5 | 20260204,x,EUR,2 | 20260204,y",
			"month,#3,row_count,#4 | 2026-02,EUR,2,3.5",
		},
		"a real name wins": {
			`group_by: [month(Date), "#1"], sum: [Amount]`,
			"Date,month(Date),#1,Amount | 2026-01-05,Jan,x,1",
			"month(Date),#1,row_count,Amount | Jan,x,1,1",
		},
		"totals too large for 20 places": {
			`group_by: [Wallet], sum: [Wei], decimals: 0`,
			"Wallet,Wei | a,1000000000000000000001 | a,2",
			"Wallet,row_count,Wei | a,2,1000000000000000000003",
		},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, c.settings, c.source, c.report)
			tr.expect(t)
			if got := tr.run(t); got.Status != Pass || !got.GrandTotalMatches || !got.TotalRowCountMatches {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestErrorsOfSumsFiltersAndPeriods(t *testing.T) {
	const sum, month = "group_by: [a], sum: [x, y]", "group_by: [month(a)], sum: [x]"
	huge := strings.Repeat("k,90000000000000000,1 | ", 40) + "k,1,1"
	for _, c := range []struct{ settings, source, want string }{
		{sum, "k,1,2 | k,, | k,1,oops", "empty_amount 3 x blank_amount"},
		{sum, "k,1,oops | k,oops,2", "not_a_number 2 y where"},
		{sum, "k,5,1.000 | k,2.500,1", "amount_format 2 y decimal_mark"},
		{sum, `k,"12,50",1`, "bad_grouping 2 x decimal_mark"},
		{sum, "k,1E+5,1", "exponent 2 x"},
		{sum, huge, "number_too_long 0 decimals"},
		{sum + ", where: {a: other}", "k,1,2", "no_records 0"},
		{sum + ", where: {b: other}", "k,1,2", "missing_column 0 b"},
		{`group_by: [a], sum: ["#4"]`, "k,1,2", "missing_column 0 #4"},
		{month, "03/04/2026,1,1", "date_order 2 a date_order"},
		{month, "2026-02-30,1,1", "not_a_date 2 a where"},
	} {
		newTrial(t, c.settings, "a,x,y | "+c.source, "").expect(t, "source.csv "+c.want)
	}
	newTrial(t, sum+", blank_amount: zero", "a,x,y | k,,", "a,row_count,x,y | k,1,,").expect(t)
	newTrial(t, sum, "a,x,y | k,1.000,2.5", "a,row_count,x,y | k,1,1,2.5").expect(t)
	newTrial(t, sum, "a,x,y | k,1,2", "a,row_count,x,y | k,1,$1,2").expect(t, "report.csv amount_format 2 x")
	newTrial(t, sum, "a,x,y | k,1,2", "a,row_count,x,y | k,1,,").expect(t, "report.csv empty_amount 2 x")
}

func TestAPeriodInAConditionIsExplained(t *testing.T) {
	got := newTrial(t, "group_by: [a], sum: [x], where: {month(d): 2026-03}", "d,a,x | 2026-03-01,k,1", "").run(t)
	if got.Status != Blocked || !strings.Contains(got.Reason, "month() works only in group_by") {
		t.Errorf("got %+v", got.Cause)
	}
}

func TestHintsForSums(t *testing.T) {
	const members = "group_by: [month(Date)], sum: [In, Out], where: {Ok: y}"
	const source = "Date,Ok,In,Out | 2026-01-05,y,10.126,3.5 | 2026-01-06,n,1,1"
	const inexact = "total_mismatch 2 2 In close; write the exact sum, with no rounding and no floats"
	const scaled = "total_mismatch 2 2 Out off by a factor of 100 (too large); a sum is in the source's own unit"
	for row, want := range map[string]string{
		"2026-01,1,10.13,3.5":              inexact,
		"2026-01,1,10.126000000000001,3.5": inexact,
		"2026-01,1,10.126,-3.5":            "total_mismatch 2 2 Out sign flipped",
		"2026-01,1,10.126,350":             scaled,
		"2026-01,1,3.5,10.126":             `total_mismatch 2 2 In this is the sum of "Out"`,
		"2026-01,1,10.2,3.5":               "total_mismatch 2 2 In",
		"2026-01,2,11.126,4.5":             "row_count_mismatch 2 2 too many; count only the records that meet where",
		"2026-01-01,1,10.126,3.5":          "unexpected_group 2 0 the month has to be written like 2026-03",
		"2026-02,1,10.126,3.5":             "unexpected_group 2 0 no record that meets where has this key",
	} {
		if got := newTrial(t, members, source, "month,row_count,In,Out | "+row).findings(t)[0]; got != want {
			t.Errorf("%s: got %q, want %q", row, got, want)
		}
	}
	newTrial(t, members+", round: 2", source, "month,row_count,In,Out | 2026-01,1,10.1,3.505").expect(t,
		"total_mismatch 2 2 In close; round the exact sum once, to 2 places")

	got := newTrial(t, members, source, "month,row_count,In,Out | 2026-02,1,0.10,-2").run(t)
	want := []*tally.Values{
		{Group: []string{"2026-02"}, Reported: "0.1, -2", Difference: "0.1, -2"},
		{Group: []string{"2026-01"}, Expected: "10.126, 3.5", Difference: "-10.126, -3.5"},
	}
	if diff := cmp.Diff(want, []*tally.Values{got.Issues[0].Values, got.Issues[1].Values}); diff != "" {
		t.Error(diff)
	}
	if got.FilteredSourceRows != 1 {
		t.Errorf("got %+v", got.Counts)
	}
}

func TestHintsForSignsAndBlankKeys(t *testing.T) {
	const members, source = "group_by: [K], sum: [A], negate: {T: out}", "K,T,A | a,out,2 | a,in,7 | ,in,1"
	newTrial(t, members, source, "K,row_count,A | a,2,9 | NULL,1,1").expect(t,
		"total_mismatch 2 2 A see that the records that meet negate count with the opposite sign",
		"unexpected_group 3 0 write a blank key as an empty cell",
		"missing_group 0 4")
}

// The sizes are such that pieces, local tables and the shared one all come into play.
func TestFilteredSumsAgreeWithBigOnAnyNumberOfCores(t *testing.T) {
	for _, shops := range []int{7, 5000} {
		random := rand.New(rand.NewPCG(4, 4))
		decimal := func() string {
			places := random.IntN(4) * random.IntN(7)
			n := random.Int64N(1<<random.IntN(50)) - random.Int64N(1000)
			return new(big.Rat).SetFrac64(n, 1_000_003).FloatString(places)
		}
		type total struct {
			rows int
			sums [2]big.Rat
		}
		totals := map[string]*total{}
		source := []byte("Date,Shop,State,Side,Currency,A,B,\n")
		const records = 50_000
		for range records {
			month, shop := fmt.Sprintf("2026-%02d", 1+random.IntN(12)), random.IntN(shops)
			side, cells := []string{"S", "H"}[random.IntN(2)], [2]string{decimal(), decimal()}
			if i := random.IntN(6); i < 2 {
				cells[i] = ""
			}
			if random.IntN(4) == 0 {
				source = fmt.Appendf(source, "later,%d,Void\n", shop)
				continue
			}
			key := fmt.Sprintf("%s,Läden %d", month, shop)
			currency, end := []string{"EUR", "CHF"}[shop%2], []string{"", ","}[random.IntN(2)]
			source = fmt.Appendf(source, "%s-15,Läden %d,Paid,%s,%s,%s,%s%s\n",
				month, shop, side, currency, cells[0], cells[1], end)
			if totals[key] == nil {
				totals[key] = &total{}
			}
			totals[key].rows++
			for i, cell := range cells {
				if value, ok := new(big.Rat).SetString(cell); ok && side == "S" {
					totals[key].sums[i].Sub(&totals[key].sums[i], value)
				} else if ok {
					totals[key].sums[i].Add(&totals[key].sums[i], value)
				}
			}
		}
		report := []byte("month,Shop,row_count,A,B\n")
		for key, total := range totals {
			a, b := total.sums[0].FloatString(20), total.sums[1].FloatString(20)
			report = fmt.Appendf(report, "%s,%d,%s,%s\n", key, total.rows, a, b)
		}
		with := settings(t, "group_by: [month(Date), Shop], sum: [A, B], where: {State: paid}, negate: {Side: s}")
		const francs = "2026-01-01,Läden 1,Paid,H,CHF,1,1\n"
		for _, cores := range []int{1, 3} {
			trial{string(source), string(report), with, cores}.expect(t)
			mixed := strings.Replace(string(source), "\n", "\n"+francs, 1) + strings.Replace(francs, "CHF", "USD", 1)
			trial{mixed, "", with, cores}.expect(t, fmt.Sprint("source.csv mixed_currency ", records+3, " #5 group_by"))
		}
	}
}

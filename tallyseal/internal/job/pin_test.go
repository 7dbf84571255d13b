package job

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermestest"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/survey"
)

// pin leaves the folder and the digest out of c, so that the format can be compared.
func pin(t *testing.T, c *contract.Contract, source string) (*PinResult, error) {
	t.Helper()
	c.Root = t.TempDir()
	writeFile(t, c.Root, "source.csv", rows(source))
	defer func() { c.Root, c.SourceSHA256 = "", "" }()
	return Pin(c, false, nil)
}

func TestPinFindsTheFormat(t *testing.T) {
	const minor, sum = "group_by: [team], amount_column: amount, ", "group_by: [team], sum: [amount], "
	const month = "group_by: [month(team)], sum: [amount], "
	for _, c := range []struct{ job, earlier, rows, want, says string }{
		{minor, "", "A;1; | B;5;", "", ""},
		{minor, "", "A;$30.5; | B;1,000.25;", `decimals: 2, decimal_mark: "."`, "an amount of 1 is 100"},
		{minor, "", "A;30.00; | B;1;", `decimals: 2, decimal_mark: "."`, "an amount of 1 is 100"},
		{minor, "", "A;1.234; | B;1.355,90;", `decimals: 2, decimal_mark: ","`, "an amount of 1 is 100"},
		{minor, "", "A;1 000; | B;5;", `decimal_mark: "."`, "an amount of 1 is 1 "},
		{minor, "decimals: 2", "A;1.5; | B;5;", `decimals: 2, decimal_mark: "."`, "an amount of 1 is 100"},
		{minor, "", "A;1.000; | B;5;", "", "amount_format"},
		{sum, "", "A;1.000; | B;5;", "", "amount_format"},
		{sum, `decimal_mark: ","`, "A;1.000; | B;5;", `decimal_mark: ","`, ""},
		{sum, `decimal_mark: ","`, "A;1.50; | B;5;", `decimal_mark: "."`, `decimal_mark: ",", so that is now "."`},
		{sum, "", "A;1,50; | B;5;", `decimal_mark: ","`, ""},
		{sum, "", "A;;x | B;5;", "blank_amount: zero", "no amount: 1"},
		{sum, "", "A;;x | ;;x | B;5;", "", "empty_amount"},
		{sum, "accept: [total_row]", "A;1; | B;2; | Total;3;", "accept: [total_row]", `row 4: "Total;3;"`},
		{sum, "encoding: cp1252", "Caf\xe9;1;", "encoding: cp1252", ""},
		{sum, "encoding: cp1252", "Café;1;", "", ""},
		{month, "", "03/04/2026;1; | 04/25/2026;2;", "date_order: mdy", ""},
		{month, "date_order: mdy", "25/04/2026;1;", "date_order: dmy", `date_order: "mdy", so that is now "dmy"`},
		{month, "date_order: mdy", "03/04/2026;1;", "date_order: mdy", ""},
		{month, "", "03/04/2026;1;", "", "date_order"},
		{sum, "", "A;1; | B;5; |  | Page 1;; | End", "footer_rows: 2", "text at the end"},
		{sum, "", "A;1; | B;2; | Total;3; | End", "footer_rows: 1", "total_row"},
		{sum, "footer_rows: 1", "A;1; | B;2; | Total;3;", "footer_rows: 1", ""},
		{sum, "footer_rows: 1", "A;1; | B;2; | C;4;", "", "does not end as footer_rows: 1 expects"},
		{sum + "where: {note: [x, y]}, ", "", "A;1;X", "", `"y" matches nothing in the column "note"`},
		{sum, "", " A;1; | B;5;", "", "Keys with padding: 1"},
		{sum, "", "x;1; | Café;1; | y;1; | cafe\u0301 ;1; | Y;1;", "", "Unicode form: 2, first at records 3 and 5"},
	} {
		got := settings(t, c.job+c.earlier)
		proposal, err := pin(t, &got, "team;amount;note | "+c.rows)
		if diff := cmp.Diff(settings(t, c.job+c.want), got); diff != "" || err != nil {
			t.Errorf("%q: %v %s", c.rows, err, diff)
		}
		said := slices.Clone(proposal.Notes)
		for _, question := range proposal.Doubts {
			said = append(said, string(question.Code))
		}
		if text := strings.Join(said, "\n"); !strings.Contains(text, c.says) || c.says == "" && text != "" {
			t.Errorf("%q: it says %q", c.rows, text)
		}
	}
}

func TestPinStopsAtARowThatIsNoText(t *testing.T) {
	for source, want := range map[string]string{
		"Payee;Amount | A;1.5 | A;2.5 | B;2,5":                               "record 4",
		bank + " | 2026-01-30,Acme, Inc,50.00":                               "record 4",
		bank + " |  | Card 2 | Date,Payee,Note,Amount | 2026-01-30,A,x,5.00": "record 4",
	} {
		c := settings(t, byPayee+", sum: [Amount]")
		proposal, err := pin(t, &c, source)
		if said := fmt.Sprint(err, proposal.Doubts); !strings.Contains(said, want) || c.FooterRows != nil {
			t.Errorf("%s: got %s, and %+v", source, said, c)
		}
	}
}

// A check would pass these sources with the total in the middle counted, so pin must not print a contract that works.
func TestALargeSourceGetsItsPinOnlyWhenNoDoubtIsOpen(t *testing.T) {
	const header, total = "Date,Payee,Amount", " | ,Total,60000"
	body := strings.Repeat(" | 2026-01-02,Cafe,2", 30_000)
	for name, source := range map[string]string{
		"alone":           header + body + total + body,
		"after a heading": header + " | Pending" + body + total + body,
		"after another":   header + total + body + total + body,
		"before an error": header + body + total + body + " | ,Cafe,soon",
	} {
		c := summingAmount(t, byPayee)
		c.Root = t.TempDir()
		writeFile(t, c.Root, "source.csv", rows(source))
		got, err := Pin(c, false, nil)
		if c.SourceSHA256 != "" || err == nil && got.Doubts == nil {
			t.Errorf("%s: got %+v, %v and the pin %q", name, got.Proposal, err, c.SourceSHA256)
		}
		if name == "alone" && (len(got.Doubts) != 1 || got.Doubts[0].Row != ",Total,60000") {
			t.Errorf("%s: got %+v", name, got.Doubts)
		}
		c.Where = contract.Conditions{"Date": map[string]any{"not": ""}, "Payee": "Cafe"}
		if got, err = Pin(c, false, nil); err != nil || got.Doubts != nil || len(c.SourceSHA256) != 64 {
			t.Errorf("%s, with where: got %+v, %v and the pin %q", name, got.Proposal, err, c.SourceSHA256)
		}
	}
}

func TestPinFindsTheFooterOfALargeSource(t *testing.T) {
	c := summingAmount(t, byPayee)
	proposal, err := pin(t, c, "Date,Payee,Amount"+strings.Repeat(" | 2026-01-02,Cafe,2", 30_000)+" | Page 1 | End")
	if err != nil || c.Footer() != 2 || proposal.Records != 30_000 || proposal.Doubts != nil {
		t.Errorf("got %+v, %v and %+v", proposal, err, c)
	}
}

func TestChoices(t *testing.T) {
	for _, c := range []struct{ settings, source, want string }{
		{byPayee, "Date,Payee,Amount,End | ,,,9.00 | 2026-01-02,Cafe,2,", `where: {Amount: {not: ""}}`},
		{
			byPayee + ", sum: [In, Out]", "Date,Payee,In,Out | Pending | 2026-01-02,Cafe,2, | 2026-01-03,Pay,,7",
			`where: {Payee: {not: ""}}`,
		},
		{byPayee, "Payee,Amount,Memo | a,1,x | b,5 | c,2,y", "accept: [short_row]"},
		{`group_by: [T], sum: ["#3"]`, "T,Change,,Balance, | a,EUR,1,EUR,1 | a,USD,5,USD,5", "group_by: [T, Change]"},
	} {
		proposal, err := pin(t, summingAmount(t, c.settings), c.source)
		hermestest.Must(t, err)
		var got contract.Contract
		if len(proposal.Doubts) > 0 {
			got = proposal.Doubts[0].Choices[0]
		}
		if diff := cmp.Diff(settings(t, c.want), got); diff != "" {
			t.Errorf("%s: %s", c.source, diff)
		}
	}
}

// Whatever the source, pin and check have to agree on whether it can be counted as it is.
func FuzzPinAgreesWithCheck(f *testing.F) {
	for _, m := range misleading {
		_, body, _ := strings.Cut(m.source, " | ")
		f.Add(rows(body), uint8(len(body)))
	}
	f.Add("a,,1\nb,,2\n,\"3\" x,", uint8(0))
	random := rand.New(rand.NewPCG(6, 6))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 300 {
		var body string
		for range 1 + random.IntN(5) {
			record := pick("2026-01-02", "2026-01-02", "03/04/2026", "25/04/2026", "04/25/2026", "") + "," +
				pick("a", "a", "b", "Total", "") + "," +
				pick("1", "2", "3", "1.000", "1.5", `"1,5"`, `"1,000"`, "$1", "€1", "")
			body += pick(record, record, record, record, record, record+",", "", "End", "Page 1,,", `"x" y`) + "\n"
		}
		f.Add(body, uint8(random.IntN(8)))
	}
	f.Fuzz(func(t *testing.T, body string, variant uint8) {
		source := "Date,Payee,Amount\n" + body
		c := &contract.Contract{GroupBy: []string{[]string{"Payee", "month(Date)"}[variant&1]}, Sum: []string{"Amount"}}
		if variant&2 != 0 {
			c.Sum, c.AmountColumn = nil, "Amount"
		}
		if variant&4 != 0 {
			c.FooterRows = new(1)
		}
		proposal, pinErr := survey.Propose(c, false, func() io.Reader { return strings.NewReader(source) })
		_, checkErr := survey.Check(c, strings.NewReader(source))
		if isSettled := pinErr == nil && proposal.Doubts == nil; isSettled != (checkErr == nil) {
			t.Fatalf("pin gives %+v, %+v and %v, but check gives %v", c, proposal, pinErr, checkErr)
		}
	})
}

// Each choice has to settle the doubt, and pin may have made none of them itself.
func TestEveryChoiceSettlesItsDoubt(t *testing.T) {
	for _, m := range misleading {
		c := *summingAmount(t, m.settings)
		if c.FooterRows != nil || c.Negate != nil || strings.Contains(m.source, "Card 2") {
			continue
		}
		proposal, err := pin(t, &c, m.source)
		if err != nil || len(proposal.Doubts) != 1 || !strings.HasPrefix(m.doubt, string(proposal.Doubts[0].Code)) {
			t.Errorf("%s: got %+v, %v", m.source, proposal, err)
			continue
		}
		for _, choice := range proposal.Doubts[0].Choices {
			chosen := c
			chosen.Accept, chosen.Negate, chosen.FooterRows = choice.Accept, choice.Negate, choice.FooterRows
			if chosen.Where = choice.Where; choice.GroupBy != nil {
				chosen.GroupBy = choice.GroupBy
			}
			_, err := survey.Check(&chosen, strings.NewReader(rows(m.source)))
			if strings.Contains(fmt.Sprint(err), "to accept") || err != nil && choice.Accept == nil {
				t.Errorf("%s with %+v: %v", m.source, choice, err)
			}
		}
	}
}

package job

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/scan"
	"hermes-tools/tallyseal/internal/survey"
)

// summingAmount reads settings whose sum is Amount, unless they name another.
func summingAmount(t *testing.T, members string) *contract.Contract {
	t.Helper()
	c := settings(t, members)
	if c.Sum == nil {
		c.Sum = []string{"Amount"}
	}
	return &c
}

// doubtIn returns the code and the row of what blocks a source, or "".
func doubtIn(t *testing.T, members, source string) string {
	t.Helper()
	_, err := survey.Check(summingAmount(t, members), strings.NewReader(rows(source)))
	if e := blocked.As(err); e != nil {
		return words(e.Code, cmp.Or(e.Row, e.Record))
	}
	return ""
}

const (
	bank     = "Date,Payee,Amount | 2026-01-02,Cafe,25.00 | 2026-01-09,Books,25.00"
	byPayee  = "group_by: [Payee]"
	byMonth  = "group_by: [month(Date)]"
	ledger   = "Account,Memo,Amount | Rent,Jan,100.00 | Rent,Feb,200.00 | Rent,Subtotal,300.00 | Food,Jan,10.00"
	headings = "Area,Item,Amount | Health,,30.00 | ,Clinics,20.00 | ,Drugs,10.00 | " +
		"Roads,,7.00 | ,Paving,4.00 | ,Signs,3.00"
	trades  = "Date,Action,Amount | 2026-01-02,Buy,-5.00 | 2026-01-03,Sell,9.00 | Transactions Total,,4.01"
	invoice = "Kind,Date,Service,Amount | Line,2026-01-31,S3,1.10 | Line,2026-01-31,EC2,2.20 | " +
		"InvoiceTotal,,,3.30 | StatementTotal,,,3.30"
)

var misleading = []struct{ settings, source, doubt, wayOut string }{
	{byPayee, bank + " | 2026-01-30,Plumber,50.00", "total_row 4", "footer_rows: 0"},
	{byPayee, bank + " | 2026-01-30,Plumber,50.00", "total_row 4", "footer_rows: 1"},
	{byMonth, bank + " | 2026-01-30,Total,50.00", "total_row 4", "footer_rows: 1"},
	{byMonth, bank + " | ,,50.01", "total_row 4", "footer_rows: 1"},
	{byPayee, bank + " | ,Summe,49 | 2026-02-01,Cafe,3", "total_row 4", `where: {Date: {not: ""}}`},
	{byPayee, bank + " | 2026-01-09,,50.00 | 2026-02-01,Cafe,3", "total_row 4", `where: {Payee: {not: ""}}`},
	{
		byPayee,
		bank + " | --,Account Total,7 | 2026-02-01,Cafe,3",
		"total_row 4",
		"where: {Payee: {not: Account Total}}",
	},
	{byMonth, bank + " | 2026-01-31,,50.00", "total_row 4", "footer_rows: 1"},
	{
		"group_by: [K]",
		"Date,Text,K,Amount | 2026-01-02,A,x,1 | 2026-01-31,Total,,1.01",
		"total_row 3",
		"footer_rows: 1",
	},
	{byPayee, bank + " | ,,50.01 | 2026-02-01,Cafe,3", "total_row 4", `where: {Date: {not: ""}}`},
	{byPayee, bank + " | 2026-01-31,Monthly sum,50.00 | 2026-02-01,Cafe,3", "total_row 4", "accept: [total_row]"},
	{byPayee, bank + " | 合计,,7", "total_row 4", "footer_rows: 1"},
	{"group_by: [Account]", ledger, "total_row 4", "where: {Memo: {not: Subtotal}}"},
	{"group_by: [Account]", strings.Replace(ledger, "Subtotal", "Total Rent", 1), "total_row 4", "accept: [total_row]"},
	{"group_by: [Item]", headings, "total_row 2", `where: {Item: {not: ""}}`},
	{"group_by: [Area]", headings, "total_row 2", `where: {Area: {not: ""}}`},
	{"group_by: [Action]", trades, "total_row 4", "footer_rows: 1"},
	{byMonth, trades, "total_row 4", "footer_rows: 1"},
	{"group_by: [Service]", invoice, "total_row 4", "footer_rows: 2"},
	{"group_by: [Service], footer_rows: 1", invoice, "total_row 4", "where: {Kind: Line}"},
	{"group_by: [Team]", "Team,Amount | Total,9 | A,1 | B,2", "total_row 2", "where: {Team: {not: total}}"},
	{"group_by: [Team]", "Team,Amount | All teams,8 | A,1 | B,7", "total_row 2", "accept: [total_row]"},
	{"group_by: [Team]", "Team,Amount | A,1 | B,7 | Gesamt,8.01", "total_row 4", "footer_rows: 1"},
	{
		"group_by: [Year]",
		"Year,Sex,Amount | 2025,Total,9 | 2025,F,4 | 2025,M,5 | 2026,Total,13 | 2026,F,6 | 2026,M,7",
		"total_row 2", "where: {Sex: {not: Total}}",
	},
	{
		byPayee + ", sum: [Debit, Credit]",
		"Date,Payee,Debit,Credit | 2026-01-02,A,5, | 2026-01-03,B,,7 | 2026-01-04,C,1, | ,,6,7 | 2026-02-01,A,2,",
		"total_row 5", `where: {Date: {not: ""}}`,
	},

	{byPayee + ", footer_rows: 1", bank + " | 2026-02-27,Rent,900.00", "data_in_footer 4", "accept: [data_in_footer]"},
	{byPayee + ", footer_rows: 1", bank + " | 2026-02-27,Total,900.00", "data_in_footer 4", "where: {Payee: Cafe}"},
	{byPayee + ", footer_rows: 1", bank + " | ,Pending,900.00", "data_in_footer 4", ""},
	{byPayee + ", footer_rows: 1", bank + " | 2026-02-27,Rent", "data_in_footer 4", ""},
	{byPayee + ", footer_rows: 2", bank + " | 2026-01-30,Acme, Inc,50.00 | End", "data_in_footer 4", ""},
	{"group_by: [T], footer_rows: 1", "T,Amount | A,1 | B,3 | B,4 | B,7", "data_in_footer 5", ""},
	{"group_by: [Team], footer_rows: 1", "Team,Amount | A,1 | B,7 | C,2", "data_in_footer 4", ""},
	{byPayee + ", footer_rows: 1", "Payee,Memo,Ref,Amount | a,x,1,1 | c,x,2,4 | Rent,,,9", "data_in_footer 4", ""},
	{byPayee + ", footer_rows: 1", "Payee,Amount | a,1.00 | c,4.00 | Rent,900.00 CR", "data_in_footer 4", ""},

	{
		"group_by: [team]", "Atlas,100 | Boreal, | Cedar,70 | team,amount | zulu,5",
		"data_above_header 1", "accept: [data_above_header]",
	},
	{"group_by: [team]", "Report | zulu,100 |  | team,amount | zulu,5", "data_above_header 2", ""},
	{"group_by: [K]", "b,--,--,$9.00 | K,S,T,Amount | a,x,y,$1.00 | c,x,y,$4.00", "data_above_header 1", ""},
	{byPayee, "Statement | 2025-12-31,Shop,1.00 |  | " + bank, "data_above_header 2", ""},
	{`group_by: ["#2"], sum: ["#3"]`, strings.TrimPrefix(bank, "Date,Payee,Amount | "), "data_above_header 1", ""},

	{
		"group_by: [Type]",
		"Type,Currency,Amount | Sale,USD,100.00 | Sale,JPY,15000",
		"mixed_currency 3",
		"where: {Currency: usd}",
	},
	{
		"group_by: [Type]",
		"Title | Type,Amount | Sale,$1 | Fee,€1 | Sale,2 €",
		"mixed_currency 5",
		"accept: [mixed_currency]",
	},
	{"group_by: [Typ]", "Typ,Amount,Währung,Valuta | a,1,EUR,1.1.26 | a,1,CHF,2.1.26", "mixed_currency 3", ""},
	{"group_by: [T], sum: [Fee]", "T,Currency,Fee,FeeCurrency | a,USD,1,BTC | a,USD,1,ETH", "mixed_currency 3", ""},
	{`group_by: [T], sum: ["#3"]`, "T,Change,,Balance, | a,EUR,1,EUR,1 | a,USD,5,USD,5", "mixed_currency 3", ""},
	{"group_by: [T]", "T,Valuta,Amount,Text,Währung | a,1.1.26,1,x,EUR | a,1.1.26,1,x,CHF", "mixed_currency 3", ""},
	{"group_by: [T]", "T,Amount,Billing currency code | a,1,USD | a,1,EUR", "mixed_currency 3", ""},

	{
		"group_by: [Account]",
		"Account,Type,Amount | Card,debit,2.45 | Card,credit,66.88",
		"sign_column 3",
		"negate: {Type: debit}",
	},
	{"group_by: [K]", "K,SH,Amount | a,S,2 | b,H,5 | a,H,8", "sign_column 4", "where: {SH: S}"},
	{"group_by: [K]", "K,T,Amount | a,借 Dr,2 | a,贷 Cr,5", "sign_column 3", "negate: {T: 借 dr}"},
	{"group_by: [K], negate: {T: Af}", "K,T,Amount | a,Af,-2 | a,Bij,5", "sign_column 3", "accept: [sign_column]"},

	{byPayee, bank + " |  | Card 2 | Date,Payee,Note,Amount", "short_row 5", "footer_rows: 2"},
	{
		byPayee,
		"Date,Amount,Payee | 2026-01-02,1,A | 2026-01-03,2 | 2026-01-04,4,B",
		"short_row 3",
		"accept: [short_row]",
	},
}

func TestMisleadingSourcesAreBlockedUntilTheContractSaysSo(t *testing.T) {
	for _, c := range misleading {
		if got := doubtIn(t, c.settings, c.source); got != c.doubt {
			t.Errorf("%s with %s: got %q, want %q", c.source, c.settings, got, c.doubt)
		}
		if got := doubtIn(t, c.settings+", "+c.wayOut, c.source); got != "" && c.wayOut != "" {
			t.Errorf("%s with %s: got %q", c.source, c.wayOut, got)
		}
	}
}

func TestSoundSourcesRaiseNoDoubt(t *testing.T) {
	const footer = byPayee + ", footer_rows: "
	for _, c := range []struct{ settings, source string }{
		{byPayee, bank + " | 2026-01-10,Total,41.00 | 2026-01-11,Total Wine,12.00 | 2026-01-12,Total,41.00"},
		{byPayee, "Payee,Amount | Cafe,5 | Total,40 | Museum,2 | Total Wine,12"},
		{byPayee, bank + " | 2026-01-30,Plumber,50.00 | 2026-01-31,Cafe,4.00"},
		{byMonth, bank + " | 2026-01-30,Plumber,50.00"},
		{byPayee, bank + " | 2026-01-10,,3.00 | 2026-01-11,Cafe,1.00 | 2026-01-12,,7.00"},
		{byPayee, bank + " | 2026-01-10,,50.00 | 2026-01-11,,3.00 | 2026-01-12,,7.00"},
		{byPayee, bank + " | ,Pending,3.00"},
		{"group_by: [K]", "Date,Payee,K,Amount | 2026-01-02,A,x,1 | 2026-01-03,Dim Sum,,7 | 2026-01-04,B,y,2"},
		{byPayee, "Date,Payee,Memo,Amount | 2026-01-02,A,x,1 | 2026-01-02,B,y,2 | 2026-01-03,C,,3 | 2026-01-04,A,z,1"},
		{"group_by: [Kind]", "Date,Payee,Kind,Amount | 2026-01-02,A,x,1 | 2026-01-02,B,,7 | 2026-01-03,Total,,40"},
		{"group_by: [K]", "K,Type,Amount | a,debit,-2.45 | a,credit,66.88 | a,debit,-1 | a,debit,1"},
		{"group_by: [K, Type]", "K,Type,Amount | a,debit,2.45 | a,credit,66.88"},
		{"group_by: [K]", "K,Type,Amount | Food,debit,2.45 | Pay,credit,66.88"},
		{"group_by: [K]", "K,Card type,Grade,Amount | a,debit,C,2 | a,credit,D,6 | a,debit,A,1"},
		{"group_by: [K], sum: [Debit, Credit]", "K,DC,Debit,Credit | a,D,2, | a,C,,6"},
		{"group_by: [K]", "K,Amount,Original amount,Original currency | a,1,2,USD | a,3,400,JPY"},
		{"group_by: [K]", "K,Amount,Currency,Local amount,Local currency | a,1,GBP,2,USD | a,3,gbp,400,JPY"},
		{"group_by: [K], sum: [Amount (EUR)]", "K,Amount (EUR),Currency | a,1,USD | a,3,JPY"},
		{"group_by: [K]", "K,Instrument currency,Amount,Paid by | a,USD,1,Debit card | a,EUR,3,Credit card"},
		{"group_by: [K]", "K,Amount,Fee,Fee currency | a,1,1,BTC | a,3,1,ETH"},
		{byPayee, "Account:,12345,678 | Opening balance,,100.00 | From,2026-01-01 | Total,,50.00 | " + bank},
		{byPayee, "0234,2026-01-01,2026-01-31,2,50.00 EUR |  | " + bank},
		{footer + "3", bank + " | Closing balance,,150.00 | Transactions,,2 | Exported,2026-02-01"},
		{footer + "1", bank + " | 2026-01-31,Total,50.00"},
	} {
		if got := doubtIn(t, c.settings, c.source); got != "" {
			t.Errorf("%s with %s: got %q", c.source, c.settings, got)
		}
	}
}

// Round amounts often equal the sum of their neighbours, so statements of them have each single sign many times.
func TestRandomStatements(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 200 {
		lines, sum := []string{"Date,Payee,Category,Memo,Amount"}, 0
		for range 60 + random.IntN(200) {
			amount := 5 * (1 + random.IntN(20))
			day, payee := 1+random.IntN(28), pick("Cafe", "Books", "Total", "Total Wine", "Rent")
			category, memo := pick("Food", "Home", "Fun", ""), pick("x", "")
			lines = append(lines, fmt.Sprintf("2026-01-%02d,%s,%s,%s,%d", day, payee, category, memo, amount))
			sum += amount
		}
		source := strings.Join(lines, " | ")
		if got := doubtIn(t, "group_by: [Category]", source); got != "" {
			t.Fatalf("a false alarm, %s, in %s", got, source)
		}
		total := fmt.Sprint(pick(",Total,,,", "Summe,,,,", ",,,,", "2026-01-31,Total,Food,x,"), sum)
		got := doubtIn(t, "group_by: [Category]", source+" | "+total)
		if got != fmt.Sprint("total_row ", len(lines)+1) {
			t.Errorf("%s: got %q", total, got)
		}
	}
}

func TestCheckFindsATotalThatStartsAGroupAnywhere(t *testing.T) {
	for _, payees := range []int{3, 40_000} { // Few groups and many groups are counted in different ways.
		var half strings.Builder
		for i := range 40_000 {
			fmt.Fprintf(&half, " | 2026-01-02,Cafe %d,2", i%payees)
		}
		for row, want := range map[string]string{
			",Subtotal,80000":          "total_row 40002",
			",Total,80000":             "total_row 40002",
			"Total,,80000":             "total_row 40002",
			",,80000":                  "total_row 40002",
			"2026-01-31,,5":            "",
			"2026-01-31,Total,5":       "",
			"2026-01-31,New Balance,5": "",
		} {
			source := "Date,Payee,Amount" + half.String() + " | " + row + half.String()
			if got := doubtIn(t, byPayee, source); got != want {
				t.Errorf("%s among %d payees: got %q, want %q", row, payees, got, want)
			}
		}
	}
}

func TestCheckSearchesBothEndsOfALargeSource(t *testing.T) {
	const header, records = "Date,Payee,Amount | ", 40_000
	body := func(n int) string { return strings.Repeat("2026-01-02,Cafe,2 | ", n) }
	for _, above := range []int{scan.SampleRecords - 1, records - scan.SampleRecords + 1} {
		source := header + body(above) + ",Subtotal,1 | " + body(records-above)
		if got := doubtIn(t, byPayee, source); got != fmt.Sprint("total_row ", above+2) {
			t.Errorf("below %d records: got %q", above, got)
		}
	}
	if got := doubtIn(t, byPayee, header+body(records)+"2026-01-31,All,80000"); got != "total_row 40002" {
		t.Errorf("got %q", got)
	}
	if got := doubtIn(t, byPayee+", footer_rows: 1", header+body(records)+"2026-01-31,All,80000"); got != "" {
		t.Errorf("got %q", got)
	}
}

package tally

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/groups"
)

const (
	sourceHeader = "team,amount\n"
	reportHeader = "team,row_count,total_minor\n"
	cleanSource  = sourceHeader + "Atlas,4000\nAtlas,6000\nBoreal,2500\nBoreal,3500\nCedar,-500\nCedar,4500\n"
	rightReport  = reportHeader + "Atlas,2,10000\nBoreal,2,6000\nCedar,2,4000\n"
)

// A trial is two files, and the settings other than the columns of the clean ones.
type trial struct {
	source, report string
	with           contract.Contract
	workers        int
}

func (tr trial) contract() *contract.Contract {
	c := tr.with
	if c.GroupBy == nil {
		c.GroupBy = []string{"team"}
	}
	if c.Sum == nil {
		c.AmountColumn = "amount"
	}
	return &c
}

func (tr trial) run() (*Comparison, error) {
	source := NewSource(tr.contract())
	if err := source.Read(strings.NewReader(tr.source), max(tr.workers, 1)); err != nil {
		return nil, err
	}
	return source.Compare(strings.NewReader(tr.report), 12)
}

func words(values ...any) string { return strings.Join(strings.Fields(fmt.Sprintln(values...)), " ") }

// outcome is a line for the fault, or one for each issue.
func (tr trial) outcome() []string {
	comparison, err := tr.run()
	if f, ok := errors.AsType[*fault.Fault](err); ok {
		return []string{words(f.File, f.Code, f.Record, f.Column, f.Setting())}
	}
	var lines []string
	for _, issue := range comparison.Issues {
		lines = append(lines, words(issue.Kind, issue.ReportRecord, issue.FirstSourceRecord, issue.Column, issue.Hint))
	}
	return lines
}

func (tr trial) expect(t *testing.T, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, tr.outcome()); diff != "" {
		t.Errorf("source %.200q\nreport %.200q\n(-want +got):\n%s", tr.source, tr.report, diff)
	}
}

func TestIssuesComeInOrder(t *testing.T) {
	tr := trial{
		source: cleanSource + "Delta,1\n",
		report: reportHeader + "Boreal,3,1\nZulu,1,7\nZulu,1,7\nBoreal,2,6000\nCedar,2,4000\n",
	}
	tr.expect(t, "row_count_mismatch 2 4", "total_mismatch 2 4", "unexpected_group 3 0", "duplicate_group 4 0",
		"duplicate_group 5 0", "missing_group 0 2", "missing_group 0 8")
}

func TestGrandTotalsCountEveryReportRow(t *testing.T) {
	got, _ := trial{source: cleanSource, report: reportHeader + "Atlas,2,10000\nAtlas,1,4000\nZulu,3,6000\n"}.run()
	got.Issues = nil
	want := &Comparison{
		GrandTotalMatches:    true,
		TotalRowCountMatches: true,
		ExpectedGroups:       3,
		ReportedGroups:       2,
		IssueCount:           4,
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Comparison{})); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyTheEarliestMissingGroupsAreListed(t *testing.T) {
	source := sourceHeader
	var want []string
	for i := range 500 {
		source += fmt.Sprintf("g%d,1\n", i)
		want = append(want, fmt.Sprint("missing_group 0 ", i+2))
	}
	trial{source: source, report: reportHeader}.expect(t, want[:12]...)
}

func TestKeys(t *testing.T) {
	two := contract.Contract{GroupBy: []string{"a", "b"}}
	trial{with: two, source: "a,b,amount\nx,yz,1\nxy,z,5\n,xyz,4\nxyz,,2\n\"x,y\",z,1\n",
		report: "b,total_minor,a,row_count\nyz,1,x,1\nz,5,xy,1\nxyz,4,,1\n,2,xyz,1\nz,1,\"x,y\",1\n"}.expect(t)

	source := sourceHeader + "Café,1\n CAFE\u0301 ,2\nStraße,4\nSTRASSE,8\n"
	trial{
		source: source,
		report: reportHeader + "café,2,3\nstrasse ,2,12\n",
		with:   contract.Contract{Keys: "loose"},
	}.expect(
		t,
	)
	trial{source: source, report: reportHeader + "Café,1,1\n CAFE\u0301 ,1,2\nStraße,1,4\nSTRASSE,1,8\n"}.expect(t)
	trial{source: "team,Team,amount\na,b,1\n", report: "Team,team,row_count,total_minor\nb,a,1,1\n",
		with: contract.Contract{GroupBy: []string{"team", "Team"}}}.expect(t)
}

func TestHints(t *testing.T) {
	const source = sourceHeader + "Café Nord,100\n007,-250\nO'Hara,4000\nO'Hara,1\n"
	const totalRow = "unexpected_group 2 0 looks like a total row, and the report has rows only for groups"
	const minor = "; total_minor is in minor units"
	differs := func(how string, record int) string {
		return fmt.Sprintf(
			"unexpected_group 2 0 the key differs only in %s from the group at source record %d",
			how,
			record,
		)
	}
	for row, want := range map[string]string{
		"Café  Nord\u00a0,1,100": differs("spacing", 2),
		"CAFÉ NORD,1,100":        differs("case", 2),
		"Cafe\u0301 Nord,1,100":  differs("Unicode form", 2),
		" café nord,1,100":       differs("spacing and case", 2),
		"7,1,-250":               differs("leading zeros", 3),
		"O’Hara,2,4001":          differs("Unicode form", 4),
		"Grand Total,1,1":        totalRow,
		"Summe,1,3851":           totalRow,
		"Cafe Nord,1,100":        "unexpected_group 2 0",
		"007,1,250":              "total_mismatch 2 3 sign flipped",
		"007,1,-25000":           "total_mismatch 2 3 off by a factor of 100 (too large)" + minor,
		"Café Nord,1,1":          "total_mismatch 2 2 off by a factor of 100 (too small)" + minor,
		"Café Nord,1,0":          "total_mismatch 2 2",
		"O'Hara,2,40":            "total_mismatch 2 4",
	} {
		if got := (trial{source: source, report: reportHeader + row}).outcome()[0]; got != want {
			t.Errorf("%q: got %q, want %q", row, got, want)
		}
	}
	trial{source: cleanSource, report: reportHeader + "Atlas,2,4000\nBoreal,2,6000\nCedar,2,10000\n"}.expect(
		t,
		"total_mismatch 2 2 swapped with the total at report record 4",
		"total_mismatch 4 6 swapped with the total at report record 2",
	)
	trial{
		source: sourceHeader + "Atlas,1\natlas,2\n",
		report: reportHeader + "Atlas,2,3\n",
	}.expect(
		t,
		"row_count_mismatch 2 2",
		"total_mismatch 2 2",
		"missing_group 0 3 the key differs only in case from the group at source record 2, "+
			"but it is a group of its own",
	)
}

func TestSwapWithAnIssueThatIsNotListed(t *testing.T) {
	source, report := sourceHeader, reportHeader
	for i := range 30 {
		source += fmt.Sprintf("g%d,%d\n", i, 500+i)
		report += fmt.Sprintf("g%d,1,%d\n", i, 529-i)
	}
	got := trial{source: source, report: report}.outcome()[0]
	if got != "total_mismatch 2 2 swapped with the total at report record 31" {
		t.Error(got)
	}
}

// Sizes are such that pieces, private tables and the shared one all come into play.
func TestSumsAgreeWithBigOnAnyNumberOfCores(t *testing.T) {
	for groupCount, ending := range map[int]string{50: "x,", 40_000: "x"} {
		random := rand.New(rand.NewPCG(3, 3))
		type total struct {
			rows, first int
			sum         big.Int
		}
		totals := map[string]*total{}
		var source, report strings.Builder
		source.WriteString("a,amount,b\r\n")
		for record := 2; record < 80_000; record++ {
			g := random.IntN(groupCount)
			key := fmt.Sprintf("\"%s\n%d\"", strings.Repeat("k", g%40), g)
			value := big.NewInt(random.Int64N(2e6) - 1e6)
			value.Lsh(value, uint(random.IntN(2)*random.IntN(59)))
			if totals[key] == nil {
				totals[key] = &total{first: record}
			}
			totals[key].rows++
			totals[key].sum.Add(&totals[key].sum, value)
			skipped := []string{"\r\n", "a,amount,b\r\n", ""}[min(random.IntN(20), 2)]
			fmt.Fprintf(&source, "%s,%s,%s\r\n%s", key, value, ending, skipped)
		}
		report.WriteString("a,b,row_count,total_minor\n")
		var want []string
		for record, key := range slices.Sorted(maps.Keys(totals)) {
			if total := totals[key]; record%(len(totals)/5) == 1 {
				total.rows++
				want = append(want, fmt.Sprint("row_count_mismatch ", record+2, total.first))
			}
			fmt.Fprintf(&report, "%s,x,%d,%s\n", key, totals[key].rows, &totals[key].sum)
		}
		for workers, keys := range map[int]string{1: "exact", 2: "loose", 5: "exact"} {
			trial{
				source.String(),
				report.String(),
				contract.Contract{GroupBy: []string{"a", "b"}, Keys: keys},
				workers,
			}.expect(
				t,
				want...)
		}
	}
}

func TestFirstFaultOnAnyNumberOfCores(t *testing.T) {
	plain := strings.Repeat("Atlas,10.00\n", 30_000)
	for workers := 1; workers <= 4; workers++ {
		tr := trial{with: contract.Contract{Decimals: new(2), DecimalMark: "."}, workers: workers}
		tr.source = sourceHeader + plain + "Atlas,$1\n" + plain + "Atlas,€1\n" + plain + "Atlas,$1\n" + plain
		tr.expect(t, "source.csv mixed_currency 60003 amount group_by")
		tr.source = sourceHeader + plain + "Atlas,x\n" + plain + "Atlas\n" + plain + "\xff"
		tr.expect(t, "source.csv not_a_number 30002 amount where")
		tr.source = sourceHeader + plain + plain + "Total,600000.00\n" + strings.Repeat(",\n", 100_000)
		tr.expect(t, "source.csv total_row 60002 footer_rows")
	}
}

func TestGroupLimits(t *testing.T) {
	defer func(real groups.Limits) { limits = real }(limits)
	limits = groups.Limits{Groups: 3, KeyBytes: 20}
	trial{source: cleanSource, report: rightReport}.expect(t)
	trial{source: cleanSource + "D,1\n"}.expect(t, "source.csv too_many_groups 0")
	trial{source: sourceHeader + strings.Repeat("x", 21) + ",1\n"}.expect(t, "source.csv too_many_groups 0")
	trial{source: cleanSource, report: rightReport + "D,1,1\n"}.expect(t, "report.csv too_many_groups 0")
}

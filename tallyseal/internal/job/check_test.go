package job

import (
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/tally"
)

const (
	sourceHeader = "team,amount\n"
	reportHeader = "team,row_count,total_minor\n"
	cleanSource  = sourceHeader + "Atlas,4000\nAtlas,6000\nBoreal,2500\nBoreal,3500\nCedar,-500\nCedar,4500\n"
	rightReport  = reportHeader + "Atlas,2,10000\nBoreal,2,6000\nCedar,2,4000\n"
)

func TestIssuesComeInOrder(t *testing.T) {
	tr := trial{
		source: cleanSource + "Delta,1\n",
		report: reportHeader + "Boreal,3,1\nZulu,1,7\nZulu,1,7\nBoreal,2,6000\nCedar,2,4000\n",
	}
	tr.expect(t, "row_count_mismatch 2 4", "total_mismatch 2 4", "unexpected_group 3 0", "duplicate_group 4 0",
		"duplicate_group 5 0", "missing_group 0 2", "missing_group 0 8")
}

func TestGrandTotalsCountEveryReportRow(t *testing.T) {
	got := trial{source: cleanSource, report: reportHeader + "Atlas,2,10000\nAtlas,1,4000\nZulu,3,6000\n"}.run(t)
	got.Issues = nil
	want := &tally.Comparison{
		GrandTotalMatches:    true,
		TotalRowCountMatches: true,
		ExpectedGroups:       3,
		ReportedGroups:       2,
		IssueCount:           4,
	}
	if diff := cmp.Diff(want, got.Comparison, cmp.AllowUnexported(tally.Comparison{})); diff != "" {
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
	loose := contract.Contract{Keys: "loose"}
	trial{source: source, report: reportHeader + "café,2,3\nstrasse ,2,12\n", with: loose}.expect(t)
	trial{source: source, report: reportHeader + "Café,1,1\n CAFE\u0301 ,1,2\nStraße,1,4\nSTRASSE,1,8\n"}.expect(t)
	trial{source: "team,Team,amount\na,b,1\n", report: "Team,team,row_count,total_minor\nb,a,1,1\n",
		with: contract.Contract{GroupBy: []string{"team", "Team"}}}.expect(t)
}

func TestHints(t *testing.T) {
	const source = sourceHeader + "Café Nord,100\n007,-250\nO'Hara,4000\nO'Hara,1\n"
	const totalRow = "unexpected_group 2 0 looks like a total row, and the report has rows only for groups"
	const minor = "; total_minor is in minor units"
	differs := func(how string, record int) string {
		const format = "unexpected_group 2 0 the key differs only in %s from the group at source record %d"
		return fmt.Sprintf(format, how, record)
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
		if got := (trial{source: source, report: reportHeader + row}).findings(t)[0]; got != want {
			t.Errorf("%q: got %q, want %q", row, got, want)
		}
	}
	trial{source: cleanSource, report: reportHeader + "Atlas,2,4000\nBoreal,2,6000\nCedar,2,10000\n"}.expect(t,
		"total_mismatch 2 2 swapped with the total at report record 4",
		"total_mismatch 4 6 swapped with the total at report record 2",
	)
	trial{source: sourceHeader + "Atlas,1\natlas,2\n", report: reportHeader + "Atlas,2,3\n"}.expect(t,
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
	got := trial{source: source, report: report}.findings(t)[0]
	if got != "total_mismatch 2 2 swapped with the total at report record 31" {
		t.Error(got)
	}
}

// Sizes are such that pieces, local tables and the shared one all come into play.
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
		for cores, keys := range map[int]string{1: "exact", 2: "loose", 5: "exact"} {
			with := contract.Contract{GroupBy: []string{"a", "b"}, Keys: keys}
			trial{source.String(), report.String(), with, cores}.expect(t, want...)
		}
	}
}

func TestFirstErrorOnAnyNumberOfCores(t *testing.T) {
	plain := strings.Repeat("Atlas,10.00\n", 30_000)
	for cores := 1; cores <= 4; cores++ {
		tr := trial{with: contract.Contract{Decimals: new(2), DecimalMark: "."}, cores: cores}
		tr.source = sourceHeader + plain + "Atlas,$1\n" + plain + "Atlas,€1\n" + plain + "Atlas,$1\n" + plain
		tr.expect(t, "source.csv mixed_currency 60003 amount group_by")
		tr.source = sourceHeader + plain + "Atlas,x\n" + plain + "Atlas\n" + plain + "\xff"
		tr.expect(t, "source.csv not_a_number 30002 amount where")
		tr.source = sourceHeader + plain + plain + "Total,600000.00\n" + strings.Repeat(",\n", 100_000)
		tr.expect(t, "source.csv total_row 60002 footer_rows")
	}
}

func TestReportTotalsDoNotWrapAround(t *testing.T) {
	huge := strings.Repeat("Atlas,1,"+strings.Repeat("9", 37)+"\n", 40)
	trial{source: cleanSource, report: reportHeader + huge}.expect(t, "report.csv number_too_long 0")
}

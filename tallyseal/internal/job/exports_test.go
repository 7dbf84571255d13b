package job

import (
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/tally"
)

func replacing(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }

func rewriting(pattern, with string) func(string) string {
	return func(text string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, with) }
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
		return encoded
	}
}

func TestEverydayFormsReadLikeTheCleanFile(t *testing.T) {
	eitherFile := map[string]func(string) string{
		"UTF-8 BOM":          rewriting(`^`, "\ufeff"),
		"UTF-16LE":           utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":           utf16(unicode.BigEndian, unicode.UseBOM),
		"CRLF":               replacing("\n", "\r\n"),
		"CR":                 replacing("\n", "\r"),
		"CRCRLF":             replacing("\n", "\r\r\n"),
		"no last line end":   strings.TrimSpace,
		"semicolons":         replacing(",", ";"),
		"tabs":               replacing(",", "\t"),
		"pipes":              replacing(",", "|"),
		"sep line":           replacing("team", "sep=;\r\nteam", ",", ";"),
		"quoted sep line":    replacing("team", "\"SEP=^\"\nteam", ",", "^"),
		"all quoted":         rewriting(`[^,\n]+`, `"$0"`),
		"blank lines":        replacing("team", "\n \nteam", "\n", "\n\n  \n"),
		"empty cells":        replacing("\nBoreal", "\n,\n\"\",\"\"\n,,,,\nBoreal"),
		"mark saved as text": rewriting(`^team`, "\"\ufeffteam\""),
		"header case":        rewriting(`^team`, " TEAM\u00a0"),
		"trailing separator": replacing("\n", ",,\n"),
		"in records only":    rewriting(`(\d)\n`, "$1,\r\n"),
		"in the header only": rewriting(`^(.*)\n`, "$1,,\n"),
		"wider blank row":    rewriting(`^(.*)\n`, "$1\n,,\n,,,\n"),
		"DOS end":            rewriting(`$`, "\x1a"),
		"DOS end in a row":   rewriting(`\n$`, "\x1a"),
		"padded quotes":      rewriting(`[^,\n]+`, "\"$0\"\t "),
		"in some records":    replacing("amount\n", "amount,\n", "minor\n", "minor,\n", "500\n", "500,\n"),
		"padded numbers":     rewriting(`,(\d+)`, ", +$1 "),
	}
	sourceOnly := map[string]func(string) string{
		"titles":      rewriting(`^`, "\"Q3\" export; team list\n\"unclosed\nYear,2026\n\n"),
		"JSON title":  rewriting(`^`, "{\"version\": 2}\n"),
		"long titles": rewriting(`^`, strings.Repeat(strings.Repeat("title ", 20)+"\r\n", 900)),
		"repeated columns": replacing("team,", "x,x,,team,", "Atlas", `1,24" screen,,Atlas`, "Boreal", ",,,Boreal",
			"Cedar", "\"a\nb\",2,3,Cedar"),
		"joined files": replacing("Boreal,2500", sourceHeader+"Boreal,2500",
			"Cedar,-500", "\ufeff"+sourceHeader+"Cedar,-500"),
		"Unicode minus":  replacing("-", "−"),
		"trailing minus": replacing("-500", "500-"),
		"brackets":       replacing("-500", "(500)"),
	}
	const wrongReport = reportHeader + "Atlas,2,10000\nBoreal,2,7500\nCedar,2,4000\n"
	for name, change := range eitherFile {
		t.Run(name, func(t *testing.T) {
			trial{source: change(cleanSource), report: wrongReport}.expect(t, "total_mismatch 3 4")
			trial{source: cleanSource, report: change(wrongReport)}.expect(t, "total_mismatch 3 4")
		})
	}
	for name, change := range sourceOnly {
		t.Run(name, func(t *testing.T) {
			trial{source: change(cleanSource), report: wrongReport}.expect(t, "total_mismatch 3 4")
		})
	}
}

func TestSkippedRowsAndBlankKeysAreCounted(t *testing.T) {
	got := trial{source: "Title\n\n" + cleanSource + ",5\n,\n,6\nnote\n\n", report: rightReport + "\n,2,11\n",
		with: contract.Contract{FooterRows: new(1)}}.run(t)
	want := tally.Counts{SkippedSourceRows: 5, SkippedReportRows: 1, BlankKeyGroups: 1}
	if got.Status != Pass || *got.Counts != want {
		t.Errorf("got %+v", got)
	}
}

func TestSourceIsBlockedUntilTheSettingIsThere(t *testing.T) {
	for _, c := range []struct {
		source, blocked string
		with            string
	}{
		{rewriting(`(\d+)00\n`, "$$$1.00\n")(cleanSource),
			"amount_format 2 amount decimal_mark", "decimals: 2, decimal_mark: ."},
		{replacing(",", ";", "4000", "4.000")(cleanSource), "amount_format 2 amount decimal_mark", `decimal_mark: ","`},
		{replacing("4000", "", "6000", "10000")(cleanSource),
			"empty_amount 2 amount blank_amount", "blank_amount: zero"},
		{cleanSource + "Total,20000\n\n", "total_row 8 footer_rows", "footer_rows: 1"},
		{cleanSource + ",20000\n\nExported by \"ERP\"\n", "total_row 8 footer_rows", "footer_rows: 2"},
		{"Caf\xe9\n" + cleanSource, "bad_encoding 1 encoding", "encoding: cp1252"},
		{utf16(unicode.LittleEndian, unicode.IgnoreBOM)(cleanSource), "nul_byte 1 encoding", "encoding: utf-16le"},
	} {
		trial{source: c.source, report: rightReport}.expect(t, "source.csv "+c.blocked)
		trial{source: c.source, report: rightReport, with: settings(t, c.with)}.expect(t)
	}
}

func TestRepeatedHeaderIsNoRecordThoughItsAmountIsANumber(t *testing.T) {
	got := trial{source: "team,2026\nA,1\nteam,2026\nA,2\n", report: reportHeader + "A,2,3",
		with: contract.Contract{AmountColumn: "2026"}}.run(t)
	if got.Status != Pass || got.SkippedSourceRows != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestTotalRowIsNotHiddenByBlanks(t *testing.T) {
	trial{source: "id,team,amount\n1,A,10\n2,,5\nTotal,,15\n"}.expect(t, "source.csv total_row 4 footer_rows")
	withNote := trial{
		source: cleanSource + "Total,20000\nExported today,\n",
		with:   contract.Contract{BlankAmount: "zero"},
	}
	withNote.expect(t, "source.csv total_row 8 footer_rows")
}

func TestWhatIsNoTotalRow(t *testing.T) {
	trial{
		source: sourceHeader + "A,1\nB,2\nC,3\n",
		report: reportHeader + "A,1,1\nB,1,2\nC,1,3\n",
		with:   contract.Contract{FooterRows: new(0)},
	}.expect(t)
	trial{source: sourceHeader + "A,1\nB,2\nA,3\n", report: reportHeader + "A,2,4\nB,1,2\n"}.expect(t)
	trial{source: sourceHeader + "A,1\nC,3\nB,2\n", report: reportHeader + "A,1,1\nB,1,2\nC,1,3\n"}.expect(t)
	trial{source: sourceHeader + "A,1\nB,1\n", report: reportHeader + "A,1,1\nB,1,1\n"}.expect(t)
}

func TestSourceErrors(t *testing.T) {
	for source, want := range map[string]string{
		"":                                     "empty_file 0",
		"\ufeff\n":                             "empty_file 0",
		sourceHeader + "\n":                    "no_records 0",
		"PK\x03\x04\x14\x00":                   "not_csv 0",
		"team,sum\nA,1\n":                      "missing_column 0 amount",
		"\"team\";\"sum\"\nA;1\n":              "missing_column 0 amount",
		"team,amount,team\nA,1,B\n":            "repeated_column 1 team",
		"Team,amount,TEAM\nA,1,B\n":            "repeated_column 1 team",
		"team,\"amount\nA,1\n":                 "unclosed_quote 1",
		"A,1\nB,2\n" + sourceHeader + "z,5\n":  "data_above_header 0 accept",
		cleanSource + "\"D,1\nE,1\n":           "unclosed_quote 8 team",
		cleanSource + "\"D\"x,1\n":             "stray_quote 8 team footer_rows",
		cleanSource + "D,1,000\n":              "field_count 8 footer_rows",
		cleanSource + "D\xe9,1\n":              "bad_encoding 8 team encoding",
		cleanSource + "D,\x801\n":              "bad_encoding 8 amount encoding",
		"team,note,amount\nD,\xe9,1\n":         "bad_encoding 2 encoding",
		cleanSource + "D\x00,1\n":              "nul_byte 8 team encoding",
		cleanSource + "D,soon\nEnd\n":          "not_a_number 8 amount footer_rows",
		cleanSource + "D,soon\n\nE,1\n":        "not_a_number 8 amount where",
		cleanSource + "D\r\nE,1\r\n":           "short_row 8 where",
		cleanSource + "D,1,\n":                 "field_count 8 footer_rows",
		sourceHeader + "D,soon\n":              "not_a_number 2 amount where",
		sourceHeader + "A,1,\nB,1,000\nC,1,\n": "field_count 3",
		sourceHeader + "A,1,\nB,1\n\nC,1,\n":   "short_row 3 where",
		"team,amount,note\nA,1,000,\nB,5,\n":   "short_row 3 footer_rows",
		cleanSource + tooLongKey + ",x\nD,y\n": "key_too_long 8",
	} {
		trial{source: source, report: rightReport}.expect(t, "source.csv "+want)
	}
	// The open quote must not turn the rest of the file into one footer row.
	for _, rest := range []string{"\"D,1\nE,1\nTotal,2\n", "\"D,1\nE,1\n\"Total\",2\n"} {
		tr := trial{source: cleanSource + rest, report: rightReport, with: contract.Contract{FooterRows: new(1)}}
		if tr.run(t).Status != Blocked {
			t.Errorf("%q passed for a footer", rest)
		}
	}
}

var tooLongKey = strings.Repeat("k", 8<<10+1)

func TestReportErrors(t *testing.T) {
	for report, want := range map[string]string{
		"": "empty_file 0",
		`[{"team":"A","row_count":1,"total_minor":1}]`:        "not_csv 0",
		"Totals\n" + rightReport:                              "report_title 0",
		"```csv\n" + rightReport + "```\n":                    "markdown_fence 0",
		rightReport + "```\n":                                 "markdown_fence 5",
		"team,row_count,total_minor,note\n":                   "extra_column 1",
		"team,row_count,total_minor,\nA,1,1,hi":               "extra_column 2",
		"team,total_minor\n":                                  "missing_column 0 row_count",
		"| team | row_count | total_minor |\n|:--|--:|---|\n": "markdown_table 2",
		"team | row_count | total_minor\n- | - | -\n":         "markdown_table 2",
		reportHeader + "Atlas,-,-\n":                          "empty_amount 2 row_count",
		rightReport + reportHeader:                            "repeated_header 5",
		reportHeader + "A,1,1,\nB,1,1,hi\n":                   "field_count 3",
		rightReport + "All good.\n":                           "field_count 5",
		rightReport + "Total,,20000\n":                        "empty_amount 5 row_count",
		rightReport + "D,0,0\n":                               "bad_row_count 5 row_count",
		rightReport + "D,1,40.50\n":                           "amount_format 5 total_minor",
		rightReport + "D\xe9,1,1\n":                           "bad_encoding 5 team",
	} {
		with := contract.Contract{Encoding: "cp1252", BlankAmount: "zero", DecimalMark: ".", FooterRows: new(0)}
		trial{source: cleanSource, report: report, with: with}.expect(t, "report.csv "+want)
	}
}

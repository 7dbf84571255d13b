package scan

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"hermes-tools/shared/hermestest"
	"hermes-tools/tallyseal/internal/blocked"
)

// A reading is all that a scan yields.
type reading struct {
	Records [][]string
	Skipped int64
	Error   place
}

type place struct {
	Code        blocked.Code
	Record, Row int64
}

type setup struct{ pieceSize, workers, footer int }

func setPieceSize(s *Scanner, pieceSize int) {
	s.file, s.rest, s.pieceSize = io.MultiReader(bytes.NewReader(s.rest), s.file), nil, pieceSize
}

// scanAll reads every column. Pieces are of the given size from the header on.
func scanAll(t *testing.T, s *Scanner, how setup) reading {
	t.Helper()
	if how.pieceSize > 0 {
		setPieceSize(s, how.pieceSize)
	}
	var seen sync.Map
	consume := func(b *Batch) {
		b.RefuseShort(blocked.FieldCount)
		records := make([][]string, b.Len())
		for column := range s.Header {
			for i, cell := range b.Column(nil, column) {
				records[i] = append(records[i], string(cell))
			}
		}
		for i, record := range records {
			seen.Store(b.Records[i], record)
		}
	}
	summary, err := s.Run(Options{FooterRows: how.footer}, slices.Repeat([]Consumer{consume}, max(how.workers, 1))...)
	if e := blocked.As(err); e != nil {
		return reading{Error: place{e.Code, e.Record, e.Row}}
	}
	hermestest.Must(t, err)
	got := reading{Records: make([][]string, summary.Records), Skipped: summary.Skipped}
	for number, record := range seen.Range {
		got.Records[number.(int64)-2] = record.([]string)
	}
	sampled := 0
	summary.Sample(func(row *Row) {
		if cells := newNames(row.Cells).exact; !row.InFooter && !slices.Equal(cells, got.Records[row.Record-2]) {
			t.Fatalf("the batch has %.200q, and the sample %.200q", got.Records[row.Record-2], cells)
		}
		sampled++
	})
	equal(t, "the sample is large enough", true, sampled >= min(len(got.Records), 2*SampleRecords))
	return got
}

func wants(names ...string) (wanted []Column) {
	for _, name := range names {
		wanted = append(wanted, Column{Name: name})
	}
	return wanted
}

func open(t *testing.T, text string, wanted ...string) *Scanner {
	t.Helper()
	s, err := Open(strings.NewReader(text), nil, wants(wanted...))
	hermestest.Must(t, err)
	return s
}

func equal(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// splitSlowly is the package comment as a state machine. It returns the rows before the first error.
func splitSlowly(text string, delimiter rune) (rows [][]string, code blocked.Code) {
	var row []string
	var cell []rune
	state := "start"
	for i, r := range text {
		separates := r == delimiter || r == '\n' || r == '\r'
		switch {
		case r == 0:
			return rows, blocked.NULByte
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"):
			return rows, blocked.BadEncoding
		case state == "quoted" && r == '"':
			state = "closed"
		case state == "quoted" || state == "closed" && r == '"':
			cell, state = append(cell, r), "quoted"
		case state == "start" && r == '\n' && i > 0 && text[i-1] == '\r':
		case separates:
			row, cell, state = append(row, string(cell)), nil, "start"
			if r != delimiter {
				rows, row = append(rows, row), nil
			}
		case (state == "closed" || state == "padded") && (r == ' ' || r == '\t'):
			state = "padded"
		case state == "closed" || state == "padded":
			return rows, blocked.StrayQuote
		case state == "start" && r == '"':
			state = "quoted"
		default:
			cell, state = append(cell, r), "plain"
		}
	}
	if state == "quoted" {
		return rows, blocked.UnclosedQuote
	}
	return rows, ""
}

func allBlank(row []string) bool { return strings.Trim(strings.Join(row, ""), " \t\r\n") == "" }

// readSlowly reads the body of a file that has three columns.
func readSlowly(body string, delimiter rune, footer int) (want reading, footerIsKnown bool) {
	if body != "" && !isLineBreak(body[len(body)-1]) {
		body += "\n"
	}
	rows, code := splitSlowly(body, delimiter)
	data := len(slices.DeleteFunc(slices.Clone(rows), allBlank)) - footer
	at := func(code blocked.Code, row int) reading {
		return reading{Error: place{code, int64(len(want.Records) + 2), int64(row + 2)}}
	}
	for i, row := range rows {
		switch {
		case allBlank(row) || len(want.Records) >= data:
			want.Skipped++
		case len(row) != 3:
			return at(blocked.FieldCount, i), code == ""
		default:
			want.Records = append(want.Records, row)
		}
	}
	if code != "" {
		return at(code, len(rows)), false
	}
	return want, true
}

func checkBody(t *testing.T, body string, delimiter rune, how setup) reading {
	t.Helper()
	s := open(t, fmt.Sprintf("a%cb%[1]cc\n%s", delimiter, body), "a", "b")
	// The first record may have any width, and any record may be like the header.
	s.maxWidth, s.minWidth, s.headerLine = 3, 3, []byte("\x00")
	got := scanAll(t, s, how)
	if got.Error.Code == blocked.MarkdownFence {
		got.Error.Code = blocked.FieldCount
	}
	want, footerIsKnown := readSlowly(body, delimiter, how.footer)
	if how.footer > 0 && !footerIsKnown {
		if rows, code := splitSlowly(body, delimiter); code == blocked.StrayQuote && got.Error.Code == "" {
			rows = slices.DeleteFunc(rows, allBlank) // The footer may have a stray quote, but no record may.
			equal(t, fmt.Sprintf("%q, %+v", body, how), rows[:min(len(rows), len(got.Records))], got.Records)
			return got
		}
		equal(t, fmt.Sprintf("an error in %q, %+v", body, how), true, got.Error.Code != "")
		return got
	}
	equal(t, fmt.Sprintf("%q, %+v", body, how), want, got)
	return got
}

func randomBody(random *rand.Rand, delimiter string) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var body strings.Builder
	for range random.IntN(150) {
		for column := range 3 {
			quoted := random.IntN(3) == 0
			cell := ""
			for range random.IntN(4) {
				if cell += pick("x", "é", " ", "東京", `y"`, strings.Repeat("z", random.IntN(70))); quoted {
					cell += pick("", "", delimiter, "\n", "\r\n", `"`, delimiter+`"`, "\n\"")
				}
			}
			if quoted {
				cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
				cell += pick("", "", "", " ", strings.Repeat(" ", random.IntN(70)))
			}
			if body.WriteString(cell); column < 2 {
				body.WriteString(delimiter)
			}
		}
		body.WriteString(pick("\n", "\n", "\r\n", "\r", "\n\n", "\r\r\n", "\n"+delimiter+`" "`+"\n"))
	}
	text := body.String()
	if at := random.IntN(len(text) + 1); random.IntN(3) == 0 {
		text = text[:at] + pick(`"`, delimiter, "\n", "\xff", "\x00") + pick(text[at:], "")
	}
	return text
}

func TestNeitherPiecesNorWorkersChangeTheResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	outcomes := map[blocked.Code]bool{}
	for range 600 {
		delimiter := rune(",;\t|"[random.IntN(4)])
		body := randomBody(random, string(delimiter))
		for _, pieceSize := range []int{0, 1 + random.IntN(100), 1 + random.IntN(5000)} {
			got := checkBody(t, body, delimiter, setup{pieceSize, 1 + random.IntN(3), random.IntN(2) * random.IntN(4)})
			outcomes[got.Error.Code] = true
		}
	}
	equal(t, "kinds of outcome met", 6, len(outcomes))
}

func FuzzScan(f *testing.F) {
	for _, body := range []string{"1,2,3\n", "\"a\"\"\",\"\r\n\",x\"y\r\n\n,,\n", "\"1\"\t,\"\" ,3",
		"1,\"2\"x,3", "1,2,\"3", ",2,3\x1a", "\"\",\"\",\" \"\n\xe9,,"} {
		f.Add(body, uint8(3), uint8(0))
	}
	f.Fuzz(func(t *testing.T, body string, pieceSize, footer uint8) {
		body = strings.TrimRight(body, "\x1a") // Neither oracle knows DOS's end of file.
		got := checkBody(t, body, ',', setup{int(pieceSize), 1, int(footer % 3)})
		// encoding/csv rewrites CRLF in a field, takes a lone CR for text and accepts any bytes.
		rows, err := csv.NewReader(strings.NewReader("a,b,c\n" + body)).ReadAll()
		if err == nil && footer%3 == 0 && utf8.ValidString(body) && !strings.ContainsAny(body, "\r\x00") {
			equal(t, "against encoding/csv", slices.DeleteFunc(rows[1:], allBlank), got.Records)
		}
	})
}

func TestClassifyKnowsEveryByteInEveryPlace(t *testing.T) {
	for _, delimiter := range []byte(sepDelimiters) {
		for c := range 256 {
			for at := range 64 {
				text := stripe(bytes.Repeat([]byte{'x'}, 64*stripeBlocks))
				text[at] = byte(c)
				bit := func(is bool) uint64 { return map[bool]uint64{true: 1 << at}[is] }
				var got [stripeBlocks]block
				plain, hasQuote := classify(&got, &text, 1, bitPlanes(delimiter))
				if b := got[0]; b.separators != bit(byte(c) == delimiter || isLineBreak(byte(c))) ||
					b.breaksOrQuotes != bit(isLineBreak(byte(c)) || c == '"') ||
					plain != (c > 0 && c < utf8.RuneSelf) || hasQuote != (c == '"') {
					t.Fatalf("byte %#x at %d with delimiter %q: %+v", c, at, delimiter, b)
				}
			}
		}
	}
}

func TestCharactersSplitBetweenPieces(t *testing.T) {
	const records = 40_000
	text := "a,b\r\n" + strings.Repeat("😀東é,\"1\r\n\"\r\n", records)
	encoded, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	hermestest.Must(t, err)
	for _, file := range []string{text, encoded} {
		s := open(t, file, "a", "b")
		s.pieceSize = 1001
		got := scanAll(t, s, setup{workers: 3})
		equal(t, "count", records, len(got.Records))
		equal(t, "distinct records", [][]string{{"😀東é", "1\r\n"}}, slices.CompactFunc(got.Records, slices.Equal))
	}
}

func TestRunInOrder(t *testing.T) {
	var text strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&text, "%d,x\n", i)
	}
	s := open(t, "a,b\n"+text.String()+"footer\n", "a", "b")
	s.pieceSize = 100
	var got strings.Builder
	consume := func(b *Batch) {
		for _, cell := range b.Column(nil, 0) {
			fmt.Fprintf(&got, "%s,x\n", cell)
		}
	}
	_, err := s.Run(Options{FooterRows: 1, InOrder: true}, consume, consume)
	hermestest.Must(t, err)
	equal(t, "records", text.String(), got.String())
}

func TestRowsOfTheSampleAndOfTheWholeFile(t *testing.T) {
	const records = 5000
	var text strings.Builder
	for i := range records {
		fmt.Fprintf(&text, "%d,x\n", i)
	}
	all, options := strings.Fields(text.String()+"footer"), Options{FooterRows: 1}
	var got []string
	see := func(row *Row) { got = append(got, string(row.Line)) }
	start := func() *Scanner {
		s := open(t, "a,b\n"+text.String()+"footer\n"+strings.Repeat("\n", 2000), "a", "b")
		setPieceSize(s, 100)
		got = nil
		return s
	}
	hermestest.Must(t, start().EachRow(options, see))
	equal(t, "every row", all, got)
	for workers := 1; workers <= 3; workers++ {
		summary, err := start().Run(options, slices.Repeat([]Consumer{func(*Batch) {}}, workers)...)
		hermestest.Must(t, err)
		summary.Sample(see)
		equal(t, "first rows", all[:SampleRecords], got[:SampleRecords])
		equal(t, "last rows", all[records-SampleRecords:], got[len(got)-SampleRecords-1:])
		equal(t, "the middle is left out", true, len(got) < 3*SampleRecords)
	}
}

func TestStrayQuoteInTheFooter(t *testing.T) {
	for ending, want := range map[string]place{
		"\"3\" EUR,\n":       {},
		"\"3\" EUR,\nEnd\n":  {blocked.StrayQuote, 3, 3},
		"\"x,3\n\"Total\",4": {blocked.StrayQuote, 3, 3}, // The open quote has swallowed a record.
	} {
		equal(t, ending, want, scanAll(t, open(t, "a,b\n1,2\n"+ending, "a", "b"), setup{footer: 1}).Error)
	}
}

func TestDeclaredEncoding(t *testing.T) {
	read := func(text string) reading {
		s, err := Open(strings.NewReader(text), charmap.Windows1252, wants("é", "b"))
		hermestest.Must(t, err)
		return scanAll(t, s, setup{})
	}
	equal(t, "decoded", [][]string{{"€", "1"}}, read("\xe9,b\n\x80,1").Records)
	equal(t, "a mark outranks the setting", [][]string{{"€", "1"}}, read("\ufeffé,b\n€,1").Records)
	equal(t, "an unassigned byte", place{blocked.BadEncoding, 3, 3}, read("\xe9,b\nx,1\n\x81,1").Error)
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

func TestRecordLimit(t *testing.T) {
	longest := "x," + strings.Repeat("y", maxRecordSize-2)
	got := scanAll(t, open(t, "a,b\r\n1,2\r\n"+longest+"\r\n3,4", "a", "b"), setup{workers: 2})
	equal(t, "records up to the limit", 3, len(got.Records))

	for start, code := range map[string]blocked.Code{"x,": blocked.RecordTooLong, `x,"`: blocked.UnclosedQuote} {
		s, err := Open(io.MultiReader(strings.NewReader("a,b\n1,2\n\n"+start), endless('y')), nil, wants("a", "b"))
		hermestest.Must(t, err)
		equal(t, "a record without end", place{code, 3, 4}, scanAll(t, s, setup{workers: 3}).Error)
	}
}

func TestFooterBeforeAMillionBlankRows(t *testing.T) {
	s := open(t, "a,b\n1,2\nTotal\n"+strings.Repeat(",,,,\r\n", 1<<20), "a", "b")
	got := scanAll(t, s, setup{workers: 2, footer: 1})
	equal(t, "reading", reading{Records: [][]string{{"1", "2"}}, Skipped: 1 + 1<<20}, got)
}

func TestReadErrorIsNotTakenForTheEnd(t *testing.T) {
	broken := errors.New("input/output error")
	file := io.MultiReader(strings.NewReader("a,b\n"+strings.Repeat("1,2\n", 100_000)), iotest.ErrReader(broken))
	s, err := Open(file, nil, wants("a", "b"))
	hermestest.Must(t, err)
	ignore := func(*Batch) {}
	if _, err := s.Run(Options{}, ignore, ignore); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

package bench

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"hermes-tools/shared/hermestest"
)

// A shape describes a generated job. Keys, signs and lengths come in random order.
type shape struct {
	name            string
	records, groups int
	key             func(group int) []string // one short cell if nil
	fillers         int                      // columns after id, date, the key and the amount
	fillerSize      int
	quoted          bool
	decimal         bool
	utf16           bool
	allWrong        bool
	command         string // check if empty
	target          bool   // one of the rows that the headline is held to
}

var shapes = []shape{
	{name: "small", records: 50_000, groups: 1000, fillers: 2, fillerSize: 20, target: true},
	{name: "1k-groups", records: 10_000_000, groups: 1000, target: true},
	{name: "1M-groups", records: 10_000_000, groups: 1_000_000, target: true},
	{name: "all-quoted", records: 4_500_000, groups: 1000, fillers: 2, fillerSize: 18, quoted: true, target: true},
	{name: "10k-groups", records: 10_000_000, groups: 10_000},
	{name: "seal", records: 10_000_000, groups: 1_000_000, command: "seal"},
	{name: "pin", records: 10_000_000, groups: 1000, command: "pin"},
	{name: "all-wrong", records: 10_000_000, groups: 1_000_000, allWrong: true},
	{name: "four-keys", records: 8_000_000, groups: 5000, key: fourCells},
	{name: "long-keys", records: 3_000_000, groups: 5000, key: longCell},
	{name: "non-ASCII-keys", records: 6_000_000, groups: 5000, key: foreignCell},
	{name: "decimals", records: 10_000_000, groups: 1000, decimal: true},
	{name: "200-columns", records: 400_000, groups: 1000, fillers: 196, fillerSize: 4},
	{name: "UTF-16", records: 5_000_000, groups: 1000, utf16: true},
}

func oneCell(group int) []string { return []string{"team-" + strconv.Itoa(group*7919)} }

func fourCells(group int) []string {
	return []string{[]string{"north", "south", "east", "overseas"}[group%4], fmt.Sprint("shop ", group/4%50), fmt.Sprint("Q", group/200%4+1), fmt.Sprint(2000 + group/800)}
}

func longCell(group int) []string {
	return []string{fmt.Sprint("arn:aws:ecs:eu-central-1:123456789012:service/", strings.Repeat("production/", 3+group%3), group)}
}

func foreignCell(group int) []string {
	return []string{fmt.Sprint([]string{"Zürich Höngg Süd ", "東京都千代田区丸の内", "Санкт-Петербург ", "Θεσσαλονίκη "}[group%4], group)}
}

// A job is a shape on disk, as polars_job.py is told of it.
type job struct {
	Source   string   `json:"source"`
	Report   string   `json:"report"`
	SHA256   string   `json:"sha256"`
	Header   []string `json:"header"`
	Keys     []string `json:"keys"`
	Decimal  bool     `json:"decimal"`
	Encoding string   `json:"encoding"`

	contract string
	wrong    int
}

type tally struct{ rows, total int }

func (s shape) write(b *testing.B, dir string) job {
	if s.key == nil {
		s.key = oneCell
	}
	j := job{Source: filepath.Join(dir, "source.csv"), Report: filepath.Join(dir, "report.csv"),
		contract: filepath.Join(dir, "contract.yaml"), Decimal: s.decimal, Encoding: "utf-8"}
	for i := range s.key(0) {
		j.Keys = append(j.Keys, fmt.Sprint("key", i))
	}
	j.Header = append(append([]string{"id", "date"}, j.Keys...), "amount")
	for i := range s.fillers {
		j.Header = append(j.Header, fmt.Sprint("note", i))
	}
	random := rand.New(rand.NewPCG(1, 2))
	tallies := make([]tally, s.groups)
	j.SHA256 = writeFile(b, j.Source, func(file io.Writer) {
		if s.utf16 {
			file, j.Encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Writer(file), "utf-16"
		}
		s.writeSource(file, j.Header, tallies, random)
	})
	writeFile(b, j.Report, func(file io.Writer) {
		fmt.Fprintf(file, "%s,row_count,total_minor\n", strings.Join(j.Keys, ","))
		for _, group := range random.Perm(s.groups) {
			if t := tallies[group]; t.rows > 0 {
				if s.allWrong {
					t.total, j.wrong = t.total+1, j.wrong+1
				}
				fmt.Fprintf(file, "%s,%d,%d\n", strings.Join(s.key(group), ","), t.rows, t.total)
			}
		}
	})
	writeFile(b, j.contract, func(file io.Writer) {
		fmt.Fprintf(file, "root: %q\nsource_sha256: %q\ngroup_by: [%s]\namount_column: amount\n", dir, j.SHA256, strings.Join(j.Keys, ", "))
		if s.decimal {
			fmt.Fprint(file, "decimals: 2\ndecimal_mark: .\n")
		}
	})
	return j
}

func (s shape) writeSource(file io.Writer, header []string, tallies []tally, random *rand.Rand) {
	const prose = "paid by card at the front desk after the invoice was sent again by mail to the new address"
	quote := ""
	if s.quoted {
		quote = `"`
	}
	writeRow := func(cells []string) { fmt.Fprint(file, quote, strings.Join(cells, quote+","+quote), quote, "\n") }
	writeRow(header)
	var cells []string
	for id := range s.records {
		group, minor := random.IntN(s.groups), random.IntN(1_200_000)-200_000
		tallies[group].rows++
		tallies[group].total += minor
		amount := strconv.Itoa(minor)
		if s.decimal {
			amount = strconv.FormatFloat(float64(minor)/100, 'f', 2, 64)
		}
		cells = append(append(append(cells[:0], strconv.Itoa(id), "2026-03-14"), s.key(group)...), amount)
		for range s.fillers {
			cells = append(cells, prose[random.IntN(40):][:random.IntN(2*s.fillerSize+1)])
		}
		writeRow(cells)
	}
}

// writeFile returns the SHA-256 of what it wrote. It syncs, so that no writing back goes on during the timing.
func writeFile(b *testing.B, path string, write func(io.Writer)) string {
	file, err := os.Create(path)
	hermestest.Must(b, err)
	defer file.Close()
	digest := sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(file, digest), 1<<20)
	write(buffered)
	hermestest.Must(b, buffered.Flush())
	hermestest.Must(b, file.Sync())
	return hex.EncodeToString(digest.Sum(nil))
}

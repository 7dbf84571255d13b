package bench

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"hermes-tools/shared/hermestest"
)

// A job is a shape on disk, as polars_job.py is told of it.
type job struct {
	Source   string   `json:"source"`
	Report   string   `json:"report"`
	SHA256   string   `json:"sha256"`
	Header   []string `json:"header"`
	Keys     []string `json:"keys"`
	Sums     []string `json:"sums"`
	Totals   []string `json:"totals"` // These are the report's columns for Sums.
	Decimal  bool     `json:"decimal"`
	Payments bool     `json:"payments"`
	Encoding string   `json:"encoding"`

	contract string
	wrong    int
}

type group struct {
	key    []string
	rows   int
	totals [3]int
}

func (s shape) write(b *testing.B, dir string) job {
	if s.key == nil {
		s.key = oneCell
	}
	j := job{Decimal: s.decimal, Payments: s.payments, Encoding: "utf-8", Totals: []string{"total_minor"}}
	j.Source, j.Report = filepath.Join(dir, "source.csv"), filepath.Join(dir, "report.csv")
	if j.Header, j.Keys, j.Sums = s.columns(); s.decimal {
		j.Totals = j.Sums
	}
	random, groups := rand.New(rand.NewPCG(1, 2)), make([]group, s.groups)
	for i := range groups {
		groups[i].key = s.key(i)
	}
	j.SHA256 = writeFile(b, j.Source, func(file io.Writer) {
		if s.utf16 {
			file, j.Encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Writer(file), "utf-16"
		}
		s.writeSource(file, j.Header, groups, random)
	})
	random.Shuffle(len(groups), func(i, k int) { groups[i], groups[k] = groups[k], groups[i] })
	writeFile(b, j.Report, func(file io.Writer) { s.writeReport(file, &j, groups) })
	j.contract = filepath.Join(dir, "contract.yaml")
	writeFile(b, j.contract, j.writeContract)
	return j
}

func (s shape) writeSource(file io.Writer, header []string, groups []group, random *rand.Rand) {
	quote := ""
	if s.quoted {
		quote = `"`
	}
	var line []byte
	writeRow := func(cells []string) {
		line = line[:0]
		for _, cell := range cells {
			line = append(append(append(append(line, quote...), cell...), quote...), ',')
		}
		line[len(line)-1] = '\n'
		_, _ = file.Write(line) // Flushing returns the error.
	}
	writeRow(header)
	r, prose := &record{}, newProse(cmp.Or(s.prose, english))
	for id := range s.records {
		g := &groups[random.IntN(len(groups))]
		s.fill(r, id, g.key, prose, random)
		g.rows += min(len(r.amounts), 1)
		for i, amount := range r.amounts {
			g.totals[i] += amount
		}
		writeRow(r.cells)
	}
}

func (s shape) writeReport(file io.Writer, j *job, groups []group) {
	fmt.Fprintf(file, "%s,row_count,%s\n", strings.Join(j.Keys, ","), strings.Join(j.Totals, ","))
	for _, g := range groups {
		if g.rows == 0 {
			continue
		} else if s.allWrong {
			g.totals[0], j.wrong = g.totals[0]+1, j.wrong+1
		}
		fmt.Fprintf(file, "%s,%d", strings.Join(g.key, ","), g.rows)
		for _, total := range g.totals[:len(j.Totals)] {
			fmt.Fprint(file, ",", formatAmount(total, s.decimal))
		}
		fmt.Fprintln(file)
	}
}

func (j *job) writeContract(file io.Writer) {
	fmt.Fprintf(file, "root: .\nsource_sha256: %q\n", j.SHA256)
	if j.Payments {
		fmt.Fprintln(file, "group_by: [month(date), merchant]\nwhere: {status: Completed}")
	} else {
		fmt.Fprintf(file, "group_by: [%s]\n", strings.Join(j.Keys, ", "))
	}
	if j.Decimal {
		fmt.Fprintf(file, "sum: [%s]\n", strings.Join(j.Sums, ", "))
	} else {
		fmt.Fprintln(file, "amount_column: amount")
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

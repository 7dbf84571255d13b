package receipt

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"os"
	"strings"
	"time"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/redact"
)

// A page is what the template gives, the JSON receipt in a comment, and a signature over both in
// another. Checking it needs no template.
const (
	pageStart       = "<!doctype html>\n<!-- " + journal.KeyName + " -->\n"
	receiptOpening  = "<!-- " + journal.Format + " receipt\n"
	signatureOpener = "<!-- " + journal.Format + " page signature\n"
	commentEnd      = "-->\n"
	space           = " \t\r\n"
)

func pageText(signed []byte) string {
	return fmt.Sprintf("%s page\n%s\n", journal.Format, aer1.Hash(signed))
}

func isPage(data []byte) bool { return bytes.HasPrefix(bytes.TrimLeft(data, space), []byte("<")) }

// IsReceipt reports whether the file at path starts like a receipt of ours, in either form.
func IsReceipt(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(pageStart))))
	return string(start) == pageStart || bytes.HasPrefix(start, []byte(jsonStart))
}

func (v *Verified) checkPage(page []byte) error {
	v.Kind = "signed session receipt page"
	if bytes.IndexByte(page, '\r') >= 0 { // we write none, and a browser shows the same page with them
		page = bytes.ReplaceAll(page, []byte("\r\n"), []byte("\n"))
	}
	_, rest, found := bytes.Cut(page, []byte(receiptOpening))
	if !found {
		return aer1.Malformed("it is a web page with no receipt in it")
	}
	embedded, rest, _ := bytes.Cut(rest, []byte(commentEnd))
	if err := v.checkJSON(embedded); err != nil {
		return err
	}
	// Editors and mail programs add or drop the last line break.
	signature, opens := strings.CutPrefix(strings.TrimRight(string(rest), space)+"\n", signatureOpener)
	signature, ends := strings.CutSuffix(signature, commentEnd)
	if v.Closing == nil || !opens || !ends || !isSigned(signature, pageText(page[:len(page)-len(rest)]), v.Closing.Signer) {
		v.Closing = nil
		return aer1.Differs("the page is not the one that was signed: it was edited, or saved anew by a browser or mail program")
	}
	v.Kind += " page"
	v.Pass("the page's own bytes are signed by the same key")
	return nil
}

//go:embed page.html
var pageTemplate string

// maxRows keeps a page quick to open. The receipt inside it holds every call all the same.
const maxRows = 2000

// PageOptions is what a page says besides the receipt.
type PageOptions struct {
	FileName string
	Link     string // where log_sha256 is published, if anywhere
	Binding  string // whether it was seen there
}

// row is a call as a page shows it.
type row struct {
	journal.Payload
	Seq     int
	Skipped int // calls left out before this one
	NewDay  bool
	Share   float64 // of the longest duration, in percent
}

// Page returns a JSON receipt as a signed page.
func Page(receipt []byte, key journal.Key, options PageOptions) ([]byte, error) {
	v, err := Verify(receipt)
	if err == nil {
		err = v.Demand(key.Public, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("the stored receipt is damaged: %w", err)
	}
	page := bytes.NewBuffer(append(make([]byte, 0, len(receipt)+1<<20), pageStart...))
	if err := template.Must(template.New("").Funcs(pageFuncs()).Parse(pageTemplate)).Execute(page, newView(v, options)); err != nil {
		return nil, err
	}
	// These only occur inside strings, where the escapes mean the same and cannot end the comment.
	page.WriteString(receiptOpening)
	page.Write(bytes.ReplaceAll(bytes.ReplaceAll(receipt, []byte("<"), []byte(`\u003c`)), []byte(">"), []byte(`\u003e`)))
	page.WriteString(commentEnd)
	signature, err := sign(pageText(page.Bytes()), key)
	page.WriteString(signatureOpener + signature + commentEnd)
	return page.Bytes(), err
}

type view struct {
	PageOptions
	*Closing
	Digest, JobID, Caveat string
	Issued                time.Time
	Rows                  []row
	Failed                int
	Span                  time.Duration
}

func newView(v *Verified, options PageOptions) *view {
	calls := v.Timeline[:len(v.Timeline)-1]
	page := &view{PageOptions: options, Closing: v.Closing, Digest: v.Digest, JobID: v.Timeline[0].JobID.Text(), Caveat: Caveat}
	page.Issued, _ = time.Parse(aer1.TimeLayout, v.Closing.At)
	previous, longest := row{}, int64(1)
	for i, call := range calls {
		r := row{Payload: journal.ReadPayload(call.Payload), Seq: call.Seq, Skipped: call.Seq - previous.Seq - 1}
		if r.Status != "ok" && r.Status != "unknown" {
			page.Failed++
		}
		if i >= maxRows/2 && i < len(calls)-maxRows/2 {
			continue
		}
		if r.MS != nil {
			longest = max(longest, *r.MS)
		}
		r.NewDay = r.At.Format(time.DateOnly) != previous.At.Format(time.DateOnly)
		page.Rows, previous = append(page.Rows, r), r
	}
	for i, r := range page.Rows {
		if r.MS != nil {
			page.Rows[i].Share = float64(*r.MS*1000/longest) / 10
		}
		page.Span = max(page.Span, r.At.Sub(page.Rows[0].At))
	}
	return page
}

func pageFuncs() template.FuncMap {
	return template.FuncMap{
		"text":  func(text string) string { return redact.Visible(text, "\n\t") },
		"count": Count,
		"size":  Size,
		"took":  Took,
		"span":  duration,
		"word":  shellWord,
	}
}

// shellWord quotes a file's name for a command that the reader will paste.
func shellWord(name string) string {
	if name = redact.Visible(name, ""); strings.HasPrefix(name, "-") {
		name = "./" + name
	}
	if strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789._/-") == "" {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

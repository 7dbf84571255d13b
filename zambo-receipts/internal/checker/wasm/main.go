//go:build js && wasm

// Command wasm is the verifier as the checker page runs it. It gives the page one function, checkFiles.
package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"path"
	"slices"
	"strings"
	"syscall/js"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/redact"
)

//go:embed verdict.html
var verdictTemplate string

// maxReceiptBytes keeps a receipt within the memory that a browser gives a page.
const maxReceiptBytes = 256 << 20

func main() {
	var c checker
	js.Global().Set("checkFiles", js.FuncOf(func(_ js.Value, args []js.Value) any {
		c.keys = strings.Fields(args[0].String())
		files := make([]file, args[1].Length())
		for i := range files {
			files[i] = file{args[1].Index(i).Get("name").String(), args[1].Index(i).Get("bytes")}
		}
		c.add(files)
		return c.verdict()
	}))
	select {} // The page calls in for as long as it is open.
}

// file is one that the reader chose. Its bytes stay in the browser's memory, since a delivered file may be large.
type file struct {
	name  string
	bytes js.Value
}

func (f file) ReadAt(into []byte, offset int64) (int, error) {
	if n := js.CopyBytesToGo(into, f.bytes.Call("subarray", offset)); n < len(into) {
		return n, io.EOF
	}
	return len(into), nil
}

func (f file) start(limit int) []byte {
	data := make([]byte, min(limit, f.bytes.Length()))
	js.CopyBytesToGo(data, f.bytes)
	return data
}

// isReceipt also knows a receipt by its signature, in case its start was changed or laid out anew.
func (f file) isReceipt() bool {
	isText := slices.Contains([]string{".html", ".htm", ".json"}, strings.ToLower(path.Ext(f.name)))
	return receipt.IsReceipt(f.start(receipt.SniffLength)) ||
		isText && bytes.Contains(f.start(maxReceiptBytes), []byte(receipt.Format+" commitment"))
}

// checker remembers what was chosen before, because a phone may let its reader pick only one file at a time.
type checker struct {
	keys      []string
	name      string // This is the receipt's file name, once there is one.
	verified  *receipt.Verified
	failure   error
	delivered []receipt.Attachment
	several   bool // The last choice held several receipts.
}

func (c *checker) add(files []file) {
	at := slices.IndexFunc(files, file.isReceipt)
	if at >= 0 && slices.ContainsFunc(files[at+1:], file.isReceipt) {
		*c = checker{several: true}
		return
	}
	if at >= 0 && c.verified != nil { // The files so far came with the earlier receipt.
		c.delivered = nil
	}
	c.several = false
	for i, f := range files {
		if i == at {
			c.verify(f)
			continue
		}
		hashed, _ := receipt.Attach(f.name, io.NewSectionReader(f, 0, int64(f.bytes.Length()))) // Memory cannot fail.
		c.delivered = slices.DeleteFunc(c.delivered, func(a receipt.Attachment) bool { return a.Name == hashed.Name })
		c.delivered = append(c.delivered, hashed)
	}
}

func (c *checker) verify(f file) {
	c.name, c.verified = f.name, new(receipt.Verified)
	c.failure = fmt.Errorf("it is larger than %d MiB, so it needs `zambo-receipts verify`", maxReceiptBytes>>20)
	if f.bytes.Length() <= maxReceiptBytes {
		c.verified, c.failure = receipt.Verify(f.start(maxReceiptBytes))
	}
}

// verdict is what verdict.html shows.
type verdict struct {
	Outcome, Name, Reason string
	Call                  int  // This is the call that was changed, if it is known.
	AtEnd                 bool // The closing entry was changed.
	Attachments           []receipt.Attachment
	Matched               []string
}

// verdict returns the verdict and, if the receipt is intact, the receipt itself, as HTML.
func (c *checker) verdict() string {
	v := c.judge()
	var html strings.Builder
	visible := func(text string) string { return redact.Visible(text, "") }
	funcs := template.FuncMap{"text": visible, "words": receipt.Words}
	err := template.Must(template.New("").Funcs(funcs).Parse(verdictTemplate)).Execute(&html, v)
	if err == nil && (v.Outcome == "genuine" || v.Outcome == "other-signer") {
		err = c.verified.Draw(&html)
	}
	if err != nil {
		panic(err) // The page then says that nothing was checked.
	}
	return html.String()
}

func (c *checker) judge() verdict {
	v := verdict{Name: c.name}
	var failure *aer1.Failure
	switch {
	case c.several:
		v.Outcome = "several"
	case c.verified == nil:
		v.Outcome = "no-receipt"
	case errors.As(c.failure, &failure):
		v.Outcome, v.Reason = "changed", c.failure.Error()
		if failure.Malformed {
			v.Outcome = "malformed"
		}
		if strings.HasPrefix(v.Reason, "at call ") {
			v.Call = failure.Entry
		}
		v.AtEnd = failure.Entry > v.Call
	case c.failure != nil:
		v.Outcome, v.Reason = "not-checked", c.failure.Error()
	case c.verified.Seal == nil:
		v.Outcome = "unsigned"
	case !slices.Contains(c.keys, c.verified.Seal.Signer):
		v.Outcome = "other-signer"
	default:
		matched, err := c.verified.Seal.MatchFiles(c.delivered)
		v.Outcome, v.Attachments, v.Matched = "genuine", c.verified.Seal.Attachments, matched
		if err != nil {
			v.Outcome, v.Reason = "file-changed", err.Error()
		}
	}
	return v
}

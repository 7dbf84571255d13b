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
		return c.judge().html()
	}))
	select {} // The page keeps calling checkFiles for as long as it is open.
}

// file is a file that the reader chose. Its bytes stay in the browser's memory, since a delivered file may be large.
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

// head copies at most limit bytes from the start of the file.
func (f file) head(limit int) []byte {
	data := make([]byte, min(limit, f.bytes.Length()))
	js.CopyBytesToGo(data, f.bytes)
	return data
}

// isReceipt also recognises a receipt by its signature, in case its start was changed or reformatted.
func (f file) isReceipt() bool {
	isText := slices.Contains([]string{".html", ".htm", ".json"}, strings.ToLower(path.Ext(f.name)))
	return receipt.IsReceipt(f.head(receipt.SniffLength)) ||
		isText && bytes.Contains(f.head(maxReceiptBytes), []byte(receipt.Format+" commitment"))
}

func (f file) verify() (*receipt.Result, error) {
	if f.bytes.Length() > maxReceiptBytes {
		return nil, fmt.Errorf("it is larger than %d MiB, so it needs `zambo-receipts verify`", maxReceiptBytes>>20)
	}
	return receipt.Verify(f.head(maxReceiptBytes))
}

// checker remembers what was chosen before, because a phone may let its reader pick only one file at a time.
type checker struct {
	keys      []string
	delivered []receipt.Attachment
	several   bool // several means that the last choice held more than one receipt.

	// These describe the receipt, once one has been chosen.
	name   string
	result *receipt.Result
	err    error
}

// add takes in the files of one choice.
func (c *checker) add(files []file) {
	at := slices.IndexFunc(files, file.isReceipt)
	if at >= 0 && slices.ContainsFunc(files[at+1:], file.isReceipt) {
		*c = checker{several: true}
		return
	}
	if at >= 0 && c.name != "" { // The files so far came with the earlier receipt.
		c.delivered = nil
	}
	c.several = false
	for i, f := range files {
		if i == at {
			c.name = f.name
			c.result, c.err = f.verify()
			continue
		}
		content := io.NewSectionReader(f, 0, int64(f.bytes.Length()))
		hashed, _ := receipt.NewAttachment(f.name, content) // Reading from memory cannot fail.
		c.delivered = slices.DeleteFunc(c.delivered, func(a receipt.Attachment) bool { return a.Name == hashed.Name })
		c.delivered = append(c.delivered, hashed)
	}
}

// verdict is what verdict.html shows.
type verdict struct {
	*receipt.Result
	Outcome, Name   string
	Err             error
	AtEnd           bool     // AtEnd means that the change is in the closing entry.
	Matched, Others []string // Matched and Others are as Closing.MatchFiles returns them.
}

func (c *checker) judge() verdict {
	v := verdict{Result: c.result, Name: c.name, Err: c.err}
	switch failure, isFailure := errors.AsType[*aer1.Failure](c.err); {
	case c.several:
		v.Outcome = "several"
	case c.name == "":
		v.Outcome = "no-receipt"
	case isFailure:
		v.Outcome, v.AtEnd = "changed", failure.Entry > v.ChangedCall
		if failure.Malformed && v.ChangedCall == 0 {
			v.Outcome = "malformed"
		}
	case c.err != nil:
		v.Outcome = "not-checked"
	case v.Seal == nil:
		v.Outcome = "unsigned"
	case !slices.Contains(c.keys, v.Seal.Signer):
		v.Outcome = "other-signer"
	default:
		v.Matched, v.Others, v.Err = v.Seal.MatchFiles(c.delivered)
		v.Outcome = "genuine"
		if v.Err != nil {
			v.Outcome = "file-changed"
		} else if len(v.Others) > 0 { // One of them may be a forged page that only looks like a receipt.
			v.Outcome = "not-covered"
		}
	}
	return v
}

// html returns the verdict and, if the receipt is intact, the receipt itself.
func (v verdict) html() string {
	var html strings.Builder
	err := template.Must(receipt.Templates().Parse(verdictTemplate)).Execute(&html, v)
	if err == nil && v.Err == nil && v.Result != nil && v.Seal != nil {
		err = v.Render(&html)
	}
	if err != nil {
		panic(err) // The page then says that nothing was checked.
	}
	return html.String()
}

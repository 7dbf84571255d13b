package receipt

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"hermes-tools/zambo-receipts/internal/aer1"
)

// A page has three parts: the HTML that people read, the JSON receipt in a comment, and a signature over those two in
// another comment. So a page can be checked without the template that made it.
const (
	pageStart      = "<!doctype html>\n<!-- " + KeyName + " -->\n"
	receiptStart   = "<!-- " + Format + " receipt\n"
	signatureStart = "<!-- " + Format + " page signature\n"
	commentEnd     = "-->\n"
	whiteSpace     = " \t\r\n"
)

// PageOptions is what a page says besides the receipt.
type PageOptions struct {
	Link     string // Link is the receipt's public record, if it has one.
	Revealed []Revealed
}

// WritePage writes the receipt as a signed page. After an error, what it wrote must be thrown away.
func (s *Seal) WritePage(to io.Writer, calls Calls, key Key, options PageOptions) error {
	if key.Public != s.Signer {
		return errors.New("the receipt was signed with an earlier key, so only its JSON can be written again")
	}
	hash := sha256.New()
	signed := io.MultiWriter(to, hash)
	if _, err := io.WriteString(signed, pageStart); err != nil {
		return err
	}
	if err := s.render(signed, "page", calls, options); err != nil {
		return err
	}
	if _, err := io.WriteString(signed, receiptStart); err != nil {
		return err
	}
	if err := s.WriteJSON(commentWriter{signed}, calls, options.Revealed...); err != nil {
		return err
	}
	_, _ = io.WriteString(hash, commentEnd) // A hash never fails.
	signature, err := key.sign(pageText(hash.Sum(nil)))
	if err == nil {
		_, err = io.WriteString(to, commentEnd+signatureStart+signature+commentEnd)
	}
	return err
}

// commentWriter keeps JSON from ending the HTML comment that it stands in. Angle brackets occur only inside strings,
// where their escapes mean the same.
type commentWriter struct{ io.Writer }

func (w commentWriter) Write(data []byte) (int, error) {
	escaped := bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("<"), []byte(`\u003c`)), []byte(">"), []byte(`\u003e`))
	_, err := w.Writer.Write(escaped)
	return len(data), err
}

// pageText returns the text that a page's signature covers.
func pageText(digest []byte) string { return fmt.Sprintf("%s page\n%x\n", Format, digest) }

func isHTML(data []byte) bool { return bytes.HasPrefix(bytes.TrimLeft(data, whiteSpace), []byte("<")) }

// SniffLength is how many of a file's first bytes IsReceipt needs.
const SniffLength = 512

// IsReceipt reports whether a file starts like a receipt of ours, in either form.
func IsReceipt(start []byte) bool {
	start = bytes.Join(bytes.Fields(decodeByBOM(start[:min(len(start), SniffLength)])), nil)
	return isHTML(start) && bytes.Contains(start, []byte("<!--"+KeyName+"-->")) ||
		bytes.HasPrefix(start, []byte(`{"timeline":[{"seq":1,`))
}

func (r *Result) checkPage(page []byte) error {
	r.Kind = "signed session receipt page"
	if bytes.IndexByte(page, '\r') >= 0 { // We write no carriage return, but a mail program may add them.
		page = bytes.ReplaceAll(page, []byte("\r\n"), []byte("\n"))
	}
	_, rest, found := bytes.Cut(page, []byte(receiptStart))
	if !found {
		return aer1.Malformed("it is a web page with no receipt in it")
	}
	embedded, rest, _ := bytes.Cut(rest, []byte(commentEnd))
	if err := r.checkJSON(embedded); err != nil {
		return err
	}
	// Editors and mail programs add or drop the last line break.
	signature, starts := strings.CutPrefix(strings.TrimRight(string(rest), whiteSpace)+"\n", signatureStart)
	signature, ends := strings.CutSuffix(signature, commentEnd)
	digest := sha256.Sum256(page[:len(page)-len(rest)])
	if r.Seal == nil || !starts || !ends || !isSigned(signature, pageText(digest[:]), r.Seal.Signer) {
		return aer1.Differs("the page is not the one that was signed: " +
			"it was edited, or saved anew by a browser or mail program")
	}
	r.Kind += " page"
	r.Pass("the page's own bytes are signed by the same key")
	return nil
}

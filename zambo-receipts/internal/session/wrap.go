package session

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/redact"
	"hermes-tools/zambo-receipts/internal/store"
)

// maxSummaryLength bounds a summary or goal, in characters.
const maxSummaryLength = 10_000

// WrapOptions is what somebody asks of wrap.
type WrapOptions struct {
	Request
	Publish bool
	Out     string   // The receipt is also written to this file, as a page if its name says so.
	Earlier string   // This is the start of an earlier receipt's log_sha256, which is then given instead of a new one.
	Reveal  []string // These calls' texts go into Out: numbers, ranges, tools' names or "all".
	Force   bool     // Calls are revealed even if they seem to hold a credential.

	revealed []receipt.Revealed
}

// Wrapped is the result of wrap.
type Wrapped struct {
	Session   string   `json:"session"`
	PageID    Nullable `json:"receipt_id"`
	Link      Nullable `json:"url"`
	Calls     int      `json:"calls"`
	Journaled int      `json:"journaled_live"`
	Summary   string   `json:"summary"`
	ReceiptState
	Out      string   `json:"out,omitzero"`
	Replaced string   `json:"replaced,omitzero"` // This is the log_sha256 of a different receipt that was at Out.
	Revealed []int    `json:"revealed,omitzero"`
	Warnings []string `json:"warnings,omitzero"`
	Note     string   `json:"note"`
	Error    string   `json:"error,omitzero"` // The receipt stands, but publishing it failed.
}

// Wrap signs a receipt of the session's calls so far, and delivers it as the options say.
func (p *Profile) Wrap(ref Ref, o WrapOptions) (*Wrapped, error) {
	session, err := p.findToSign(ref)
	if err != nil {
		return nil, err
	}
	w := &Wrapped{Session: session.Name, Out: o.Out, Note: receipt.Caveat}
	ids, err := p.Store.HermesIDs(session)
	if err := errors.Join(err, w.clean("summary", &o.Summary, ids), w.clean("goal", &o.Goal, ids)); err != nil {
		return nil, err
	}
	r, err := p.earlier(session, o.Earlier)
	if err != nil {
		return nil, err
	}
	// The texts are found before anything is signed, so that a call that cannot be revealed leaves no receipt behind.
	if o.revealed, err = p.reveal(session, cmp.Or(r.Seal.Calls, session.Calls), o, w); err != nil {
		return nil, err
	}
	if o.Earlier == "" {
		if r, err = p.sign(session, o.Request); err != nil {
			return nil, err
		}
	}
	w.noteReplaced(r)
	if running, err := p.running(session); err != nil {
		return nil, err
	} else if running > 0 && o.Earlier == "" {
		w.warn("the receipt leaves out %s still running", receipt.Count(running, "call"))
	}
	// The local files come first, and a page is written again if publishing gives it a link.
	file, err := p.file(session, r)
	if err = cmp.Or(err, p.writeOut(session, r, o)); err != nil {
		return nil, err
	}
	if o.Publish && p.Publish {
		if session, r, err = p.publish(session, r, o, w); err != nil {
			return nil, err
		}
	} else if o.Publish {
		w.Note = "publish is false, so the receipt was made locally and nothing was sent. " + w.Note
	}
	w.PageID, w.Link, w.Calls, w.Journaled = Nullable(r.PageID), Nullable(r.Link), r.Seal.Calls, session.Sent
	w.Summary, w.ReceiptState = r.Seal.Summary, describe(r)
	w.File = Nullable(file)
	return w, nil
}

func (w *Wrapped) warn(format string, args ...any) {
	w.Warnings = append(w.Warnings, fmt.Sprintf(format, args...))
}

// clean makes a summary or goal fit to hand out, without credentials or the session's id, and says what it changed.
func (w *Wrapped) clean(name string, text *string, sessionIDs []string) error {
	if length := utf8.RuneCountInString(*text); length > maxSummaryLength {
		return fmt.Errorf("a %s may have %d characters, and this one has %d", name, maxSummaryLength, length)
	}
	given := strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(*text, "\uFFFD"), "\r\n", "\n"))
	*text = redact.Prose(given)
	for _, id := range sessionIDs {
		if len(id) >= 8 && strings.ContainsAny(id, "0123456789") { // Hermes's ids do, and plain words do not.
			*text = strings.ReplaceAll(*text, id, redact.Mask)
		}
	}
	if *text != given {
		w.warn("part of the %s looks like a credential or the session's id, so it is signed as %q", name, *text)
	}
	return nil
}

// earlier returns the session's receipt whose log_sha256 has that start, or none if start is empty.
func (p *Profile) earlier(session store.Session, start string) (store.Receipt, error) {
	if start == "" {
		return store.Receipt{}, nil
	}
	receipts, err := p.Store.Receipts(session)
	receipts = slices.DeleteFunc(receipts, func(r store.Receipt) bool {
		return r.Seal.Signature == "" || !strings.HasPrefix(r.Seal.Digest, start)
	})
	if err != nil || len(receipts) != 1 {
		return store.Receipt{}, cmp.Or(err, fmt.Errorf("session %s has %s whose log_sha256 starts with %s; "+
			"`show` lists its receipts", session.Name, receipt.Count(len(receipts), "receipt"), start))
	}
	return receipts[0], nil
}

// publish sends a receipt and returns the session and the receipt as they then stand. A page that could not be
// made is reported in w, since the receipt itself stands.
func (p *Profile) publish(session store.Session, r store.Receipt, o WrapOptions, w *Wrapped) (
	store.Session, store.Receipt, error,
) {
	_, failure := p.queue(session, r, o.Request, true)
	if failure == nil {
		_, failure = p.Outbox().Flush(&session)
	}
	session, err := p.Store.Session(session.ID)
	if err = cmp.Or(err, p.Store.Reload(&r)); err != nil {
		return session, r, err
	}
	if r.Link == "" {
		reason := cmp.Or(failure, errors.New(cmp.Or(r.Problem, "Zambo's quota is spent until 00:00 UTC")))
		w.Error = fmt.Sprintf("the receipt is signed and saved, but is %s (%v)", PageTexts[r.Page], reason)
	}
	return session, r, p.writeOut(session, r, o)
}

// IsPage reports whether a file's name asks for a page.
func IsPage(path string) bool {
	return slices.Contains([]string{".html", ".htm"}, strings.ToLower(filepath.Ext(path)))
}

// writeOut writes the file that the user named, if any.
func (p *Profile) writeOut(session store.Session, r store.Receipt, o WrapOptions) error {
	if o.Out == "" {
		return nil
	}
	key, err := p.key()
	if err != nil {
		return err
	}
	return disk.Replace(o.Out, 0o644, func(file io.Writer) error {
		calls := p.Store.ReceiptCalls(session)
		if IsPage(o.Out) {
			options := receipt.PageOptions{Link: cmp.Or(r.BoundAt, r.Link), Revealed: o.revealed}
			return r.Seal.WritePage(file, calls, key, options)
		}
		return r.Seal.WriteJSON(file, calls, o.revealed...)
	})
}

// noteReplaced warns of what is lost by writing r over the file at Out.
func (w *Wrapped) noteReplaced(r store.Receipt) {
	if digest, reveals := skim(w.Out); digest != "" && digest != r.Seal.Digest {
		w.Replaced = digest
		w.warn("%s held a different receipt, which `wrap --receipt %.12s` on its session gives again", w.Out, digest)
	} else if reveals && w.Revealed == nil {
		w.warn("%s revealed some calls and now reveals none; give --reveal again to keep them", w.Out)
	}
}

// skim returns the log_sha256 that a receipt's file states, if any, and whether it reveals calls.
// The file may be too large to load.
func skim(path string) (digest string, reveals bool) {
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	for lines := bufio.NewReader(file); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return "", false
		}
		if bytes.HasPrefix(line, []byte(`"commitment":{`)) {
			_, digest, _ = strings.Cut(string(line), `"final_entry_digest":"`)
			next, _, _ := lines.ReadLine()
			return redact.Cut(digest, 64), bytes.HasPrefix(next, []byte(`"revealed":`))
		}
	}
}

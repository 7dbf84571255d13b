package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/redact"
	"hermes-tools/zambo-receipts/internal/store"
)

// maxSummaryLength bounds a summary or goal, in characters.
const maxSummaryLength = 10_000

// WrapOptions is what somebody asks of Wrap.
type WrapOptions struct {
	Statement
	Publish bool
	Out     string   // Out is a file to which the receipt is also written, as a page or as JSON.
	Earlier string   // Earlier is the start of the log_sha256 of a receipt to give again, in place of a new one.
	Reveal  []string // Reveal lists the calls whose texts go into Out, by numbers, ranges, tools' names or "all".
	Force   bool     // Force reveals calls even if they seem to hold a credential.
}

// Wrapped is the result of Wrap.
type Wrapped struct {
	Session   string   `json:"session"`
	PageID    Nullable `json:"receipt_id"`
	Link      Nullable `json:"url"`
	Calls     int      `json:"calls"`
	Journaled int      `json:"journaled_live"`
	Summary   string   `json:"summary"`
	ReceiptState
	Out      string   `json:"out,omitzero"`
	Replaced string   `json:"replaced,omitzero"` // Replaced is the log_sha256 of a different receipt that was at Out.
	Revealed []int    `json:"revealed,omitzero"`
	Warnings []string `json:"warnings,omitzero"`
	Note     string   `json:"note"`
	Error    string   `json:"error,omitzero"` // Error is set if the receipt was made but could not be published.
}

func (w *Wrapped) warn(format string, args ...any) {
	w.Warnings = append(w.Warnings, fmt.Sprintf(format, args...))
}

// wrapping is one call of Wrap.
type wrapping struct {
	*Profile
	options  WrapOptions
	session  store.Session
	receipt  store.Receipt
	revealed []receipt.Revealed
	result   Wrapped
}

// Wrap signs a receipt of the session's calls so far, and delivers it as the options say.
func (p *Profile) Wrap(id string, options WrapOptions) (*Wrapped, error) {
	if len(options.Reveal) > 0 && p.own != "" {
		return nil, onlyInOwnShell("reveals calls")
	}
	if err := checkOut(options.Out); err != nil {
		return nil, err
	}
	session, err := p.findToSign(id)
	if err != nil {
		return nil, err
	}
	w := &wrapping{Profile: p, options: options, session: session}
	w.result = Wrapped{Session: session.Name, Out: options.Out, Note: receipt.Caveat}
	// All that can be refused comes before signing, so that a refusal leaves no receipt behind. The local files come
	// before publishing, so that they exist even if that hangs.
	for _, step := range []func() error{w.cleanStatement, w.findEarlier, w.reveal, w.sign, w.writeFiles, w.publish} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	r, result := w.receipt, &w.result
	result.PageID, result.Link, result.Calls = Nullable(r.PageID), Nullable(r.Link), r.Seal.Calls
	result.Journaled, result.Summary, result.ReceiptState = w.session.Sent, r.Seal.Summary, stateOf(r)
	result.File = Nullable(p.receiptPath(r))
	return result, nil
}

// cleanStatement masks credentials and the session's ids in the summary and the goal, and warns of any such change.
func (w *wrapping) cleanStatement() error {
	ids, err := w.store.HermesIDs(w.session)
	clean := func(name string, text *string) error {
		if text == nil {
			return nil
		}
		if length := utf8.RuneCountInString(*text); length > maxSummaryLength {
			return fmt.Errorf("a %s may have %d characters, and this one has %d", name, maxSummaryLength, length)
		}
		given := strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(*text, "\uFFFD"), "\r\n", "\n"))
		*text = redact.Prose(given)
		for _, id := range ids[w.session.Name] {
			// Hermes's ids are long and have digits. Masking an id such as "default" would change a person's words.
			if len(id) >= 8 && strings.ContainsAny(id, "0123456789") {
				*text = strings.ReplaceAll(*text, id, redact.Mask)
			}
		}
		if *text != given {
			w.result.warn("part of the %s looks like a credential or the session's id, so it is signed as %q",
				name, *text)
		}
		return nil
	}
	return cmp.Or(err, clean("summary", w.options.Summary), clean("goal", w.options.Goal))
}

func (w *wrapping) findEarlier() error {
	start := w.options.Earlier
	if start == "" {
		return nil
	}
	receipts, err := w.store.Receipts(w.session)
	receipts = slices.DeleteFunc(receipts, func(r store.Receipt) bool {
		return r.Seal.Signature == "" || !strings.HasPrefix(r.Seal.Digest, start)
	})
	if err != nil || len(receipts) != 1 {
		return cmp.Or(err, fmt.Errorf("session %s has %s whose log_sha256 starts with %s; `show` lists its receipts",
			w.session.Name, display.Count(len(receipts), "receipt"), start))
	}
	w.receipt = receipts[0]
	return nil
}

func (w *wrapping) sign() (err error) {
	if w.options.Earlier != "" {
		return nil
	}
	if w.receipt, err = w.Profile.sign(&w.session, w.options.Statement); err != nil {
		return err
	}
	running, err := w.store.CountRunningCalls(w.session)
	if running > 0 {
		w.result.warn("the receipt leaves out %s still running", display.Count(running, "call"))
	}
	return err
}

func (w *wrapping) writeFiles() error {
	w.warnOfReplacing()
	if _, err := w.receiptFile(w.session, w.receipt); err != nil {
		return err
	}
	return w.writeOut()
}

// publish sends the receipt, if that was asked for. A page that could not be made is reported in the result and not as
// an error, since the receipt itself stands.
func (w *wrapping) publish() (err error) {
	if !w.options.Publish {
		return nil
	}
	if !w.settings.MaySend {
		w.result.Note = "publish is false, so the receipt was made locally and nothing was sent. " + w.result.Note
		return nil
	}
	sendErr := w.queue(w.session, w.receipt.Row, w.options.Statement)
	if sendErr == nil {
		_, sendErr = w.outbox().Flush(w.session.ID)
	}
	w.session, err = w.store.Session(w.session.ID)
	if err = cmp.Or(err, w.store.Reload(&w.receipt)); err != nil {
		return err
	}
	if r := w.receipt; r.Link == "" {
		reason := cmp.Or(sendErr, errors.New(cmp.Or(r.Problem, "Zambo's quota is spent until 00:00 UTC")))
		w.result.Error = fmt.Sprintf("the receipt is signed and saved, but is %s (%v)", WhyNoLink[r.Page], reason)
	}
	return w.writeOut() // The page can now give its link.
}

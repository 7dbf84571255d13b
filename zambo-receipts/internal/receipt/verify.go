package receipt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Result is what Verify learnt of a document. Both `verify` and the checker page make their verdicts from it.
type Result struct {
	aer1.Report
	// Seal and Revealed are nil unless the document is an intact receipt of ours.
	Seal     *Seal      `json:"-"`
	Revealed []Revealed `json:"revealed,omitzero"`
	// ChangedCall is the number of the call at which a receipt of ours fails, or 0 if the fault is elsewhere.
	ChangedCall int `json:"-"`

	calls []Call
}

// Verify checks any document that package aer1 knows. If it is one of our receipts, as JSON or as a page, Verify also
// applies the rules of docs/format.md. The result is never nil, and the error is as for aer1.Report.Check.
func Verify(data []byte) (r *Result, err error) {
	r = new(Result)
	if data = decodeByBOM(data); isHTML(data) {
		err = r.checkPage(data)
	} else {
		err = r.checkJSON(data)
	}
	if err != nil {
		r.Seal, r.Revealed = nil, nil
	}
	return r, err
}

// decodeByBOM converts a file that starts with a byte order mark to plain UTF-8. Windows editors and shells write such.
func decodeByBOM(data []byte) []byte {
	if len(data) > 0 && data[0] >= 0xef { // Only these bytes can begin a mark, and decoding copies the whole file.
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data
}

// Call returns the call of an intact receipt that has the given number.
func (r *Result) Call(seq int) Call { return r.calls[seq-1] }

// Calls yields the calls of an intact receipt.
func (r *Result) Calls(yield func(Call, error) bool) {
	for _, call := range r.calls {
		if !yield(call, nil) {
			return
		}
	}
}

func (r *Result) checkJSON(data []byte) error {
	document, err := aer1.Read(data)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(document.Members["signature"].Text(), KeyName+"/") {
		// A receipt of ours that has lost its signature must not pass for a record of another kind.
		if err := r.Check(document); err != nil || !slices.ContainsFunc(document.Timeline, namesOurFormat) {
			return err
		}
		return r.checkSigned(document)
	}
	if err = r.CheckTimeline(document); err == nil {
		err = r.checkSigned(document)
	}
	failure, ok := errors.AsType[*aer1.Failure](err)
	if ok && failure.Entry > 0 && failure.Entry < len(document.Timeline) { // The last entry is not a call.
		r.ChangedCall = failure.Entry
		return fmt.Errorf("at call %d: %w", failure.Entry, err)
	}
	return err
}

func namesOurFormat(entry *aer1.Entry) bool {
	payload, _ := rawjson.Parse(entry.Payload) // A payload that is not JSON names no format.
	return strings.HasPrefix(payload.Get("format").Text(), KeyName+"/")
}

// checkSigned applies our own rules to a document that has passed those of AER-1.
func (r *Result) checkSigned(document *aer1.Document) error {
	r.Kind, r.NotChecked = "signed session receipt", nil
	members, commitment := document.Members, document.Members["commitment"].Object()
	knownMembers := 3 // These are the timeline, the commitment and the signature.
	if members["revealed"] != nil {
		knownMembers++
	}
	switch {
	case r.FinalDigest == "":
		return aer1.Differs("the entries of a signed receipt were put inside a record of another kind")
	case !members["signature"].IsString() || members["commitment"] == nil:
		return aer1.Differs("the entries are those of a signed receipt, but its signature or commitment was removed")
	case len(commitment) != 4 || len(members) != knownMembers:
		return aer1.Differs("the receipt holds a member that its signature does not cover")
	}
	seal, err := readSeal(document.Timeline[len(document.Timeline)-1])
	if err != nil {
		return err
	}
	seal.Digest, seal.Signature = r.FinalDigest, members["signature"].Text()
	r.calls = make([]Call, seal.Calls)
	err = inParallel(seal.Calls, func(i int) (err error) {
		if r.calls[i], err = readCall(document.Timeline[i], seal.Signer); err != nil {
			return aer1.Differs("entry %d: %v", i+1, err).At(i + 1)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case commitment["published_at"].Text() != seal.At:
		return aer1.Differs("the commitment's published_at is not the time in the closing entry")
	case !isSigned(seal.Signature, seal.commitmentText(), seal.Signer):
		return aer1.Differs("the signature is not one of this commitment by the key that the entries name")
	}
	r.Seal = seal
	r.Pass("the commitment is signed by the key that every entry names")
	return r.checkRevealed(members["revealed"])
}

// inParallel calls do for each index below n, on all cores, and returns the error of the lowest index that has one.
func inParallel(n int, do func(i int) error) error {
	errs := make([]error, runtime.GOMAXPROCS(0))
	var group sync.WaitGroup
	for part := range errs {
		group.Go(func() {
			for i := n * part / len(errs); i < n*(part+1)/len(errs); i++ {
				if err := do(i); err != nil && errs[part] == nil {
					errs[part] = err
				}
			}
		})
	}
	group.Wait()
	return cmp.Or(errs...)
}

// readSeal reads and checks the closing entry.
func readSeal(last *aer1.Entry) (*Seal, error) {
	seal := &Seal{JobID: last.JobID.Text(), ID: last.ID.Text()}
	err := json.Unmarshal(last.Payload, &seal.Closing)
	switch {
	case err != nil:
		err = explainDecodeError(err)
	case seal.Format != Format && namesOurFormat(last):
		return nil, aer1.Malformed("its format is %.40q, which needs a newer zambo-receipts", seal.Format)
	case last.Tool.Text() != closingTool || seal.Format != Format || seal.Calls != last.Seq-1 || seal.Calls == 0:
		err = errors.New("it is not the closing entry of these calls")
	default:
		err = cmp.Or(checkEntry(last), seal.validate(last.Payload))
	}
	if err != nil {
		return nil, aer1.Differs("entry %d, the last: %v", last.Seq, err).At(last.Seq)
	}
	return seal, nil
}

func (s *Seal) validate(payload []byte) error {
	at, err := time.Parse(aer1.TimeLayout, s.At)
	isIncomplete := func(a Attachment) bool { return a.Name == "" || a.Bytes < 0 || !aer1.IsHash(a.SHA256) }
	switch {
	case err != nil || at.Format(aer1.TimeLayout) != s.At:
		return errors.New("its time is not in UTC with milliseconds")
	case !aer1.IsUUID(s.JobID):
		return errors.New("its job_id is not a UUID")
	case CheckKey(s.Signer) != nil:
		return errors.New("its signer is not a public key")
	case slices.ContainsFunc(s.Attachments, isIncomplete):
		return errors.New("an attachment lacks a name, a size or a digest")
	case !bytes.Equal(payload, s.payload()):
		return errNotCanonical
	}
	return nil
}

// readCall reads and checks the entry of a call.
func readCall(entry *aer1.Entry, signer string) (Call, error) {
	call, namedSigner, err := ParseCall(entry.Payload)
	switch {
	case err != nil:
		return call, err
	case namedSigner != signer:
		return call, errors.New("it names another signer than the closing entry does")
	case call.Tool != string(entry.Tool.Bytes()):
		return call, errors.New("its payload names another tool than the entry does")
	}
	call.Seq, call.ID = entry.Seq, entry.ID.Text()
	return call, checkEntry(entry)
}

// checkEntry applies the rules that calls and the closing entry share.
func checkEntry(entry *aer1.Entry) error {
	switch {
	case entry.HasUnhashed:
		return errors.New("it holds something that no hash covers")
	case !aer1.IsUUID(entry.ID.Text()):
		return errors.New("its id is not a UUID")
	case !entry.Class.Is(`"` + aer1.LoggedByAgent + `"`):
		return errors.New("its provenance_class is not " + aer1.LoggedByAgent)
	}
	return nil
}

package receipt

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// MaxBytes bounds a file to verify. It has room for more than a million calls.
const MaxBytes = 1 << 30

// Verified is what was learnt of a document.
type Verified struct {
	aer1.Report
	Seal     *Seal // It is nil unless the document is an intact receipt of ours.
	Revealed []Revealed
	Details  []Detail // These are the revealed calls, laid out for a person.

	calls []*Call
}

// Verify checks any document that aer1 knows, and our own rules too if it is one of our receipts.
// The error is that of aer1.Report.Check.
func Verify(data []byte) (*Verified, error) {
	v, check := new(Verified), (*Verified).checkJSON
	if data = withoutBOM(data); isPage(data) {
		check = (*Verified).checkPage
	}
	err := check(v, data)
	if err != nil {
		v.Seal, v.Revealed, v.Details = nil, nil, nil
	}
	return v, err
}

// withoutBOM undoes what a Windows editor or shell does to a file's encoding.
func withoutBOM(data []byte) []byte {
	if len(data) > 0 && data[0] >= 0xef { // Only these bytes can begin a mark, and decoding copies the file.
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data
}

// Calls yields the calls of an intact receipt.
func (v *Verified) Calls(yield func(Call, error) bool) {
	for _, call := range v.calls {
		if !yield(*call, nil) {
			return
		}
	}
}

func (v *Verified) checkJSON(data []byte) error {
	document, err := aer1.Read(data, parsePayload)
	if err != nil {
		return err
	}
	signed := strings.HasPrefix(document.Members["signature"].Text(), KeyName+"/")
	if signed {
		err = v.CheckTimeline(document)
	} else {
		err = v.Check(document)
	}
	if err == nil && (signed || slices.ContainsFunc(document.Timeline, namesOurFormat)) {
		v.Kind, v.NotChecked = "signed session receipt", nil
		err = v.checkOurs(document)
	}
	// The last entry is not a call.
	if failure := (*aer1.Failure)(nil); signed && errors.As(err, &failure) && failure.Entry > 0 &&
		failure.Entry < len(document.Timeline) {
		return fmt.Errorf("at call %d: %w", failure.Entry, err)
	}
	return err
}

func namesOurFormat(entry *aer1.Entry) bool {
	if !bytes.Contains(entry.Payload, []byte(KeyName)) {
		return false
	}
	payload, _ := rawjson.Parse(entry.Payload) // What is not JSON names no format.
	return strings.HasPrefix(payload.Get("format").Text(), KeyName+"/")
}

// checkOurs adds our rules to those of AER-1, which the document has passed.
func (v *Verified) checkOurs(document *aer1.Document) error {
	members, commitment := document.Members, document.Members["commitment"].Object()
	switch {
	case v.Digest == "":
		return aer1.Differs("the entries of a signed receipt were put inside a record of another kind")
	case !members["signature"].IsString() || members["commitment"] == nil:
		return aer1.Differs("the entries are those of a signed receipt, but its signature or commitment was removed")
	case len(commitment) != 4 || !hasOnly(members, "timeline", "commitment", "revealed", "signature"):
		return aer1.Differs("the receipt holds a member that its signature does not cover")
	}
	seal, failure := readSeal(document.Timeline)
	if failure != nil {
		return failure
	}
	seal.Digest, seal.Signature = v.Digest, members["signature"].Text()
	v.calls = make([]*Call, seal.Calls)
	for i, entry := range document.Timeline[:seal.Calls] {
		var err error
		if v.calls[i], err = readCall(entry, seal.Signer); err != nil {
			return aer1.Differs("entry %d: %v", entry.Seq, err).At(entry.Seq)
		}
	}
	switch {
	case commitment["published_at"].Text() != seal.At:
		return aer1.Differs("the commitment's published_at is not the time in the closing entry")
	case !isSigned(seal.Signature, seal.commitmentText(), seal.Signer):
		return aer1.Differs("the signature is not one of this commitment by the key that the entries name")
	}
	v.Seal = seal
	v.Pass("the commitment is signed by the key that every entry names")
	return v.checkRevealed(members["revealed"])
}

func hasOnly(members rawjson.Object, names ...string) bool {
	for name := range members {
		if !slices.Contains(names, name) {
			return false
		}
	}
	return true
}

// readSeal reads and checks the closing entry.
func readSeal(timeline []*aer1.Entry) (*Seal, *aer1.Failure) {
	last := timeline[len(timeline)-1]
	seal := &Seal{JobID: last.JobID.Text(), ID: last.ID.Text()}
	err := json.Unmarshal(last.Payload, &seal.Closing)
	switch {
	case seal.Format != Format && namesOurFormat(last) && err == nil:
		return nil, aer1.Malformed("its format is %.40q, which needs a newer zambo-receipts", seal.Format)
	case err != nil:
		err = unreadable(err)
	case last.Tool.Text() != closingTool || seal.Format != Format || seal.Calls != last.Seq-1 || seal.Calls == 0:
		err = errors.New("it is not the closing entry of these calls")
	default:
		err = errors.Join(checkEntry(last), seal.validate(last.Payload))
	}
	if err != nil {
		return nil, aer1.Differs("entry %d, the last: %v", last.Seq, err).At(last.Seq)
	}
	return seal, nil
}

func (s *Seal) validate(payload []byte) error {
	at, err := time.Parse(aer1.TimeLayout, s.At)
	isUnsound := func(a Attachment) bool { return a.Name == "" || a.Bytes < 0 || !aer1.IsHash(a.SHA256) }
	switch {
	case err != nil || at.Format(aer1.TimeLayout) != s.At:
		return errors.New("its time is not in UTC with milliseconds")
	case !aer1.IsUUID(s.JobID):
		return errors.New("its job_id is not a UUID")
	case CheckKey(s.Signer) != nil:
		return errors.New("its signer is not a public key")
	case slices.ContainsFunc(s.Attachments, isUnsound):
		return errors.New("an attachment lacks a name, a size or a digest")
	case !bytes.Equal(payload, s.payload()):
		return errNotCanonical
	}
	return nil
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

// parsedPayload is what ParseCall made of an entry's payload, before it was known whose timeline it is.
type parsedPayload struct {
	call   Call
	signer string
	err    error
}

func parsePayload(payload []byte) any {
	p := new(parsedPayload)
	p.call, p.signer, p.err = ParseCall(payload)
	return p
}

func readCall(entry *aer1.Entry, signer string) (*Call, error) {
	p := entry.Content.(*parsedPayload)
	switch {
	case p.err != nil:
		return nil, p.err
	case p.signer != signer:
		return nil, errors.New("it names another signer than the closing entry does")
	case p.call.Tool != string(entry.Tool.Bytes()):
		return nil, errors.New("its payload names another tool than the entry does")
	}
	p.call.Seq, p.call.ID = entry.Seq, entry.ID.Text()
	return &p.call, checkEntry(entry)
}

// Demand checks an intact document against what its reader knows from elsewhere: the sender's keys, if any, and the
// files that were delivered.
func (v *Verified) Demand(keys []string, files []Attachment) error {
	switch {
	case v.Seal == nil && len(keys) > 0:
		return aer1.Differs("a signer was demanded, but this record has no signature")
	case v.Seal == nil && len(files) > 0:
		return aer1.Differs("files were given, but this record binds none")
	case v.Seal == nil:
		return nil
	case len(keys) == 0:
		v.Skip("who holds the signing key: anyone can rebuild a receipt under a key of their own, " +
			"so ask the sender for theirs and pass --key")
	case !slices.Contains(keys, v.Seal.Signer):
		return aer1.Differs("it is signed by %s, not by the key that was demanded", v.Seal.Signer)
	default:
		v.Pass("the signer is the key that was demanded")
	}
	matched, err := v.Seal.MatchFiles(files)
	if err != nil {
		return err
	}
	for i, attachment := range v.Seal.Attachments {
		if matched[i] == "" {
			v.Skip(fmt.Sprintf("attachment %s: pass it with --file", attachment.Name))
		} else {
			v.Pass(fmt.Sprintf("file %s is the attached %s", matched[i], attachment.Name))
		}
	}
	v.Skip("that log_sha256 is the one published or sent elsewhere: the key's holder can sign another receipt")
	return nil
}

// MatchFiles returns, for each attachment, the name of the delivered file that is the same, or "" if none was given.
func (c *Closing) MatchFiles(files []Attachment) ([]string, error) {
	matched := make([]string, len(c.Attachments))
	for _, file := range files {
		i := slices.IndexFunc(c.Attachments, func(a Attachment) bool { return a.Name == file.Name })
		if i < 0 { // The file may have been renamed on its way.
			i = slices.IndexFunc(c.Attachments, func(a Attachment) bool { return a.SHA256 == file.SHA256 })
		}
		if i < 0 {
			return nil, aer1.Differs("file %s is not among the attachments", file.Name)
		}
		if c.Attachments[i].SHA256 != file.SHA256 || c.Attachments[i].Bytes != file.Bytes {
			return nil, aer1.Differs("file %s is not the one that was attached: its SHA-256 or size differs", file.Name)
		}
		matched[i] = file.Name
	}
	return matched, nil
}

package receipt

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// MaxBytes bounds a file to verify. It has room for more than a million calls.
const MaxBytes = 1 << 30

// Verified is what was learnt of a document. Closing is nil unless it is a receipt of ours.
type Verified struct {
	aer1.Report
	Closing *Closing
}

// Verify checks any document that aer1 knows, and our signature if the receipt is one of ours.
// The error is that of aer1.Report.Check.
func Verify(data []byte) (*Verified, error) {
	v := new(Verified)
	if len(data) > 0 && data[0] >= 0xef { // maybe a byte order mark, from a Windows editor or shell
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if isPage(data) {
		return v, v.checkPage(data)
	}
	return v, v.checkJSON(data)
}

func (v *Verified) checkJSON(data []byte) error {
	document, err := rawjson.Parse(data)
	if err != nil {
		return aer1.Malformed("%v", err)
	}
	members := document.Object()
	signed := strings.HasPrefix(members["signature"].Text(), journal.KeyName+"/")
	switch {
	case signed:
		err = v.CheckTimeline(members["timeline"], members["commitment"])
	case document.IsArray():
		err = v.CheckTimeline(document, nil)
	default:
		err = v.Check(members)
	}
	switch {
	case err != nil && signed:
		return nameCall(err, members["timeline"])
	case err != nil:
		return err
	case v.Timeline == nil && holdsOurEntry(members["timeline"]):
		return aer1.Differs("the entries of a signed receipt were put inside a record of another kind")
	case signed || slices.ContainsFunc(v.Timeline, func(e aer1.Entry) bool { return namesUs(e.Payload) }):
		v.Kind, v.NotChecked = "signed session receipt", nil
		return v.checkOurs(members)
	}
	return nil
}

// nameCall says at which call a timeline of ours fails. Its last entry is no call.
func nameCall(err error, timeline rawjson.Value) error {
	var failure *aer1.Failure
	if errors.As(err, &failure) && failure.Entry > 0 && len(timeline.First(failure.Entry+1)) > failure.Entry {
		return fmt.Errorf("at call %d: %w", failure.Entry, err)
	}
	return err
}

func namesUs(payload []byte) bool {
	if !bytes.Contains(payload, []byte(journal.KeyName)) {
		return false
	}
	members, _ := rawjson.Parse(payload) // what is not JSON names no format
	return strings.HasPrefix(members.Get("format").Text(), journal.KeyName+"/")
}

// holdsOurEntry looks into a timeline that has not been checked.
func holdsOurEntry(timeline rawjson.Value) bool {
	for _, entry := range timeline.Elements() {
		if payload, _ := base64.StdEncoding.DecodeString(entry.Get("canonical_bytes").Text()); namesUs(payload) {
			return true
		}
	}
	return false
}

// checkOurs adds our rules to those of a timeline that has passed.
func (v *Verified) checkOurs(members rawjson.Object) error {
	if !members["signature"].IsString() || members["commitment"] == nil {
		return aer1.Differs("the entries are those of a signed receipt, but its signature or commitment was removed")
	}
	count := len(v.Timeline)
	last := v.Timeline[count-1]
	var closing Closing
	err := json.Unmarshal(last.Payload, &closing)
	if err == nil && closing.Format != journal.Format && namesUs(last.Payload) {
		return aer1.Malformed("its format is %.40q, which needs a newer zambo-receipts", closing.Format)
	}
	if err != nil || closing.Format != journal.Format || !last.Tool.Is(closingTool) || closing.Calls != count-1 {
		return aer1.Differs("entry %d, the last, is not the closing entry of these calls", count).At(count)
	}
	format, signer := []byte(`"format":"`+journal.Format+`"`), signerMember(closing.Signer)
	for _, e := range v.Timeline {
		if e.Loose {
			return aer1.Differs("entry %d holds something that no hash covers", e.Seq).At(e.Seq)
		}
		if !bytes.Contains(e.Payload, format) || !bytes.Contains(e.Payload, signer) {
			return aer1.Differs("entry %d does not name the format and the signer that the closing entry names", e.Seq).At(e.Seq)
		}
	}
	commitment := members["commitment"].Object()
	if len(members) != 3 || len(commitment) != 4 {
		return aer1.Differs("the receipt holds a member that its signature does not cover")
	}
	text := commitmentText(commitment["job_id"].Text(), count, v.Digest, commitment["published_at"].Text())
	if !isSigned(members["signature"].Text(), text, closing.Signer) {
		return aer1.Differs("the signature is not one of this commitment by the key that the entries name")
	}
	v.Closing = &closing
	v.Pass("the commitment is signed by the key that every entry names")
	return nil
}

// isSigned reports whether message is text, signed by key alone and in the one spelling that we write.
func isSigned(message, text, key string) bool {
	verifier, err := note.NewVerifier(key)
	if err != nil {
		return false
	}
	opened, err := note.Open([]byte(message), note.VerifierList(verifier))
	if err != nil {
		return false
	}
	signature := opened.Sigs[0]
	_, err = base64.StdEncoding.Strict().DecodeString(signature.Base64)
	return err == nil && message == fmt.Sprintf("%s\n— %s %s\n", text, signature.Name, signature.Base64)
}

// CheckKey refuses what is not a public key.
func CheckKey(key string) error {
	if _, err := note.NewVerifier(key); err != nil {
		return fmt.Errorf("that is not a public key, which looks like %s+1a2b3c4d+AbCd…", journal.KeyName)
	}
	return nil
}

// Demand checks a verified document against what its reader knows from elsewhere: the signer's
// key, unless it is empty, and the files that were delivered.
func (v *Verified) Demand(key string, files []Attachment) error {
	switch {
	case v.Closing == nil && key != "":
		return aer1.Differs("a signer was demanded, but this record has no signature")
	case v.Closing == nil && len(files) > 0:
		return aer1.Differs("files were given, but this record binds none")
	case v.Closing == nil:
		return nil
	case key == "":
		v.Skip("who holds the signing key: anyone can rebuild a receipt under a key of their own, so ask the sender for theirs and pass --key")
	case key != v.Closing.Signer:
		return aer1.Differs("it is signed by %s, not by the key that was demanded", v.Closing.Signer)
	default:
		v.Pass("the signer is the key that was demanded")
	}
	if err := v.checkFiles(files); err != nil {
		return err
	}
	v.Skip("that log_sha256 is the one published or sent elsewhere: the key's holder can sign another receipt")
	return nil
}

func (v *Verified) checkFiles(files []Attachment) error {
	attached, seen := v.Closing.Attachments, map[int]bool{}
	for _, file := range files {
		i := slices.IndexFunc(attached, func(a Attachment) bool { return a.Name == file.Name })
		if i < 0 { // renamed on the way
			i = slices.IndexFunc(attached, func(a Attachment) bool { return a.SHA256 == file.SHA256 })
		}
		if i < 0 {
			return aer1.Differs("file %s is not among the attachments", file.Name)
		}
		if attached[i].SHA256 != file.SHA256 {
			return aer1.Differs("file %s is not the one that was attached: its SHA-256 differs", file.Name)
		}
		seen[i] = true
		v.Pass(fmt.Sprintf("file %s is the attached %s", file.Name, attached[i].Name))
	}
	for i, attachment := range attached {
		if !seen[i] {
			v.Skip(fmt.Sprintf("attachment %s: pass it with --file", attachment.Name))
		}
	}
	return nil
}

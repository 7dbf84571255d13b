package session

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"hermes-tools/zambo-receipts/internal/rawjson"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/store"
)

// Shown is a session as its owner may see it.
type Shown struct {
	Session  string         `json:"session"`
	JobID    string         `json:"job_id"`
	Calls    []ShownCall    `json:"calls"`
	Receipts []ShownReceipt `json:"receipts"`
}

// ShownCall is what a receipt says of a call, with the salts and plain digests behind that.
type ShownCall struct {
	Seq int `json:"seq"`
	receipt.Call
	Subject   string    `json:"subject,omitzero"` // Subject is the command, path or the like, if Hermes still has it.
	Result    *preimage `json:"result"`
	Arguments *preimage `json:"arguments"`
}

type preimage struct {
	Salt   string `json:"salt"`
	SHA256 string `json:"sha256"`
}

func inHex(p store.Preimage) *preimage {
	if len(p) == 0 {
		return nil
	}
	return &preimage{hex.EncodeToString(p.Salt()), hex.EncodeToString(p.SHA256())}
}

// ShownReceipt is a receipt that was issued.
type ShownReceipt struct {
	Digest string `json:"log_sha256"`
	At     string `json:"at"`
	Calls  int    `json:"calls"`
	Link   string `json:"url,omitzero"`
}

// Show returns the calls and receipts of a session.
func (p *Profile) Show(id string) (*Shown, error) {
	session, err := p.findWithCalls(id)
	if err != nil {
		return nil, err
	}
	ids, idsErr := p.store.HermesIDs(session)
	receipts, receiptsErr := p.store.Receipts(session)
	if err := cmp.Or(idsErr, receiptsErr); err != nil {
		return nil, err
	}
	subjects := map[string]string{} // The key is the raw SHA-256 of a call's arguments.
	// If Hermes's history cannot be read, the calls are shown without their subjects.
	_ = p.history.EachArguments(ids[session.Name], func(arguments []byte) {
		digest := sha256.Sum256(receipt.ArgumentsText(arguments))
		subjects[string(digest[:])] = subjectOf(rawjson.Value(arguments).Object())
	})
	shown := &Shown{Session: session.Name, JobID: session.JobID, Calls: make([]ShownCall, 0, session.Calls)}
	for c, err := range p.store.Calls(session) {
		if err != nil {
			return nil, err
		}
		subject := subjects[string(c.Arguments.SHA256())]
		shown.Calls = append(shown.Calls, ShownCall{c.Seq, c.Call, subject, inHex(c.Result), inHex(c.Arguments)})
	}
	for _, r := range receipts {
		shown.Receipts = append(shown.Receipts, ShownReceipt{r.Seal.Digest, r.Seal.At, r.Seal.Calls, r.Link})
	}
	return shown, nil
}

// subjectArguments are the arguments that best tell what a call was about, the best first.
var subjectArguments = strings.Fields("command pattern path patch url urls query code goal name action")

const maxSubjectLength = 1000

func subjectOf(arguments rawjson.Object) string {
	for _, name := range subjectArguments {
		if value := arguments[name]; value.Exists() && !value.Is(`""`) {
			// After its first line, a patch names its file.
			text := strings.TrimPrefix(cmp.Or(value.Text(), string(value)), "*** Begin Patch\n*** ")
			return strings.Clone(maskAndTruncate(text, maxSubjectLength)) // The clone lets a long text be freed.
		}
	}
	return ""
}

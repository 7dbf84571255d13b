package session

import (
	"cmp"
	"encoding/hex"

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

// ShownCall is a call's public payload, with what opens its digests.
type ShownCall struct {
	Seq int `json:"seq"`
	receipt.Call
	Subject   string   `json:"subject,omitzero"` // This is its command, path or the like, if Hermes still has it.
	Result    *opening `json:"result"`
	Arguments *opening `json:"arguments"`
}

type opening struct {
	Salt   string `json:"salt"`
	SHA256 string `json:"sha256"`
}

func showOpening(o store.Opening) *opening {
	if len(o) == 0 {
		return nil
	}
	return &opening{hex.EncodeToString(o.Salt()), hex.EncodeToString(o.SHA256())}
}

// ShownReceipt is a receipt that was issued.
type ShownReceipt struct {
	Digest string `json:"log_sha256"`
	At     string `json:"at"`
	Calls  int    `json:"calls"`
	Link   string `json:"url,omitzero"`
}

// Show returns the calls and receipts of the session that is meant.
func (p *Profile) Show(ref Ref) (*Shown, error) {
	session, err := p.find(ref)
	if err != nil || session.Calls == 0 {
		return nil, cmp.Or(err, ErrNoCalls)
	}
	shown := &Shown{Session: session.Name, JobID: session.JobID, Calls: make([]ShownCall, 0, session.Calls)}
	subjects, err := p.findSubjects(session)
	if err != nil {
		return nil, err
	}
	for c, err := range p.Store.Calls(session) {
		if err != nil {
			return nil, err
		}
		shown.Calls = append(shown.Calls, ShownCall{
			c.Seq, c.Call, subjects[string(c.Arguments.SHA256())], showOpening(c.Result), showOpening(c.Arguments),
		})
	}
	receipts, err := p.Store.Receipts(session)
	for _, r := range receipts {
		shown.Receipts = append(shown.Receipts, ShownReceipt{r.Seal.Digest, r.Seal.At, r.Seal.Calls, r.Link})
	}
	return shown, err
}

// Package receipt makes and checks our own receipts: a session's chain, closed and signed, as JSON or as a page.
// docs/format.md gives both to the byte. The package touches no file, clock or network.
package receipt

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Format is named in every hashed payload, so that a receipt stripped of its signature shows.
const Format = "zambo-receipts/1"

// Caveat is the sentence that is shown with every receipt.
const Caveat = "A receipt proves that the record is unchanged, not that the work is good or the log complete."

// Attachment binds a delivered file by its plain digest.
type Attachment struct {
	Name   string `json:"name"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// NewAttachment hashes a file's content. The name should have no folder in it.
func NewAttachment(name string, content io.Reader) (Attachment, error) {
	hash := sha256.New()
	size, err := io.Copy(hash, content)
	return Attachment{strings.ToValidUTF8(name, "\uFFFD"), size, hex.EncodeToString(hash.Sum(nil))}, err
}

// Closing is the payload of a receipt's last entry.
type Closing struct {
	Format      string       `json:"format"`
	Signer      string       `json:"signer"`
	At          string       `json:"at"`
	Calls       int          `json:"calls"`
	Summary     string       `json:"summary"`
	Goal        string       `json:"goal"`
	Attachments []Attachment `json:"attachments"`
}

const closingTool = "session_close"

func (c *Closing) payload() []byte {
	data, _ := json.Marshal(c, rawjson.Lenient) // Strings and integers always encode.
	return rawjson.Value(data).Canonical()
}

// Seal is all that a receipt holds besides its calls. From a seal and its calls the receipt's JSON can be written
// again, byte for byte and without the private key.
type Seal struct {
	JobID string `json:"job_id"`
	ID    string `json:"id"` // ID is the closing entry's id.
	Closing
	Digest    string `json:"log_sha256"` // Digest is the closing entry's digest, which names the receipt.
	Signature string `json:"signature"`
}

// ErrChanged means that a seal was given other calls than those that it was signed over.
var ErrChanged = errors.New("the stored calls are no longer those that the receipt was signed over")

// Sign signs all the calls. The caller sets JobID, ID, At, Summary, Goal and Attachments, and Sign sets the rest.
func (s *Seal) Sign(calls Calls, key Key) (err error) {
	s.Format, s.Signer, s.Calls = Format, key.Public, 0
	digest := aer1.Genesis
	for call, err := range calls {
		if err != nil {
			return err
		}
		s.Calls++
		if err := call.validate(); err != nil {
			return fmt.Errorf("call %d cannot be signed: %w", s.Calls, err)
		}
		if call.Seq != s.Calls {
			return fmt.Errorf("call %d is missing from the stored calls", s.Calls)
		}
		digest = call.Digest(s.JobID, s.Signer, digest)
	}
	s.Digest = s.closingEntry(digest).Digest()
	s.Signature, err = key.sign(s.commitmentText())
	return err
}

func (s *Seal) closingEntry(prev string) *aer1.Entry {
	entry := aer1.NewEntry(s.Calls+1, s.ID, s.JobID, closingTool, prev, s.payload())
	entry.Close = true
	return entry
}

// commitmentText returns the text that a receipt's signature covers.
func (s *Seal) commitmentText() string {
	return fmt.Sprintf("%s commitment\n%s\n%d\n%s\n%s\n", Format, s.JobID, s.Calls+1, s.Digest, s.At)
}

// covered yields the calls that the seal covers, and leaves out those that came after it was made.
func (s *Seal) covered(calls Calls) Calls {
	return func(yield func(Call, error) bool) {
		for call, err := range calls {
			if err == nil && call.Seq > s.Calls || !yield(call, err) {
				return
			}
		}
	}
}

// WriteJSON writes the receipt with one entry on each line. It holds only one call in memory at a time.
// After an error, what it wrote must be thrown away.
func (s *Seal) WriteJSON(to io.Writer, calls Calls, revealed ...Revealed) error {
	w := bufio.NewWriterSize(to, 64<<10) // Flush returns the first error of any write.
	_, _ = w.WriteString(`{"timeline":[` + "\n")
	digest := aer1.Genesis
	for call, err := range s.covered(calls) {
		if err != nil {
			return err
		}
		entry := call.entry(s.JobID, s.Signer, digest)
		digest = entry.Digest()
		_, _ = w.Write(append(entry.AppendJSON(w.AvailableBuffer()), ",\n"...))
	}
	last := s.closingEntry(digest)
	if last.Digest() != s.Digest {
		return ErrChanged
	}
	fmt.Fprintf(w, "%s\n],\n", last.AppendJSON(nil))
	fmt.Fprintf(w, `"commitment":{"job_id":%q,"entry_count":%d,"final_entry_digest":%q,"published_at":%q},`+"\n",
		s.JobID, last.Seq, s.Digest, s.At)
	if err := writeRevealed(w, revealed); err != nil {
		return err
	}
	fmt.Fprintf(w, `"signature":%s}`+"\n", rawjson.String(s.Signature))
	return w.Flush()
}

// Peek returns the log_sha256 that a file from WriteJSON or WritePage states, and whether the file reveals calls.
// It checks nothing, and needs little memory however long the receipt is. The digest is "" for any other file.
func Peek(file io.Reader) (digest string, reveals bool) {
	for lines := bufio.NewReader(file); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return "", false
		}
		if bytes.HasPrefix(line, []byte(`"commitment":{`)) {
			_, digest, _ = strings.Cut(string(line), `"final_entry_digest":"`)
			digest, _, _ = strings.Cut(digest, `"`)
			next, _, _ := lines.ReadLine()
			return digest, bytes.HasPrefix(next, []byte(`"revealed":`))
		}
	}
}

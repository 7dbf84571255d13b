// Package receipt makes and checks our own receipts: a session's chain, closed and signed, as JSON
// or as a page. docs/format.md gives both to the byte.
package receipt

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Caveat goes wherever a receipt is shown.
const Caveat = "A receipt proves that the record is unchanged, not that the work is good or the log complete."

// Attachment binds a delivered file by its plain digest, so that shasum alone can check it.
type Attachment struct {
	Name   string `json:"name"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// Attach reads a file. Its folder stays out of the receipt.
func Attach(path string) (Attachment, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return Attachment{}, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return Attachment{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return Attachment{rawjson.String(filepath.Base(path)).Text(), size, hex.EncodeToString(hash.Sum(nil))}, err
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

const closingTool = `"session_close"`

// commitmentText is what a receipt's signature covers.
func commitmentText(jobID string, entries int, digest, at string) string {
	return fmt.Sprintf("%s commitment\n%s\n%d\n%s\n%s\n", journal.Format, jobID, entries, digest, at)
}

// sign returns text as a signed note.
func sign(text string, key journal.Key) (string, error) {
	var signed []byte
	signer, err := note.NewSigner(key.Private)
	if err == nil {
		signed, err = note.Sign(&note.Note{Text: text}, signer)
	}
	if err != nil || !isSigned(string(signed), text, key.Public) {
		return "", errors.New("the signing key in key.json is damaged; restore the file, or remove it to get a new key")
	}
	return string(signed), nil
}

// signerMember is how a canonical payload names its signer. No string can hold these bytes,
// since the quotes in it would be escaped.
func signerMember(key string) []byte { return append([]byte(`"signer":`), rawjson.String(key)...) }

// jsonStart is how every receipt of ours begins.
const jsonStart = "{\"timeline\":[\n{\"seq\":1,"

// writeJSON writes the receipt of the calls, an entry to a line, and returns its final digest.
func writeJSON(to io.Writer, log journal.Header, calls []journal.Record, closing Closing, key journal.Key) (string, error) {
	payload, err := json.Marshal(closing)
	if err != nil {
		return "", err
	}
	w := bufio.NewWriterSize(to, 256<<10) // keeps its first error for Flush
	_, _ = w.WriteString("{\"timeline\":[\n")
	digest, signer := aer1.Genesis, signerMember(key.Public)
	for _, call := range calls {
		if !bytes.Contains(call.Payload, signer) { // recorded under a key that has since been replaced
			members := call.Payload.Object()
			members["signer"] = rawjson.String(key.Public)
			call.Payload = members.Value()
		}
		entry := log.Entry(call.Seq, call.ID, digest, call.Payload.Get("tool"), call.Payload)
		digest = entry.Digest()
		_, _ = w.Write(append(entry.AppendJSON(w.AvailableBuffer()), ",\n"...))
	}
	last := log.Entry(len(calls)+1, journal.NewID(), digest, rawjson.Value(closingTool), rawjson.Value(payload).Canonical())
	last.Close = true
	digest = last.Digest()
	signature, err := sign(commitmentText(log.JobID, last.Seq, digest, closing.At), key)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(w, "%s\n],\n", last.AppendJSON(nil))
	fmt.Fprintf(w, `"commitment":{"job_id":%q,"entry_count":%d,"final_entry_digest":%q,"published_at":%q},`+"\n",
		log.JobID, last.Seq, digest, closing.At)
	fmt.Fprintf(w, `"signature":%s}`+"\n", []byte(rawjson.String(signature)))
	return digest, w.Flush()
}

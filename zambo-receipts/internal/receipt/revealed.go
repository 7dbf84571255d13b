package receipt

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Revealed is one call's arguments and result, with the salts that tie them to its signed digests.
type Revealed struct {
	Seq           int            `json:"seq"`
	Arguments     jsontext.Value `json:"arguments"`
	Result        *string        `json:"result"` // It is nil if no result was reported.
	ArgumentsSalt string         `json:"arguments_salt,omitzero"`
	ResultSalt    string         `json:"result_salt,omitzero"`
}

// writeRevealed writes the receipt's member of that name, if there is anything to put in it.
func writeRevealed(w io.Writer, revealed []Revealed) error {
	if len(revealed) == 0 {
		return nil
	}
	separator := `"revealed":[`
	for _, r := range revealed {
		line, err := json.Marshal(r, rawjson.Lenient, jsontext.PreserveRawStrings(true))
		if err != nil {
			return fmt.Errorf("call %d cannot be revealed: %w", r.Seq, err)
		}
		fmt.Fprintf(w, "%s\n%s", separator, line)
		separator = ","
	}
	_, err := io.WriteString(w, "\n],\n")
	return err
}

// checkRevealed holds each revealed text to its call's signed digest.
func (v *Verified) checkRevealed(member rawjson.Value) error {
	if member == nil {
		return nil
	}
	malformed := aer1.Differs("revealed is not a list of calls' arguments and results with their salts")
	if !member.IsArray() {
		return malformed
	}
	previous := 0
	for _, element := range member.Array() {
		var r Revealed
		err := json.Unmarshal(element, &r, rawjson.Lenient, json.RejectUnknownMembers(true))
		if err != nil || r.Result == nil && element.Get("result") == nil {
			return malformed
		}
		if r.Seq <= previous || r.Seq > len(v.calls) {
			return aer1.Differs("revealed names call %d, which is out of order or not in this receipt", r.Seq)
		}
		if err := r.Check(*v.calls[r.Seq-1]); err != nil {
			return aer1.Differs("%v", err).At(r.Seq)
		}
		previous, v.Revealed = r.Seq, append(v.Revealed, r)
		v.Details = append(v.Details, describe(*v.calls[r.Seq-1], r))
	}
	if previous > 0 {
		v.Pass("the arguments and results of " + Count(len(v.Revealed), "revealed call") + " have their signed digests")
	}
	return nil
}

// Check reports how the texts differ from those that the call's digests were made of.
func (r Revealed) Check(call Call) error {
	if r.Arguments == nil || !opens(call.ArgumentsDigest, r.ArgumentsSalt, ArgumentsText(r.Arguments)) {
		return errors.New("the revealed arguments are not those that were signed")
	}
	if call.ResultDigest == "" && r.Result == nil && r.ResultSalt == "" {
		return nil
	}
	if r.Result == nil || int64(len(*r.Result)) != call.ResultBytes ||
		!opens(call.ResultDigest, r.ResultSalt, []byte(*r.Result)) {
		return errors.New("the revealed result is not the one that was signed")
	}
	return nil
}

func opens(digest, salt string, text []byte) bool {
	saltBytes, _ := hex.DecodeString(salt) // IsHash refuses a salt that is not hex.
	plain := sha256.Sum256(text)
	return aer1.IsHash(salt) && SaltedDigest(saltBytes, plain[:]) == digest
}

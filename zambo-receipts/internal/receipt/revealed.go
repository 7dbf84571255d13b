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
	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Revealed is one call's arguments and result, with the salts that tie them to its signed digests.
type Revealed struct {
	Seq           int            `json:"seq"`
	Arguments     jsontext.Value `json:"arguments"`
	Result        *string        `json:"result"` // Result is nil if no result was reported.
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

// checkRevealed checks each text in a receipt's member "revealed" against its call's signed digest.
func (r *Result) checkRevealed(member rawjson.Value) error {
	malformed := aer1.Differs("revealed is not a list of calls' arguments and results with their salts")
	if member != nil && !member.IsArray() {
		return malformed
	}
	r.Revealed = []Revealed{} // In JSON this is an empty list, where a record of another kind has none.
	previous := 0
	for _, element := range member.Array() {
		var texts Revealed
		err := json.Unmarshal(element, &texts, rawjson.Lenient, json.RejectUnknownMembers(true))
		if err != nil || texts.Result == nil && element.Get("result") == nil {
			return malformed
		}
		if texts.Seq <= previous || texts.Seq > len(r.calls) {
			return aer1.Differs("revealed names call %d, which is out of order or not in this receipt", texts.Seq)
		}
		if err := texts.Check(r.Call(texts.Seq)); err != nil {
			return aer1.Differs("%v", err).At(texts.Seq)
		}
		if texts.Result == nil && element.Get("result_salt") != nil {
			return malformed
		}
		previous, r.Revealed = texts.Seq, append(r.Revealed, texts)
	}
	if n := len(r.Revealed); n > 0 {
		r.Pass("the arguments and results of " + display.Count(n, "revealed call") + " have their signed digests")
	}
	return nil
}

// Check returns an error unless the texts are those from which the call's digests were made.
func (r Revealed) Check(call Call) error {
	if r.Arguments == nil || !hasDigest(call.ArgumentsDigest, r.ArgumentsSalt, ArgumentsText(r.Arguments)) {
		return errors.New("the revealed arguments are not those that were signed")
	}
	if call.ResultDigest == "" && r.Result == nil && r.ResultSalt == "" {
		return nil
	}
	if r.Result == nil || int64(len(*r.Result)) != call.ResultBytes ||
		!hasDigest(call.ResultDigest, r.ResultSalt, []byte(*r.Result)) {
		return errors.New("the revealed result is not the one that was signed")
	}
	return nil
}

func hasDigest(digest, salt string, text []byte) bool {
	saltBytes, _ := hex.DecodeString(salt) // IsHash refuses a salt that is not hex.
	plain := sha256.Sum256(text)
	return aer1.IsHash(salt) && SaltedDigest(saltBytes, plain[:]) == digest
}

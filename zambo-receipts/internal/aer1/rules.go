package aer1

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"sync"
	"time"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// This file holds the forms of single values, which all kinds of record share.

// TimeLayout is the layout in which we write a UTC time.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// LoggedByAgent is the provenance class of a call that was reported to its recorder, and not run or seen by it.
const LoggedByAgent = "LOGGED BY AGENT"

// Hash returns the SHA-256 of data in lower-case hex.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// UUID formats 16 unpredictable bytes as a version 4 UUID.
func UUID(b [16]byte) string {
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// countHex counts the lower-case hex digits in text.
func countHex(text string) (count int) {
	for i := range len(text) {
		count += int(isHex[text[i]])
	}
	return count
}

// isHex is a table because a comparison would be mispredicted on a third of a digest's digits.
var isHex = [256]byte{'0': 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 'a': 1, 1, 1, 1, 1, 1}

// IsHash reports whether text is 32 bytes in lower-case hex.
func IsHash(text string) bool { return len(text) == 64 && countHex(text) == 64 }

// IsUUID reports whether text is a lower-case UUID of any version.
func IsUUID(text string) bool {
	return len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' &&
		countHex(text) == 32
}

// matches returns a test of whole strings. It compiles the expression on first use, to keep the program's start short.
func matches(expression string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + expression + `)$`) })
	return func(text string) bool { return compiled().MatchString(text) }
}

var (
	isUUID4      = matches(`.{14}4.{4}[89ab].{16}`)
	isTimeShaped = matches(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)`)
)

// isTime is stricter than time.Parse, which accepts offsets such as +24:00.
func isTime(text string) bool {
	_, err := time.Parse(time.RFC3339, text)
	return err == nil && isTimeShaped(text)
}

// A rule says what a string member must look like.
type rule struct {
	accepts     func(string) bool
	description string
}

var (
	nonEmpty     = rule{func(text string) bool { return text != "" }, "a non-empty string"}
	uuid         = rule{IsUUID, "a lower-case UUID"}
	timestamp    = rule{isTime, "an RFC 3339 time on a real date"}
	bareHash     = rule{IsHash, "64 lower-case hex digits"}
	prefixedHash = rule{matches(`sha256:[0-9a-f]{64}`), `"sha256:" and 64 lower-case hex digits`}
	webLink      = rule{matches(`https?://\S+`), "an http or https link"}
	provenance   = rule{
		matches(LoggedByAgent + `|OBSERVED VIA GATEWAY|EXECUTED BY [A-Z0-9][A-Z0-9 ._-]*`), "a known provenance class",
	}
)

// check requires that o has each of the named members, and that they follow the rule.
func (r rule) check(o rawjson.Object, names ...string) error {
	for _, name := range names {
		if o[name] == nil {
			return Malformed("%s is missing", name)
		}
		if !r.accepts(o[name].Text()) {
			return Malformed("%s is not %s", name, r.description)
		}
	}
	return nil
}

var strictBase64 = base64.StdEncoding.Strict()

// decodeBase64 decodes a JSON string of standard padded base64. The string is exact if its spare bits are zero, which
// makes it the only one that gives these bytes.
func decodeBase64(value rawjson.Value) (decoded []byte, exact, ok bool) {
	text := value.Bytes()
	if !value.IsString() || bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0 {
		return nil, false, false // Go's decoder would skip the line breaks.
	}
	decoded, err := strictBase64.AppendDecode(nil, text)
	if err == nil {
		return decoded, true, true
	}
	decoded, err = base64.StdEncoding.AppendDecode(nil, text)
	return decoded, false, err == nil
}

// isNumber reports whether value is the number n. The format lets 1.0 stand for 1.
func isNumber(value rawjson.Value, n int) bool {
	number, ok := value.Number()
	return ok && number == float64(n)
}

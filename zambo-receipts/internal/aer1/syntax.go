package aer1

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// TimeLayout is how we write a UTC time.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// LoggedByAgent is the provenance class of a call that was reported to its recorder.
const LoggedByAgent = "LOGGED BY AGENT"

// Hash returns the SHA-256 of data in lower-case hex.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// UUID spells 16 unpredictable bytes as a version 4 UUID.
func UUID(b [16]byte) string {
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// pattern matches whole strings. It compiles on first use, to keep start-up short.
func pattern(expression string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + expression + `)$`) })
	return func(text string) bool { return compiled().MatchString(text) }
}

// IsUUID reports whether text is a lower-case UUID of any version.
func IsUUID(text string) bool {
	return len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' &&
		countHexDigits(text) == 32
}

// IsHash reports whether text is 32 bytes in lower-case hex.
func IsHash(text string) bool { return len(text) == 64 && countHexDigits(text) == 64 }

// countHexDigits uses a table, because it runs on every call of a receipt and random digits defeat branch prediction.
func countHexDigits(text string) (count int) {
	for i := range len(text) {
		count += int(hexDigits[text[i]])
	}
	return count
}

var hexDigits = [256]byte{'0': 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 'a': 1, 1, 1, 1, 1, 1}

var (
	isUUID4      = pattern(`.{14}4.{4}[89ab].{16}`)
	isProvenance = pattern(LoggedByAgent + `|OBSERVED VIA GATEWAY|EXECUTED BY [A-Z0-9][A-Z0-9 ._-]*`)
	isWebLink    = pattern(`https?://\S+`)
	isTimeShaped = pattern(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)`)
)

// isTime is stricter than time.Parse, which takes offsets such as +24:00.
func isTime(text string) bool {
	_, err := time.Parse(time.RFC3339, text)
	return err == nil && isTimeShaped(text)
}

func isPrefixedHash(text string) bool {
	hash, prefixed := strings.CutPrefix(text, "sha256:")
	return prefixed && IsHash(hash)
}

// A rule says what a string member must look like.
type rule struct {
	holds func(string) bool
	want  string
}

var (
	nonEmpty     = rule{func(text string) bool { return text != "" }, "a non-empty string"}
	uuid         = rule{IsUUID, "a lower-case UUID"}
	timestamp    = rule{isTime, "an RFC 3339 time on a real date"}
	bareHash     = rule{IsHash, "64 lower-case hex digits"}
	prefixedHash = rule{isPrefixedHash, `"sha256:" and 64 lower-case hex digits`}
	provenance   = rule{isProvenance, "a known provenance class"}
	webLink      = rule{isWebLink, "an http or https link"}
)

// shape checks the members of one object and keeps the first failure.
type shape struct {
	object  rawjson.Object
	where   string // This starts each reason.
	failure *Failure
}

func (s *shape) require(rule rule, names ...string) *shape {
	for _, name := range names {
		switch value := s.object[name]; {
		case s.failure != nil:
		case value == nil:
			s.failure = Malformed("%s%s is missing", s.where, name)
		case !rule.holds(value.Text()):
			s.failure = Malformed("%s%s is not %s", s.where, name, rule.want)
		}
	}
	return s
}

var strictBase64 = base64.StdEncoding.Strict()

// decodeBase64 reads a string of standard padded base64. It is exact when its spare bits are zero,
// so that no other text gives the same bytes.
func decodeBase64(value rawjson.Value) (decoded []byte, exact, ok bool) {
	text := value.Bytes()
	if !value.IsString() || bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0 {
		return nil, false, false
	}
	decoded, err := strictBase64.AppendDecode(nil, text)
	if err == nil {
		return decoded, true, true
	}
	decoded, err = base64.StdEncoding.AppendDecode(nil, text)
	return decoded, false, err == nil
}

// isSeq reports whether value is the number n. The format lets 1.0 stand for 1.
func isSeq(value rawjson.Value, n int) bool {
	number, ok := value.Number()
	return ok && number == float64(n)
}

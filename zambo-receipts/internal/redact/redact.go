// Package redact makes text fit to show: without credentials of the common shapes, and without
// characters that a terminal would obey.
package redact

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// Mask stands where a credential was.
const Mask = "[masked]"

// A shape is a kind of credential. The first group of its pattern is the text before it, which stays.
type shape struct {
	clues   []string // The pattern runs only on a text that has one of these, but for case, spaces and quotes.
	pattern func() *regexp.Regexp
}

func newShape(clues, pattern string) shape {
	return shape{strings.Fields(clues), sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

// A tool's result is often JSON inside a string, so a word may start after a spelled-out \n, and
// a quote may carry backslashes.
const (
	start  = `(?:^|[^A-Za-z0-9]|\\[nrt])`
	quote  = `\\*["']`
	secret = `(?:pass(?:word|wd|phrase)|secret|token|credentials?|` +
		`(?:api|access|private|secret|account|auth|signing|encryption)[_ -]?key|[_-](?:key|pass|pwd))`
	assigned = `(?i)(` + secret + `(?:` + quote + `)?(?:[ \t]|\\t)*(?:=>|[:=])(?:[ \t]|\\t)*`
	names    = "pass: pass= word: word= wd: wd= phrase: phrase= secret: secret= oken: oken= credential key: key="
)

var shapes = []shape{
	newShape("-----begin", `()-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|$)`),
	newShape("private+key+", `()PRIVATE\+KEY\+[\w+/=-]+`),
	newShape("://", `(://[^\s:/@]*:)[^\s/]+(@)`),
	newShape("hooks.slack.com/ /api/webhooks/", `(hooks\.slack\.com/|/api/webhooks/)[\w/-]{16,}`),
	newShape("authorization cookie",
		`(?i)((?:authorization|cookie)(?:`+quote+`)?[ \t]*[:=][ \t]*(?:`+quote+`)?)[^\r\n"'\\]{8,}`),
	newShape("bearer", `(?i)(bearer[ \t]+)(?:[\w.~+/=-]{20,}|[\w.~+/=-]*\d[\w.~+/=-]{3,})`),
	newShape("sk- xai- xox xapp- glpat- pplx-", `(`+start+`)(?:sk|xai|xox[a-z]|xapp|glpat|pplx)-[\w-]{10,}`),
	newShape("k_live_ k_test_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ hf_ gsk_ npm_ r8_ dop_v1_",
		`(`+start+`)(?:(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|dop_v1)_\w{10,}|`+
			`(?:hf|gsk|npm|r8)_[A-Za-z0-9]{20,})`),
	newShape("akia asia", `(`+start+`)A[KS]IA[A-Z0-9]{16}`),
	newShape("aiza ya29. pypi- sg.", `(`+start+`)(?:AIza|ya29\.|pypi-|SG\.)[\w.-]{30,}`),
	newShape("eyj", `()eyJ[\w-]{6,}\.[\w-]{6,}\.[\w-]*`),
	newShape(":aa", `()\d{8,12}:AA[\w-]{30,}`),
	newShape(names, assigned+quote+`)[^"'\r\n]*[^"'\r\n\\]`),
	newShape(names, assigned+`)[^\s"'\\](?:[^\s"\\]*[^\s"'\\,;])?`),
	newShape("curl", `(curl\b[^\r\n]*?[ \t](?:-u[ \t]*|--user[ \t=]+)(?:`+quote+`)?[^\s:"']*:)[^\s"'\\]+`),
	newShape("-password -token -secret -api-key",
		`(?i)(--(?:[\w-]*-)?(?:password|token|secret|api-key)[ \t]+(?:`+quote+`)?)[^\s"'\\-][^\s"'\\]*`),
}

// Secrets returns a program's output with Mask in place of each credential that it recognises.
func Secrets(text string) string { return mask(text, false) }

// Prose is Secrets for what a person wrote, in which "the password: customers can log in" names no password.
func Prose(text string) string { return mask(text, true) }

// plainWords matches words with no digit, symbol or inner capital, and any short numbers after the first of them.
var plainWords = sync.OnceValue(func() *regexp.Regexp {
	const word = `(?:\pL[\p{Ll}\pM]{0,19}|[\p{Lo}\pM]+|\p{Lu}{2,5}s?)`
	return regexp.MustCompile(`^\(?` + word + `(?:[-'’/ ,.;:!?()]+(?:` + word + `|\d{1,4}))*[ ,.;:!?)]*$`)
})

// isProse reports whether a shape's match, given as its groups, can be read as part of a sentence.
func isProse(groups []string) bool {
	before, value := groups[1], groups[0][len(groups[1]):]
	return !strings.ContainsAny(before, `="'/`) && !strings.HasSuffix(before, ":") && plainWords().MatchString(value)
}

func mask(text string, prose bool) string {
	bare := strings.Map(func(r rune) rune {
		if r == ' ' || r == '\t' || r == '"' || r == '\'' || r == '\\' {
			return -1
		}
		return unicode.ToLower(r)
	}, strings.ReplaceAll(text, `\t`, ""))
	for _, shape := range shapes {
		if slices.ContainsFunc(shape.clues, func(clue string) bool { return strings.Contains(bare, clue) }) {
			text = shape.pattern().ReplaceAllStringFunc(text, func(match string) string {
				if prose && isProse(shape.pattern().FindStringSubmatch(match)) {
					return match
				}
				return shape.pattern().ReplaceAllString(match, "${1}"+Mask+"${2}")
			})
		}
	}
	return text
}

// Cut returns at most the first limit characters of text.
func Cut(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i]
		}
	}
	return text
}

// Visible spells out control characters, and those that reorder text, as escapes such as \x1b.
// Characters in keep stay.
func Visible(text, keep string) string {
	var out strings.Builder
	for _, r := range text {
		obeyed := unicode.IsControl(r) ||
			r > unicode.MaxASCII && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if obeyed && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Package redact finds and masks credentials of the common kinds.
package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Mask is the text that replaces a credential.
const Mask = "[masked]"

// A rule describes one kind of credential.
type rule struct {
	// The pattern is slow, so it is compiled and run only for a text that contains one of the keywords. They are looked
	// for after the text has been put in lower case and has lost its spaces, quotes and backslashes.
	keywords []string
	// The first group of the pattern is the text before the credential, and the second, if any, is the text after it.
	pattern func() *regexp.Regexp
}

func newRule(keywords, pattern string) rule {
	return rule{strings.Fields(keywords), lazyRegexp(pattern)}
}

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// These are the shared parts of the rules. A tool's result is often JSON inside a string, so a word may start after
// the two characters \n, and a quote may have backslashes before it.
const (
	start  = `(?:^|[^A-Za-z0-9]|\\[nrt])`
	quote  = `\\*["']`
	secret = `(?:pass(?:word|wd|phrase)|secret|token|credentials?|` +
		`(?:api|access|private|secret|account|auth|signing|encryption)[_ -]?key|[_-](?:key|pass|pwd))`
	assigned = `(?i)(` + secret + `(?:` + quote + `)?(?:[ \t]|\\t)*(?:=>|[:=])(?:[ \t]|\\t)*`

	// assignedKeywords covers every name that the pattern secret matches.
	assignedKeywords = "pass: pass= word: word= wd: wd= phrase: phrase= secret: secret= oken: oken= " +
		"credential key: key="
)

var rules = []rule{
	newRule("-----begin", `()-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|$)`),
	newRule("private+key+", `()PRIVATE\+KEY\+[\w+/=-]+`),
	newRule("://", `(://[^\s:/@]*:)[^\s/]+(@)`),
	newRule("hooks.slack.com/ /api/webhooks/", `(hooks\.slack\.com/|/api/webhooks/)[\w/-]{16,}`),
	newRule("authorization cookie",
		`(?i)((?:authorization|cookie)(?:`+quote+`)?[ \t]*[:=][ \t]*(?:`+quote+`)?)[^\r\n"'\\]{8,}`),
	newRule("bearer", `(?i)(bearer[ \t]+)(?:[\w.~+/=-]{20,}|[\w.~+/=-]*\d[\w.~+/=-]{3,})`),
	newRule("sk- xai- xox xapp- glpat- pplx-", `(`+start+`)(?:sk|xai|xox[a-z]|xapp|glpat|pplx)-[\w-]{10,}`),
	newRule("k_live_ k_test_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ hf_ gsk_ npm_ r8_ dop_v1_",
		`(`+start+`)(?:(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|dop_v1)_\w{10,}|`+
			`(?:hf|gsk|npm|r8)_[A-Za-z0-9]{20,})`),
	newRule("akia asia", `(`+start+`)A[KS]IA[A-Z0-9]{16}`),
	newRule("aiza ya29. pypi- sg.", `(`+start+`)(?:AIza|ya29\.|pypi-|SG\.)[\w.-]{30,}`),
	newRule("eyj", `()eyJ[\w-]{6,}\.[\w-]{6,}\.[\w-]*`),
	newRule(":aa", `()\d{8,12}:AA[\w-]{30,}`),
	newRule(assignedKeywords, assigned+quote+`)[^"'\r\n]*[^"'\r\n\\]`),
	newRule(assignedKeywords, assigned+`)[^\s"'\\](?:[^\s"\\]*[^\s"'\\,;])?`),
	newRule("curl", `(curl\b[^\r\n]*?[ \t](?:-u[ \t]*|--user[ \t=]+)(?:`+quote+`)?[^\s:"']*:)[^\s"'\\]+`),
	newRule("-password -token -secret -api-key",
		`(?i)(--(?:[\w-]*-)?(?:password|token|secret|api-key)[ \t]+(?:`+quote+`)?)[^\s"'\\-][^\s"'\\]*`),
}

// Secrets returns a program's input or output with Mask in place of each credential that it recognises.
func Secrets(text string) string { return mask(text, isCode) }

// Prose is Secrets for what a person wrote, in which "the password: customers can log in" gives no password away.
func Prose(text string) string {
	return mask(text, func(before, value string) bool { return isCode(before, value) || isProse(before, value) })
}

// Find returns the first credential in text, masked and with the few words before it. It returns "" if there is none.
func Find(text string) string {
	masked := Secrets(text)
	if masked == text {
		return ""
	}
	before, _, _ := strings.Cut(masked, Mask)
	before = strings.ReplaceAll(before, `\n`, "\n") // In JSON, a line starts after this escape.
	return lastWords().FindString(before[max(len(before)-40, 0):]) + Mask
}

var (
	lastWords = lazyRegexp(`\b[ -~]*$`)
	// callOrIndex matches the start of an expression such as make_token(user) or request.form["password"].
	callOrIndex = lazyRegexp(`^[a-z_][A-Za-z_.]*[(\[]`)
	// plainWords matches words with no digit, symbol or inner capital, and any short numbers after the first of them.
	plainWords = lazyRegexp(`^\(?` + word + `(?:[-'’/ ,.;:!?()]+(?:` + word + `|\d{1,4}))*[ ,.;:!?)]*$`)
)

const word = `(?:\pL[\p{Ll}\pM]{0,19}|[\p{Lo}\pM]+|\p{Lu}{2,5}s?)`

// isCode reports whether a rule has matched source code that computes a secret, and so does not contain one.
func isCode(before, value string) bool {
	return strings.HasSuffix(before, " = ") && callOrIndex().MatchString(value)
}

// isProse reports whether what a rule has matched can be read as part of a sentence.
func isProse(before, value string) bool {
	return !strings.ContainsAny(before, `="'/`) && !strings.HasSuffix(before, ":") && plainWords().MatchString(value)
}

// mask applies the rules, but leaves the matches that isHarmless accepts.
func mask(text string, isHarmless func(before, value string) bool) string {
	bare := strings.Map(func(r rune) rune {
		if r == ' ' || r == '\t' || r == '"' || r == '\'' || r == '\\' {
			return -1
		}
		return unicode.ToLower(r)
	}, strings.ReplaceAll(text, `\t`, ""))
	for _, rule := range rules {
		if !slices.ContainsFunc(rule.keywords, func(keyword string) bool { return strings.Contains(bare, keyword) }) {
			continue
		}
		text = rule.pattern().ReplaceAllStringFunc(text, func(match string) string {
			before := rule.pattern().FindStringSubmatch(match)[1]
			if isHarmless(before, match[len(before):]) {
				return match
			}
			return rule.pattern().ReplaceAllString(match, "${1}"+Mask+"${2}")
		})
	}
	return text
}

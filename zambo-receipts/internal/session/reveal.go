package session

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"hermes-tools/zambo-receipts/internal/rawjson"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/redact"
	"hermes-tools/zambo-receipts/internal/store"
)

// We store no text of a call. It comes from Hermes's history, and counts only if it has the digest that we recorded.

// selection is a parsed list of calls, such as 3,6-9,write_file.
type selection struct {
	ranges [][2]int
	names  map[string]bool // The value says whether a call has matched that tool's name, or "all".
}

func parseSelection(items []string, calls int) (selection, error) {
	s := selection{names: map[string]bool{}}
	for _, item := range items {
		item = strings.TrimSpace(item)
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(to))
		switch {
		case item == "":
		case firstErr != nil || lastErr != nil:
			s.names[item] = false
		case first < 1 || first > last || last > calls:
			return s, fmt.Errorf("--reveal %s: the calls are numbered from 1 to %d", item, calls)
		default:
			s.ranges = append(s.ranges, [2]int{first, last})
		}
	}
	return s, nil
}

func (s selection) hasNumber(seq int) bool {
	return slices.ContainsFunc(s.ranges, func(r [2]int) bool { return r[0] <= seq && seq <= r[1] })
}

// choose returns the calls, up to the last given, that the selection names.
func (p *Profile) choose(session store.Session, last int, s selection) (chosen []store.Call, err error) {
	for call, err := range p.Store.Calls(session) {
		if err != nil {
			return nil, err
		}
		if call.Seq > last {
			break
		}
		isChosen := s.hasNumber(call.Seq)
		for _, name := range []string{"all", call.Tool} {
			if _, isNamed := s.names[name]; isNamed {
				s.names[name], isChosen = true, true
			}
		}
		if isChosen {
			chosen = append(chosen, call)
		}
	}
	for name, hasMatched := range s.names {
		if !hasMatched {
			return nil, fmt.Errorf("--reveal %s: that is not a call's number, a range or a tool that was called; "+
				"`show` lists the calls", name)
		}
	}
	return chosen, nil
}

// reveal returns the texts of the chosen calls, among the session's first so many. A call that was chosen by its
// number must be revealed. Any other that cannot be stays closed, with a warning.
func (p *Profile) reveal(session store.Session, calls int, o WrapOptions, w *Wrapped) ([]receipt.Revealed, error) {
	if len(o.Reveal) == 0 || calls == 0 {
		return nil, nil
	}
	selected, err := parseSelection(o.Reveal, calls)
	if err != nil {
		return nil, err
	}
	chosen, err := p.choose(session, calls, selected)
	if err != nil {
		return nil, err
	}
	texts, historyErr := p.findTexts(session, chosen)
	var revealed []receipt.Revealed
	callsByReason, mustFail := map[string][]int{}, false
	for _, call := range chosen {
		if r, reason := open(call, texts, o.Force); reason == "" {
			revealed, w.Revealed = append(revealed, r), append(w.Revealed, call.Seq)
		} else {
			callsByReason[reason] = append(callsByReason[reason], call.Seq)
			mustFail = mustFail || selected.hasNumber(call.Seq)
		}
	}
	var problems []string
	for _, reason := range slices.Sorted(maps.Keys(callsByReason)) {
		problems = append(problems, "did not reveal "+SpellCalls(callsByReason[reason])+", since "+reason)
	}
	if historyErr != nil {
		problems = append(problems, fmt.Sprintf("Hermes's state.db cannot be read: %v", historyErr))
	}
	if mustFail {
		return nil, errors.New("nothing was written: " + strings.Join(problems, "; "))
	}
	w.Warnings = append(w.Warnings, problems...)
	return revealed, nil
}

// open returns a call's texts and salts, or the reason why it cannot be revealed.
func open(call store.Call, texts map[string][]byte, force bool) (r receipt.Revealed, reason string) {
	arguments := texts[string(call.Arguments.SHA256())]
	result, hasResult := texts[string(call.Result.SHA256())]
	r = receipt.Revealed{Seq: call.Seq, Arguments: arguments, ArgumentsSalt: hex.EncodeToString(call.Arguments.Salt())}
	if hasResult {
		r.Result, r.ResultSalt = new(string(result)), hex.EncodeToString(call.Result.Salt())
	}
	switch both := string(arguments) + "\n" + string(result); {
	case r.Check(call.Call) != nil:
		return r, "the text is not in Hermes's history, or differs from what was recorded"
	case !force && redact.Secrets(both) != both:
		return r, "the text seems to hold a credential, which cannot be masked (--force reveals it anyway)"
	}
	return r, ""
}

// SpellCalls spells rising call numbers as --reveal takes them, as in "calls 3,6-9". It gives "" for none.
func SpellCalls(numbers []int) string {
	var list strings.Builder
	for i, n := range numbers {
		switch {
		case len(numbers) == 1:
			fmt.Fprintf(&list, "call %d", n)
		case i == 0:
			fmt.Fprintf(&list, "calls %d", n)
		case n != numbers[i-1]+1:
			fmt.Fprintf(&list, ",%d", n)
		case i == len(numbers)-1 || numbers[i+1] != n+1:
			fmt.Fprintf(&list, "-%d", n)
		}
	}
	return list.String()
}

// findTexts returns those of the calls' texts that Hermes still has, by their raw SHA-256.
func (p *Profile) findTexts(session store.Session, calls []store.Call) (map[string][]byte, error) {
	wanted, lengths, texts := map[string]bool{}, map[int]bool{}, map[string][]byte{}
	for _, call := range calls {
		wanted[string(call.Arguments.SHA256())], wanted[string(call.Result.SHA256())] = true, true
		lengths[int(call.ResultBytes)] = true
	}
	keep := func(digest string, text []byte) {
		if wanted[digest] {
			texts[digest] = slices.Clone(text)
		}
	}
	ids, err := p.Store.HermesIDs(session)
	return texts, cmp.Or(err, p.eachArguments(ids, keep), p.History.EachResult(ids, func(text []byte) {
		// The result ends where the text or one of its lines does.
		hash, hashed := sha256.New(), 0
		for end := range len(text) + 1 {
			if (end == len(text) || text[end] == '\n') && lengths[end] {
				hash.Write(text[hashed:end])
				hashed = end
				keep(string(hash.Sum(nil)), text[:end])
			}
		}
	}))
}

func (p *Profile) eachArguments(hermesIDs []string, visit func(digest string, text []byte)) error {
	return p.History.EachArguments(hermesIDs, func(arguments []byte) {
		text := receipt.ArgumentsText(arguments)
		digest := sha256.Sum256(text)
		visit(string(digest[:]), text)
	})
}

// maxSubjectLength bounds a subject, in characters.
const maxSubjectLength = 1000

// findSubjects returns the command, path or the like of the session's calls, by the raw SHA-256 of their arguments.
func (p *Profile) findSubjects(session store.Session) (map[string]string, error) {
	subjects := map[string]string{}
	ids, err := p.Store.HermesIDs(session)
	// Without Hermes's history the calls are shown without their subjects.
	_ = p.eachArguments(ids, func(digest string, text []byte) {
		arguments := rawjson.Value(text).Object()
		for _, name := range []string{"command", "pattern", "path", "url", "urls", "query", "code", "goal", "name"} {
			if value := arguments[name]; value.Exists() && !value.Is(`""`) {
				subject := redact.Cut(cmp.Or(value.Text(), string(value)), 2*maxSubjectLength)
				subjects[digest] = strings.Clone(redact.Cut(redact.Secrets(subject), maxSubjectLength))
				return
			}
		}
	})
	return subjects, err
}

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

	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/redact"
	"hermes-tools/zambo-receipts/internal/store"
)

// We store no text of a call. To reveal one, we look in Hermes's history for a text that has the recorded digest.

// reveal finds the texts of the calls that the options list. A call that is listed by its number must be revealed.
// Any other call that cannot be revealed stays closed, with a warning.
func (w *wrapping) reveal() error {
	if len(w.options.Reveal) == 0 {
		return nil
	}
	chosen, byNumber, err := w.chooseCalls()
	if err != nil {
		return err
	}
	texts, historyErr := w.findTexts(chosen)
	closedByReason, mustFail := map[string][]int{}, false
	for _, call := range chosen {
		if revealed, reason := revealCall(call, texts, w.options.Force); reason == "" {
			w.revealed, w.result.Revealed = append(w.revealed, revealed), append(w.result.Revealed, call.Seq)
		} else {
			closedByReason[reason] = append(closedByReason[reason], call.Seq)
			mustFail = mustFail || byNumber[call.Seq]
		}
	}
	var problems []string
	for _, reason := range slices.Sorted(maps.Keys(closedByReason)) {
		problems = append(problems, "did not reveal "+FormatCalls(closedByReason[reason])+", since "+reason)
	}
	if historyErr != nil {
		problems = append(problems, fmt.Sprintf("Hermes's state.db cannot be read: %v", historyErr))
	}
	if mustFail {
		return errors.New("nothing was written: " + strings.Join(problems, "; "))
	}
	w.result.Warnings = append(w.result.Warnings, problems...)
	return nil
}

// chooseCalls returns the calls of the receipt that the options list, and which of them are listed by their numbers.
func (w *wrapping) chooseCalls() (chosen []store.Call, byNumber map[int]bool, err error) {
	count := cmp.Or(w.receipt.Seal.Calls, w.session.Calls)
	byNumber, tools, err := parseCalls(w.options.Reveal, count)
	if err != nil {
		return nil, nil, err
	}
	wasCalled := map[string]bool{"all": true}
	for call, err := range w.store.Calls(w.session) {
		if err != nil {
			return nil, nil, err
		}
		if call.Seq > count {
			break
		}
		wasCalled[call.Tool] = true
		if byNumber[call.Seq] || slices.Contains(tools, call.Tool) || slices.Contains(tools, "all") {
			chosen = append(chosen, call)
		}
	}
	if i := slices.IndexFunc(tools, func(tool string) bool { return !wasCalled[tool] }); i >= 0 {
		return nil, nil, fmt.Errorf("--reveal %s: that is not a call's number, a range or a tool that was called; "+
			"`show` lists the calls", tools[i])
	}
	return chosen, byNumber, nil
}

// parseCalls parses a list such as 3,6-9,write_file. It takes whatever is not a number or a range for a tool's name.
func parseCalls(items []string, count int) (numbers map[int]bool, tools []string, err error) {
	numbers = map[int]bool{}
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
			tools = append(tools, item)
		case first < 1 || first > last || last > count:
			return nil, nil, fmt.Errorf("--reveal %s: the calls are numbered from 1 to %d", item, count)
		default:
			for seq := first; seq <= last; seq++ {
				numbers[seq] = true
			}
		}
	}
	return numbers, tools, nil
}

// FormatCalls formats rising call numbers as --reveal takes them, as in "calls 3,6-9". It returns "" for none.
func FormatCalls(numbers []int) string {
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

// revealCall returns a call's texts and salts, or the reason why it cannot be revealed.
func revealCall(call store.Call, texts map[string][]byte, force bool) (r receipt.Revealed, reason string) {
	arguments := texts[string(call.Arguments.SHA256())]
	result, hasResult := texts[string(call.Result.SHA256())]
	r = receipt.Revealed{Seq: call.Seq, Arguments: arguments, ArgumentsSalt: hex.EncodeToString(call.Arguments.Salt())}
	if hasResult {
		r.Result, r.ResultSalt = new(string(result)), hex.EncodeToString(call.Result.Salt())
	}
	switch isFound := r.Check(call.Call) == nil; {
	case !isFound && call.By == receipt.ByReview:
		return r, "Hermes does not keep the calls of its background review"
	case !isFound && call.Status == receipt.StatusUnknown && call.ResultDigest == "":
		return r, "Hermes does not keep the calls inside a script (reveal the script's own execute_code call)"
	case !isFound:
		return r, "the text is not in Hermes's history, or differs from what was recorded"
	case force:
		return r, ""
	}
	if found := redact.Find(string(arguments) + "\n" + string(result)); found != "" {
		return r, "the text seems to hold a credential at `" + found + "`, which cannot be masked in a receipt " +
			"(--force reveals it anyway)"
	}
	return r, ""
}

// findTexts returns those of the calls' texts that Hermes still has, by their raw SHA-256.
func (w *wrapping) findTexts(calls []store.Call) (map[string][]byte, error) {
	isWanted, isWantedLength, texts := map[string]bool{}, map[int]bool{}, map[string][]byte{}
	for _, call := range calls {
		isWanted[string(call.Arguments.SHA256())], isWanted[string(call.Result.SHA256())] = true, true
		isWantedLength[int(call.ResultBytes)] = true
	}
	keep := func(digest, text []byte) {
		if isWanted[string(digest)] {
			texts[string(digest)] = slices.Clone(text)
		}
	}
	ids, idsErr := w.store.HermesIDs(w.session)
	argumentsErr := w.history.EachArguments(ids[w.session.Name], func(arguments []byte) {
		text := receipt.ArgumentsText(arguments)
		digest := sha256.Sum256(text)
		keep(digest[:], text)
	})
	resultsErr := w.history.EachResult(ids[w.session.Name], func(text []byte) {
		// Hermes may have added lines, so the result can end where the text does or where any of its lines does.
		hash, hashed := sha256.New(), 0
		for end := range len(text) + 1 {
			if (end == len(text) || text[end] == '\n') && isWantedLength[end] {
				hash.Write(text[hashed:end])
				hashed = end
				keep(hash.Sum(nil), text[:end])
			}
		}
	})
	return texts, cmp.Or(idsErr, argumentsErr, resultsErr)
}

package receipt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

func wantCounts(t *testing.T, page []byte, counts map[string]int) {
	t.Helper()
	for text, want := range counts {
		if got := strings.Count(string(page), text); got != want {
			t.Errorf("%q occurs %d times, want %d", text, got, want)
		}
	}
}

func TestSessionTextStaysTextInAPage(t *testing.T) {
	hostile := "--><script>alert(1)</script><img src=//a.example/>\r\u202e" + receiptStart + signatureStart
	object := fmt.Sprintf(`{%s:%[1]s,"diff":%[1]s}`, rawjson.String(hostile))
	f := newFixture(t)
	f.add(hostile, object, hostile)
	f.add("patch", object, object)
	f.seal.Summary, f.seal.Goal = hostile, hostile
	f.seal.Attachments = []Attachment{{Name: hostile, SHA256: aer1.Genesis}}
	page := f.page(f.texts...)
	wantCounts(t, page, map[string]int{
		"<script": 0, "<img": 0, "url(": 0, "\r": 0, "<!--": 3, "-->": 3,
	})
	if visible, _, _ := strings.Cut(string(page), receiptStart); strings.Contains(visible, "\u202e") {
		t.Error("the page shows a right-to-left override")
	}
}

func TestLongPageListsFailedUnfinishedAndRevealedCalls(t *testing.T) {
	f := newFixture(t, slices.Repeat([]string{"t"}, 1000)...)
	f.addUnfinished("t", "{}")
	for range 1000 {
		f.add("u", "{}", "")
	}
	f.list[499].Status, f.list[599].Status = "error", StatusUnknown
	page := f.page(f.texts[699])
	var got []string
	for _, match := range regexp.MustCompile(`soft">(\d+)</td>|(\d+ calls not listed)`).FindAllSubmatch(page, -1) {
		got = append(got, string(match[1])+string(match[2]))
	}
	want := []string{
		"25", "474 calls not listed", "500", "199 calls not listed", "700", "300 calls not listed", "1001",
		"975 calls not listed", "1977",
	}
	if diff := cmp.Diff(want, got[listAtEachEnd-1:len(got)-listAtEachEnd+1]); diff != "" {
		t.Error(diff)
	}
	wantCounts(t, page, map[string]int{"stopped</dt><dd>1<": 1, "Unfinished</dt><dd>1<": 1, "<b>1001</b>": 1})
}

func TestReleasedFillerGoalIsNotShown(t *testing.T) {
	v, err := Verify(released(t, "receipt.json"))
	hermestest.Must(t, err)
	var drawn strings.Builder
	hermestest.Must(t, v.Draw(&drawn))
	wantCounts(t, []byte(drawn.String()), map[string]int{"A sample.": 1, "Goal": 0, "checkable": 0})
}

func TestRevealedCallsAreLaidOutForAPerson(t *testing.T) {
	f := newFixture(t)
	f.add("terminal", `{"background":false,"command":"make","exit_code":0}`,
		`{"output": "a\r\nb\n", "exit_code": 2, "error": null}`)
	f.add("write_file", `{"content":"é\n","path":"a.txt"}`, `{"lint": {"status": "\u00e9"}}`)
	f.add("patch", `{"new_string":"b","old_string":"a","path":"a.txt"}`, "not JSON")
	f.addUnfinished("other", "{}")
	v, err := Verify(f.json(f.texts...))
	hermestest.Must(t, err)
	var got []Part
	for _, detail := range v.Details {
		got = append(got, detail.Parts...)
	}
	want := []Part{
		{"Command", "make", "command"},
		{"background (argument)", "false", "fact"}, {"exit_code (argument)", "0", "fact"},
		{"Output", "a\nb", "text"}, {"Exit status", "2", "fact"},
		{"File", "a.txt", "fact"}, {"Written", "é", "added"}, {"lint", `{"status": "é"}`, "fact"},
		{"File", "a.txt", "fact"}, {"Replaced", "a", "removed"}, {"With", "b", "added"}, {"result", "not JSON", "fact"},
		{"arguments", "{}", "fact"}, {"Result", "none was reported", "fact"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

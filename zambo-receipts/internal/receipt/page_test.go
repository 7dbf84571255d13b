package receipt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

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
	v, err := Verify(readReleased(t, "receipt.json"))
	hermestest.Must(t, err)
	var drawn strings.Builder
	hermestest.Must(t, v.Render(&drawn))
	wantCounts(t, []byte(drawn.String()), map[string]int{"A sample.": 1, "Goal": 0, "checkable": 0})
}

func TestTotalsLeaveOutTheReview(t *testing.T) {
	f := newFixture(t, "terminal", "terminal")
	f.list[0].DurationMS = new(int64(2000))
	review := f.add("terminal", "{}", "")
	review.By, review.Status, review.At = ByReview, "error", review.At.Add(time.Hour)
	wantCounts(t, f.page(), map[string]int{
		"Tool calls</dt><dd>2<": 1, "stopped</dt><dd>0<": 1, "last</dt><dd>3.0 s<": 1, "<b>2</b>": 1,
		"1 more call": 1, `is-error">`: 1,
	})
}

func TestRevealedCallsAreLaidOutForAPerson(t *testing.T) {
	f := newFixture(t)
	f.add("terminal", `{"background":false,"command":"make","exit_code":0}`,
		`{"exit_code": 2, "output": "a\r\nb\n", "error": null}`)
	f.add("write_file", `{"content":"é\n","path":"a.txt"}`, `{"lint": {"status": "\u00e9"}}`)
	f.add("patch", `{"new_string":"b","path":"a.txt"}`, "not JSON")
	f.add("execute_code", `{"code":"1"}`, `{"error": "no", "output": ""}`)
	f.addUnfinished("other", "{}")
	v, err := Verify(f.json(f.texts...))
	hermestest.Must(t, err)
	var got []Layout
	for _, texts := range v.Revealed {
		got = append(got, texts.Layout(v.Call(texts.Seq).Tool))
	}
	want := []Layout{{
		Main:  []Part{{"Command", "make", "command"}, {"Output", "a\nb", "output"}, {"Exit status", "2", "fact"}},
		Other: []Part{{"background (argument)", "false", "fact"}, {"exit_code (argument)", "0", "fact"}},
	}, {
		Main:  []Part{{"File", "a.txt", "fact"}, {"Written", "é", "added"}},
		Other: []Part{{"lint", `{"status": "é"}`, "fact"}},
	}, {
		Main:  []Part{{"File", "a.txt", "fact"}, {"Result", "not JSON", "text"}},
		Other: []Part{{"new_string (argument)", "b", "fact"}},
	}, {
		Main: []Part{{"Script", "1", "command"}, {"Output", "(empty)", "fact"}, {"Error", "no", "text"}},
	}, {
		Main: []Part{{"Arguments", "{}", "fact"}, {"Result", "none was reported", "fact"}},
	}}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

package hermes

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func serve(in io.Reader) string {
	var out strings.Builder
	serveLines(in, &out, func(event []byte) Reply {
		return map[string]Reply{
			`{"a":1}`: {Block: "over\nbudget"},
			`{"a":2}`: {Err: errors.New(`"locked"`), Retry: true},
			`{"a":3}`: {Notice: "half \xff"},
		}[string(event)]
	})
	return out.String()
}

func TestServeLines(t *testing.T) {
	for in, want := range map[string]string{
		" \n":                         "",
		"{\n}{\"a\":\"\\ud800\xff\"}": "{}\n{}\n",
		`{"a":1}`:                     `{"action":"block","message":"over\nbudget"}` + "\n",
		`{"a":2} {"a":3}`:             `{"error":"\"locked\"","retry":true}` + "\n" + `{"notice":"half �"}` + "\n",
		`[] {}`:                       `{"error":"malformed event: not a JSON object","retry":false}` + "\n{}\n",
		`{} {"name": "post`:           "{}\n" + `{"error":"malformed event: the JSON is cut off","retry":false}` + "\n",
	} {
		if diff := cmp.Diff(want, serve(strings.NewReader(in))); diff != "" {
			t.Errorf("%q:\n%s", in, diff)
		}
	}
}

func TestMalformedJSONEndsTheRun(t *testing.T) {
	got := serve(strings.NewReader("{oops}\n{}\n"))
	if !strings.HasPrefix(got, `{"error":"malformed event: `) || strings.Count(got, "\n") != 1 {
		t.Errorf("got %q", got)
	}
}

type endless struct{}

func (endless) Read(buffer []byte) (int, error) {
	return copy(buffer, strings.Repeat("x", 1<<16)), nil
}

func TestEndlessEventIsRefused(t *testing.T) {
	got := serve(io.MultiReader(strings.NewReader(`{"result":"`), endless{}))
	if want := `{"error":"event is larger than 256 MiB","retry":false}` + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzServeLines(f *testing.F) {
	f.Add(`{"a":1} [1] {"a":"\ud800"} {"a"`)
	f.Fuzz(func(t *testing.T, in string) {
		for line := range strings.Lines(serve(strings.NewReader(in))) {
			if !json.Valid([]byte(line)) || line[0] != '{' {
				t.Errorf("reply %q is not a JSON object", line)
			}
		}
	})
}

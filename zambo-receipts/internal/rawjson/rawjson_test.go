package rawjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func mustParse(t *testing.T, text string) Value {
	t.Helper()
	value, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("Parse(%s): %v", text, err)
	}
	return value
}

func TestCanonical(t *testing.T) {
	for _, c := range [][2]string{
		{` { "b" : [ 1 , true , null ] , "a" : { } , "" : [ ] } `, `{"":[],"a":{},"b":[1,true,null]}`},
		{"\"é\u007f😀\\/<>&\\u000a\\u0041\\\"\\\\\\u001F\"", `"\u00e9\u007f\ud83d\ude00/<>&\nA\"\\\u001f"`},
		{`"\uD800 \udc00\ud83d\ude00"`, `"\ud800 \udc00\ud83d\ude00"`},
		{`{"😀":1,"\uffff":2,"z":3}`, `{"z":3,"\uffff":2,"\ud83d\ude00":1}`},
		{`{"\ue000":1,"\ud800":2,"\ud83d\ude00":3}`, `{"\ud800":2,"\ue000":1,"\ud83d\ude00":3}`},
		{`[1.0,1e22,1E2,-0,-0.0,5e-324,0.0001,0.00001]`, `[1.0,1e+22,100.0,0,-0.0,5e-324,0.0001,1e-05]`},
		{`[1e15,1e16,1e999,12345678901234567890123]`, `[1000000000000000.0,1e+16,Infinity,12345678901234567890123]`},
	} {
		input, want := c[0], c[1]
		if got := string(mustParse(t, input).Canonical()); got != want {
			t.Errorf("%s\n got %s\nwant %s", input, got, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for input, want := range map[string]string{
		"  ":                                    "empty",
		"\"\xff\"":                              "not UTF-8",
		`{"a":[{"b":1,"\u0062":2}]}`:            `"b" appears twice`,
		`{"a":1} {}`:                            "more follows",
		`{"a":`:                                 "not JSON",
		`]`:                                     "not JSON",
		strings.Repeat("[", 10_001):             "max depth",
		"[" + strings.Repeat("0,", maxCommas+1): "more than 20000000 commas",
	} {
		if _, err := Parse([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.40q) = %v, want %q", input, err, want)
		}
	}
	mustParse(t, strings.Repeat("[", 10_000)+strings.Repeat("]", 10_000)).Canonical()
}

func randomJSON(r *rand.Rand, depth int) string {
	text := func() string {
		pieces := []string{"a", "Z", " ", "é", "\u007f", "😀", "\uffff", `\n`, `\"`, `\\`, `\/`,
			`\u0000`, `\ud83d`, `\ude00`, `\u00E9`, "}", ","}
		s := ""
		for range r.IntN(5) {
			s += pieces[r.IntN(len(pieces))]
		}
		return s
	}
	var parts []string
	switch kind := r.IntN(4 + 2*min(depth, 1)); kind {
	case 0:
		return `"` + text() + `"`
	case 1:
		return strconv.FormatFloat(math.Float64frombits(r.Uint64()&^(1<<52)), 'e', -1, 64)
	case 2:
		return fmt.Sprintf("%d.%de%d", r.IntN(200)-100, r.IntN(1000), r.IntN(40)-20)
	case 3:
		return []string{"true", "null", "-0", fmt.Sprint(r.Int64())}[r.IntN(4)]
	case 4:
		for range r.IntN(4) {
			parts = append(parts, randomJSON(r, depth-1))
		}
		return "[" + strings.Join(parts, " ,") + "]"
	}
	for i := range r.IntN(5) {
		parts = append(parts, fmt.Sprintf(`"%s%d" : %s`, text(), i, randomJSON(r, depth-1)))
	}
	return "{ " + strings.Join(parts, ",") + " }"
}

func TestAgreesWithPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("no python3")
	}
	var input, got []byte
	for r, i := rand.New(rand.NewPCG(1, 2)), 0; i < 5000; i++ {
		value := mustParse(t, randomJSON(r, 3))
		input = append(append(input, value...), '\n')
		got = fmt.Appendf(got, "%s\n%s\n", value.Canonical(), value.Dumps())
	}
	python := exec.Command("python3", "-c", `
import json, sys
for line in sys.stdin.buffer:
    print(json.dumps(json.loads(line), sort_keys=True, separators=(",", ":")), json.dumps(json.loads(line)), sep="\n")`)
	python.Stdin = bytes.NewReader(input)
	want, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Error(diff)
	}
}

// rebuild reads a value through this package's accessors alone.
func rebuild(v Value) any {
	switch {
	case v.IsObject():
		object := map[string]any{}
		for name, member := range v.Object() {
			object[name] = rebuild(member)
		}
		return object
	case v.IsArray():
		array := []any{}
		for _, element := range v.Array() {
			array = append(array, rebuild(element))
		}
		return array
	case v.IsString():
		return v.Text()
	case v.Is("true") || v.Is("false"):
		return v.Is("true")
	case !v.Exists():
		return nil
	}
	number, _ := v.Number()
	return number
}

func FuzzParse(f *testing.F) {
	for r, i := rand.New(rand.NewPCG(3, 4)), 0; i < 200; i++ {
		f.Add([]byte(randomJSON(r, 3)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := Parse(data)
		var want any
		if err != nil || json.Unmarshal(data, &want) != nil { // The latter refuses numbers out of range.
			return
		}
		if diff := cmp.Diff(want, rebuild(value)); diff != "" {
			t.Error(diff)
		}
		canonical := mustParse(t, string(value.Canonical()))
		if diff := cmp.Diff(want, rebuild(canonical)); diff != "" || !bytes.Equal(canonical.Canonical(), canonical) {
			t.Errorf("%s is not a fixed point, or means something else: %s", canonical, diff)
		}
	})
}

package tally

import (
	"strings"
	"testing"

	"hermes-tools/shared/hermestest"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/groups"
)

// The other tests of this package's work are in package job, where they run on files.
func TestGroupLimits(t *testing.T) {
	defer func(real groups.Limits) { limits = real }(limits)
	limits = groups.Limits{Groups: 3, KeyBytes: 20}
	for _, c := range []struct{ source, report, tooManyIn string }{
		{"A,1\nB,1\nC,1", "A,1,1\nB,1,1\nC,1,1", ""},
		{"A,1\nB,1\nC,1\nD,1", "", "source"},
		{strings.Repeat("x", 21) + ",1", "", "source"},
		{"A,1\nB,1\nC,1", "D,1,1", "report"},
	} {
		job := &contract.Contract{GroupBy: []string{"k"}, Sum: []string{"x"}}
		source, err := Open(job, strings.NewReader("k,x\n"+c.source))
		hermestest.Must(t, err)
		file, err := "source", source.Count()
		if err == nil {
			file = "report"
			_, err = source.Compare(strings.NewReader("k,row_count,x\n"+c.report), 1)
		}
		if e := blocked.As(err); (err == nil) != (c.tooManyIn == "") {
			t.Errorf("%+v: got %v", c, err)
		} else if err != nil && (e.Code != blocked.TooManyGroups || file != c.tooManyIn) {
			t.Errorf("%+v: got %v in the %s", c, err, file)
		}
	}
}

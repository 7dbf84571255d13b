package jobdir

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"hermes-tools/shared/hermestest"
	"hermes-tools/tallyseal/internal/fault"
)

func TestAChangeDuringTheReadBlocks(t *testing.T) {
	rewrite := func(content string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(content), 0o600) }
	}
	for name, change := range map[string]func(path string) error{
		"rewritten": rewrite("ABCDEF"),
		"grown":     rewrite("abcdefg"),
		"cut":       rewrite("abc"),
	} {
		path := filepath.Join(t.TempDir(), "report.csv")
		hermestest.Must(t, rewrite("abcdef")(path))
		hermestest.Must(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0))) // clocks are too coarse to rely on here
		dir, err := Open(filepath.Dir(path))
		hermestest.Must(t, err)
		defer dir.Close()
		file, err := dir.Open("report.csv")
		hermestest.Must(t, err)
		defer file.Close()
		_, err = io.ReadFull(file, make([]byte, 2))
		hermestest.Must(t, errors.Join(err, change(path)))
		_, err = file.Digest()
		if f, ok := errors.AsType[*fault.Fault](err); !ok || f.Code != fault.FileChanged {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

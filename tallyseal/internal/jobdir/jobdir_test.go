package jobdir

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"hermes-tools/shared/hermestest"
	"hermes-tools/tallyseal/internal/blocked"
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
		hermestest.Must(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0))) // The clock is too coarse for this test.
		file, err := Open(filepath.Split(path))
		hermestest.Must(t, err)
		defer file.Close()
		_, err = io.ReadFull(file, make([]byte, 2))
		hermestest.Must(t, errors.Join(err, change(path)))
		_, err = file.Digest()
		if e := blocked.As(err); e == nil || e.Code != blocked.FileChanged {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

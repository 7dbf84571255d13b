//go:build unix

package alert

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"hermes-tools/shared/hermestest"
)

func TestAProgramThatHangsIsStoppedWithItsChildren(t *testing.T) {
	a := Alert{Dir: t.TempDir()}
	hermestest.Must(t, a.Set([]string{"sh", "-c", "sleep 600 & echo started; wait"}))
	reader, writer, err := os.Pipe()
	hermestest.Must(t, err)
	defer reader.Close()
	ctx, timeOut := context.WithCancel(t.Context())
	go func() {
		_, _ = reader.Read(make([]byte, 1))
		timeOut()
	}()
	if err := a.Run(ctx, "", writer); err == nil || !strings.Contains(a.LastFailure().Reason, "was stopped") {
		t.Errorf("got %v and %+v", err, a.LastFailure())
	}
	writer.Close()
	_, err = io.ReadAll(reader) // This ends only once the child has let go of the pipe.
	hermestest.Must(t, err)
}

func TestTheCommandStaysPrivate(t *testing.T) {
	a := Alert{Dir: t.TempDir()}
	program := a.Dir + "/SECRET"
	hermestest.Must(t, os.WriteFile(program, nil, 0o700))
	hermestest.Must(t, a.Set([]string{program}))
	if info, err := os.Stat(a.configPath()); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
	hermestest.Must(t, os.Remove(program))
	if err := a.Run(t.Context(), "", nil); err == nil || strings.Contains(a.LastFailure().Reason, "SECRET") {
		t.Errorf("got %v and %+v", err, a.LastFailure())
	}
}

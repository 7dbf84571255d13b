package cli

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

func TestProgressIsShownAndErased(t *testing.T) {
	screen, terminal := io.Pipe()
	stop := showProgress(terminal, "source.csv", 4e9, func() int64 { return 1e9 })
	shown := bufio.NewReader(screen)
	line, _ := shown.ReadString('B')
	if want := "\rreading source.csv:  25% of 4000 MB"; line != want {
		t.Errorf("got %q, want %q", line, want)
	}
	go func() {
		stop()
		terminal.Close()
	}()
	if rest, _ := io.ReadAll(shown); !strings.HasSuffix(string(rest), "\r"+strings.Repeat(" ", len(line))+"\r") {
		t.Errorf("the line is not erased: %q", rest)
	}
}

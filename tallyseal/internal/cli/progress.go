package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"hermes-tools/tallyseal/internal/job"
	"hermes-tools/tallyseal/internal/jobdir"
)

const progressInterval = 500 * time.Millisecond

// progressOnTerminal returns nil unless standard error is a terminal.
func progressOnTerminal() job.Progress {
	if !isTerminal(os.Stderr) {
		return nil
	}
	return func(file *jobdir.File) (stop func()) {
		return showProgress(os.Stderr, printable(file.Name), file.Size(), file.Progress)
	}
}

// showProgress keeps one line up to date, from the first interval on, until stop erases it.
func showProgress(terminal io.Writer, name string, size int64, read func() int64) (stop func()) {
	done := make(chan struct{})
	var shown sync.WaitGroup
	shown.Go(func() {
		for width := 0; ; {
			select {
			case <-time.After(progressInterval):
				percent := 100 * read() / max(size, 1)
				width, _ = fmt.Fprintf(terminal, "\rreading %s: %3d%% of %d MB", name, percent, size/1e6)
			case <-done:
				if width > 0 {
					fmt.Fprintf(terminal, "\r%*s\r", width, "")
				}
				return
			}
		}
	})
	return func() {
		close(done)
		shown.Wait()
	}
}

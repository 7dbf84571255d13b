package cli

import (
	"fmt"
	"time"

	"hermes-tools/cost-sentinel/internal/sentinel"
)

// newProgress returns a function that tells of a long catch-up on stderr, once a second.
func (a *app) newProgress() sentinel.Progress {
	last := time.Now()
	return func(profile string, done, total int) {
		if time.Since(last) >= time.Second && a.program == sentinel.Name { // A chat gets only the answer.
			fmt.Fprintf(a.Stderr, "%s: reading Hermes's history of profile %s: %d of %d sessions\n",
				sentinel.Name, profile, done, total)
			last = time.Now()
		}
	}
}

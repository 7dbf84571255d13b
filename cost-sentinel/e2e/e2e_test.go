// Package e2e tests the real binary, on real ledgers, from the outside.
package e2e

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

func TestDocs(t *testing.T) {
	t.Parallel()
	hermestest.RunDocs(t, kit.Name, "export HERMES_TIMEZONE="+kit.NoonZone)
}

func newHome(t *testing.T) *kit.Home {
	t.Parallel()
	return kit.NewHome(t)
}

// blocking returns an install in block mode, with the arguments of `set`.
func blocking(t *testing.T, limit ...string) *kit.Home {
	home := newHome(t)
	home.Run(append([]string{"set"}, limit...)...)
	home.Run("block")
	return home
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// race has 16 hooks, spread over the homes, make calls of ten cents until each is refused. It
// returns how many they made.
func race(homes ...*kit.Home) int64 {
	var made atomic.Int64
	var ready, done sync.WaitGroup
	ready.Add(16)
	for n := range 16 {
		done.Go(func() {
			hook, session := homes[n%len(homes)].Hook(), fmt.Sprint("s", n)
			defer hook.Close()
			hook.Send(kit.Event("pre_llm_call", session, ""))
			ready.Done()
			ready.Wait()
			for i := 0; hook.Admits(session, fmt.Sprint(session, "-", i), kit.Extra{"approx_input_tokens": 10}); i++ {
				time.Sleep(20 * time.Millisecond) // the model at work
				hook.Book(session, fmt.Sprint(session, "-", i), "0.10")
				made.Add(1)
			}
		})
	}
	done.Wait()
	return made.Load()
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	hermestest.Must(t, err)
	return string(text)
}

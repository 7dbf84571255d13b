// Package e2e tests the real binary, on real ledgers, from the outside.
package e2e

import (
	"crypto/rand"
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

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never: " + what)
		}
	}
}

// race has 16 hooks, spread over the homes, make calls of ten cents until each is refused. It
// returns how many they made, and whether a gate took as long as it may wait for a shared database.
func race(homes ...*kit.Home) (calls int64, late bool) {
	var made atomic.Int64
	var slow atomic.Bool
	var ready, done sync.WaitGroup
	ready.Add(16)
	for n := range 16 {
		done.Go(func() {
			hook, session := homes[n%len(homes)].Hook(), fmt.Sprint("s", n)
			defer hook.Close()
			hook.Send(kit.Event("pre_llm_call", session, ""))
			ready.Done()
			ready.Wait()
			for {
				id, asked := rand.Text(), time.Now()
				admitted := hook.Admits(session, id, kit.Extra{"approx_input_tokens": 10})
				slow.CompareAndSwap(false, time.Since(asked) >= 200*time.Millisecond)
				if !admitted {
					return
				}
				time.Sleep(20 * time.Millisecond) // This stands for the time that the model takes.
				hook.Record(session, id, "0.10")
				made.Add(1)
			}
		})
	}
	done.Wait()
	return made.Load(), slow.Load()
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	hermestest.Must(t, err)
	return string(text)
}

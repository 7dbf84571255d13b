package hermes_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermes"
	"hermes-tools/shared/hermestest"
)

// note is the event of a tool that keeps an id and drops all else. The id "?" asks how many are stored.
type note struct{ ID string }

type notebook struct {
	hermes.Handler[note]
	locked atomic.Bool
	tries  atomic.Int64
	hang   sync.RWMutex

	mu  sync.Mutex
	ids []string
}

func newNotebook(t *testing.T) *notebook {
	n := new(notebook)
	n.Handler = hermes.Handler[note]{
		Pending: filepath.Join(t.TempDir(), "pending"),
		Parse: func(raw []byte) (event *note, err error) {
			return event, json.Unmarshal(raw, &event)
		},
		Apply:      n.apply,
		IsQuestion: func(event *note) bool { return event.ID == "?" },
		Refusal:    func(cause error) string { return "cannot check: " + cause.Error() },
	}
	return n
}

func (n *notebook) apply(event *note, _ bool) (hermes.Reply, error) {
	n.tries.Add(1)
	n.hang.RLock()
	defer n.hang.RUnlock()
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.locked.Load():
		return hermes.Reply{}, errors.New("locked")
	case event.ID == "?":
		return hermes.Reply{Notice: fmt.Sprint(len(n.ids))}, nil
	case event.ID == "bad":
		return hermes.Reply{}, hermes.Unstorable(errors.New("too long"))
	case event.ID == "panic":
		panic("oops")
	case !slices.Contains(n.ids, event.ID):
		n.ids = append(n.ids, event.ID)
	}
	return hermes.Reply{}, nil
}

func (n *notebook) stored() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.ids)
}

// start runs a kept hook. It returns a function that sends it an event, and one that ends it.
func (n *notebook) start(t *testing.T) (send func(id string) string, end func()) {
	in, events := io.Pipe()
	replies, out := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() { n.Serve(in, out) })
	lines := bufio.NewScanner(replies)
	end = func() { events.Close(); running.Wait() }
	t.Cleanup(end)
	return func(id string) string {
		fmt.Fprintf(events, `{"ID":%q,"result":"a secret"}`, id)
		lines.Scan()
		return lines.Text()
	}, end
}

func (n *notebook) pendingText(t *testing.T) (all string) {
	files, err := filepath.Glob(filepath.Join(n.Pending, "*.*"))
	hermestest.Must(t, err)
	for _, file := range files {
		text, _ := os.ReadFile(file)
		all += string(text)
	}
	return all
}

func expect(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain")
		}
	}
}

func TestLockedDatabaseKeepsOnlyWhatWouldBeStored(t *testing.T) {
	n := newNotebook(t)
	n.locked.Store(true)
	write(t, filepath.Join(n.Pending, "1000000000000000000-a.json"), `{"ID":"old","result":"a secret"}`)
	send, _ := n.start(t)
	expect(t, `{"waiting":"locked"}`, send("new"))
	expect(t, `{"action":"block","message":"cannot check: locked","error":"locked","retry":true}`, send("?"))
	expect(t, `{"ID":"old"}{"ID":"new"}`, n.pendingText(t))
	expect(t, 2, hermes.ReadBacklog(n.Pending).Waiting)

	n.locked.Store(false)
	eventually(t, func() bool { return n.pendingText(t) == "" })
	expect(t, []string{"old", "new"}, n.stored())
}

func TestQuestionFollowsAllThatWaits(t *testing.T) {
	n := newNotebook(t)
	for i := range 300 {
		write(t, filepath.Join(n.Pending, fmt.Sprintf("1%018d-a.json", i)), fmt.Sprintf(`{"ID":"%d"}`, i))
	}
	send, _ := n.start(t)
	expect(t, `{"notice":"300"}`, send("?"))
}

func TestHungDatabaseIsTriedOnce(t *testing.T) {
	t.Parallel()
	n := newNotebook(t)
	n.hang.Lock()
	defer n.hang.Unlock()
	send, end := n.start(t)
	for i := range 200 { // With a timeout for each, the test itself would time out.
		expect(t, `{"waiting":"the database did not answer in time"}`, send(fmt.Sprint(i)))
	}
	if reply := send("?"); !strings.Contains(reply, `"action":"block"`) {
		t.Errorf("got %s, want a refusal", reply)
	}
	end()
	expect(t, []any{int64(1), 200}, []any{n.tries.Load(), hermes.ReadBacklog(n.Pending).Waiting})
}

func TestEventThatCanNeverBeStoredBlocksNothing(t *testing.T) {
	n := newNotebook(t)
	for i, text := range []string{`{"ID":"bad"}`, `{"ID":"panic"}`, `{"ID":"cut`, `{"ID":"a"}`} {
		write(t, filepath.Join(n.Pending, fmt.Sprintf("1%018d-a.json", i)), text)
	}
	send, _ := n.start(t)
	expect(t, []string{`{"error":"too long","retry":false}`, "{}"}, []string{send("bad"), send("b")})
	expect(t, []string{"a", "b"}, n.stored())

	backlog := hermes.ReadBacklog(n.Pending)
	var reasons []string
	for _, aside := range backlog.SetAside {
		if _, err := os.Stat(strings.TrimSuffix(aside.File, ".reason")); err != nil {
			t.Errorf("the event is not kept: %v", err)
		}
		reasons = append(reasons, aside.Reason)
	}
	expect(t, []string{"too long", "internal error: oops", "malformed event: not a JSON object", "too long"}, reasons)
	if lines := backlog.Lines(); len(lines) != 1 || !strings.Contains(lines[0], `4 (the last: "too long")`) {
		t.Errorf("status says %q", lines)
	}
}

func TestEventsWithNoRoomAreHeldAndCounted(t *testing.T) {
	for name, mend := range map[string]func(*notebook){
		"room again":       func(n *notebook) { os.Remove(n.Pending) },
		"database is free": func(n *notebook) { n.locked.Store(false) },
		"never":            nil,
	} {
		t.Run(name, func(t *testing.T) {
			n := newNotebook(t)
			n.locked.Store(true)
			write(t, n.Pending, "a file, so that nothing can be written below it")
			send, end := n.start(t)
			send("a")
			send("b")
			if mend == nil {
				end()
				expect(t, 2, hermes.ReadBacklog(n.Pending).Lost)
				return
			}
			mend(n)
			eventually(t, func() bool { return len(n.stored())+hermes.ReadBacklog(n.Pending).Waiting == 2 })
			end()
			n.locked.Store(false)
			hermestest.Must(t, n.TakeIn())
			expect(t, []any{[]string{"a", "b"}, 0}, []any{n.stored(), hermes.ReadBacklog(n.Pending).Lost})
		})
	}
}

func TestNoEventIsLostOrReordered(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	n := newNotebook(t)
	send, end := n.start(t)
	var want []string
	var commands sync.WaitGroup
	for i := range 400 {
		switch random.IntN(12) {
		case 0:
			n.locked.Store(random.IntN(2) == 0)
		case 1:
			commands.Go(func() { _ = n.TakeIn() })
		case 2:
			end()
			send, end = n.start(t)
		}
		want = append(want, fmt.Sprint(i))
		send(want[i])
	}
	end()
	commands.Wait()
	n.locked.Store(false)
	hermestest.Must(t, n.TakeIn())
	expect(t, want, n.stored())
}

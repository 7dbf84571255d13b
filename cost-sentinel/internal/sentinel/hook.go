package sentinel

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// handlers has the function that applies each kind of event, inside a transaction.
var handlers = map[string]func(*Sentinel, *ledger.Tx, *event) hermes.Reply{
	turnQuestion:          (*Sentinel).gateTurn,
	requestQuestion:       (*Sentinel).gateRequest,
	"post_api_request":    (*Sentinel).recordMain,
	"post_auxiliary_call": (*Sentinel).recordSide,
	"llm_release":         (*Sentinel).recordFailure,
	"api_request_error":   (*Sentinel).recordFailure,
	"on_session_end":      (*Sentinel).endTurn,
	"cost_update":         (*Sentinel).updateCost,
	"subagent_start":      (*Sentinel).linkSubagent,
	"post_compaction":     (*Sentinel).linkCompacted,
}

const (
	catchUpInterval = 15 * time.Second       // catchUpInterval is the least time between a hook's catch-ups.
	catchUpWait     = 250 * time.Millisecond // catchUpWait is how long the gate waits for one.
	// A question waits until the Python plugin's calls of this long ago are imported. That plugin had only a daily
	// limit, and no day is longer.
	longestDay = 26 * time.Hour
)

// Hook answers one profile's events. It opens the ledger when it first needs it, and anew after a failure, so that a
// repair takes effect without a restart.
type Hook struct {
	hermes.Handler[event]
	home     hermes.Home
	now      func() time.Time
	sentinel *Sentinel

	lastCatchUp time.Time
	catchingUp  sync.Mutex // catchingUp is locked while a catch-up runs in the background.
}

// NewHook returns the hook of a profile.
func NewHook(home hermes.Home, now func() time.Time) *Hook {
	h := &Hook{home: home, now: now}
	h.Handler = newHandler(home, now, h.apply)
	h.IsQuestion, h.Refusal, h.Close = (*event).isQuestion, h.refusal, h.close
	return h
}

// newHandler returns a handler that parses a profile's events and gives them to apply.
func newHandler(
	home hermes.Home, now func() time.Time, apply func(*event) (hermes.Reply, error),
) hermes.Handler[event] {
	return hermes.Handler[event]{
		Pending: home.PendingDir(Name),
		Parse: func(text []byte) (*event, error) {
			e, err := parseEvent(text)
			if e != nil {
				e.stamp(text, home.Profile, now())
			}
			return e, err
		},
		Apply: func(e *event, late bool) (hermes.Reply, error) {
			e.replyUnread = e.replyUnread || late
			reply, err := apply(e)
			if ledger.IsRejected(err) {
				err = hermes.Unstorable(err)
			}
			return reply, err
		},
	}
}

func (h *Hook) apply(e *event) (reply hermes.Reply, err error) {
	if h.sentinel != nil && h.sentinel.Ledger.Moved() {
		h.close()
	}
	if h.sentinel == nil {
		if h.sentinel, err = open(h.home, h.now, hookBusyTimeout); err != nil {
			return reply, err
		}
	}
	if e.isQuestion() {
		err = h.prepareGate()
	}
	if err == nil {
		reply, err = h.sentinel.handle(e)
	}
	if err != nil && !ledger.IsLocked(err) && !ledger.IsRejected(err) {
		h.close()
	}
	return reply, err
}

// prepareGate gives the ledger the calls that a question must not overlook.
func (h *Hook) prepareGate() error {
	s := h.sentinel
	if since := budget.Seconds(h.now().Add(-longestDay)); s.Ledger.NeedsSync(since) {
		// The ledger works without its copies, and `status` tells what is wrong with them.
		if err := s.Ledger.Sync(since); ledger.IsLocked(err) && s.Ledger.NeedsSync(since) {
			return err
		}
	}
	// Trouble with a folder must not close the gate, but a ledger that cannot take events would let too much through.
	if problem, failed := errors.AsType[*ledger.Error](s.takeIn()); failed {
		return problem
	}
	h.catchUpSoon()
	return nil
}

// catchUpSoon starts a catch-up in the background if one is due, and waits for it briefly.
func (h *Hook) catchUpSoon() {
	if time.Since(h.lastCatchUp) < catchUpInterval || !h.catchingUp.TryLock() {
		return
	}
	h.lastCatchUp = time.Now()
	s, done := h.sentinel, make(chan struct{})
	go func() { // It reports no failure, because a command meets the same one and shows it.
		defer h.catchingUp.Unlock()
		defer close(done)
		if s.Ledger.FinishRename() != nil || s.Ledger.ImportOriginal(0) != nil {
			return
		}
		if recorded, _ := s.catchUp(nil); recorded {
			s.Fleet.SendSoon()
		}
	}()
	select {
	case <-done:
	case <-time.After(catchUpWait):
	}
}

// refusal returns what to answer when the gate does not work. Only block mode refuses then.
func (h *Hook) refusal(cause error) string {
	if mode, _ := ledger.ReadMode(dataDir(h.home)); mode != budget.Block {
		return ""
	}
	return fmt.Sprintf("cost-sentinel stopped this request, because it is in block mode and could not check the "+
		"budget: %v.\nMend that, or run `/cost warn` (in a shell: `cost-sentinel warn`) to go on without a hard "+
		"limit. Then send your prompt again.", cause)
}

func (h *Hook) close() {
	if h.sentinel == nil {
		return
	}
	h.sentinel.Ledger.Interrupt()
	h.catchingUp.Lock()
	defer h.catchingUp.Unlock()
	h.sentinel.Close()
	h.sentinel, h.lastCatchUp = nil, time.Time{}
}

// takeIn stores the events that wait in any profile's pending/ folder, since they all count against one budget.
func (s *Sentinel) takeIn() error {
	homes, err := profiles(s.Home)
	for _, home := range homes {
		handler := newHandler(home, s.now, s.inProfile(home).handle)
		moveWaiting(filepath.Join(home.DataDir(Name), "waiting"), handler.Pending)
		err = errors.Join(err, handler.TakeIn())
	}
	return err
}

// moveWaiting moves the events that release 0.1.0 kept in a folder of its own to pending/, whose format they have.
func moveWaiting(waiting, pending string) {
	files, err := os.ReadDir(waiting)
	if err != nil || os.MkdirAll(pending, 0o700) != nil {
		return
	}
	for _, file := range files {
		if id, whole := strings.CutSuffix(file.Name(), ".v1.json"); whole {
			_ = os.Rename(filepath.Join(waiting, file.Name()), filepath.Join(pending, "0-"+id+".event"))
		}
	}
	os.Remove(waiting)
}

// handle applies an event in one transaction, and keeps the other machines informed.
func (s *Sentinel) handle(e *event) (reply hermes.Reply, err error) {
	apply := func() error {
		return s.updateAndAlert(e, func(tx *ledger.Tx) {
			tx.SetLastEvent(s.Home.Profile)
			reply = handlers[e.Name](s, tx, e)
		})
	}
	if e.isQuestion() {
		err = s.Fleet.Gate(e.fleetQuestion(), apply)
	} else {
		err = apply()
		s.Fleet.SendSoon()
	}
	return reply, err
}

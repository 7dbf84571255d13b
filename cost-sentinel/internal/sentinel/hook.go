package sentinel

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/fleet"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// handler deals with one kind of event.
type handler struct {
	apply func(s *Sentinel, tx *ledger.Tx, e *event) hermes.Reply
	asks  bool // it is a question for the gate, and worth nothing later
}

var handlers = map[string]*handler{
	"pre_llm_call":        {apply: (*Sentinel).gateTurn, asks: true},
	"llm_execution":       {apply: (*Sentinel).gateRequest, asks: true},
	"llm_release":         {apply: (*Sentinel).release},
	"post_api_request":    {apply: (*Sentinel).bookMain},
	"post_auxiliary_call": {apply: (*Sentinel).bookSide},
	"api_request_error":   {apply: (*Sentinel).release},
	"on_session_end":      {apply: (*Sentinel).endTurn},
	"cost_update":         {apply: (*Sentinel).correctCost},
	"subagent_start":      {apply: (*Sentinel).linkSubagent},
	"post_compaction":     {apply: (*Sentinel).linkCompacted},
}

// Hook answers one profile's events. It opens the ledger when it first needs it, and anew after
// a failure, so that a repair takes effect without a restart.
type Hook struct {
	hermes.Handler[event]
	home     hermes.Home
	now      func() time.Time
	sentinel *Sentinel
}

// NewHook returns the hook of a profile.
func NewHook(home hermes.Home, now func() time.Time) *Hook {
	h := &Hook{home: home, now: now}
	h.Handler = newHandler(home, now, h.apply)
	h.IsQuestion = func(e *event) bool { return handlers[e.Name].asks }
	h.Refusal, h.Close = h.refusal, h.close
	return h
}

// newHandler returns what is needed to take in a profile's events.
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
			e.unseen = e.unseen || late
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
	s := h.sentinel
	if handlers[e.Name].asks && s.Ledger.NeedsSync() {
		_ = s.Ledger.Sync() // fleet.db works without the copies, and status tells what is wrong with them.
	}
	if reply, err = s.handle(e); err != nil && !ledger.IsLocked(err) && !ledger.IsRejected(err) {
		h.close()
	}
	return reply, err
}

func (h *Hook) refusal(cause error) string {
	if mode, _ := ledger.ReadMode(dataDir(h.home)); mode != budget.Block {
		return ""
	}
	return fmt.Sprintf("cost-sentinel stopped this request: it is in block mode and could not check the budget. %v.\n"+
		"Mend that, or run `/cost warn` (in a shell: `cost-sentinel warn`) to go on without a hard limit. "+
		"Then send your prompt again.", cause)
}

func (h *Hook) close() {
	if h.sentinel != nil {
		h.sentinel.Close()
		h.sentinel = nil
	}
}

// takeIn stores the events that wait in any profile's folder, since they all count against one budget.
func (s *Sentinel) takeIn() error {
	homes, err := profiles(s.Home)
	for _, home := range homes {
		owner := &Sentinel{Home: home, Ledger: s.Ledger, Fleet: s.Fleet}
		handler := newHandler(home, s.now, owner.handle)
		moveWaiting(filepath.Join(home.DataDir(Name), "waiting"), handler.Pending)
		err = errors.Join(err, handler.TakeIn())
	}
	return err
}

// moveWaiting hands the events that release 0.1.0 kept in a folder of its own to pending/, whose format they have.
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

func (s *Sentinel) handle(e *event) (reply hermes.Reply, err error) {
	if !handlers[e.Name].asks {
		defer s.Fleet.Notify()
		return s.transact(e)
	}
	// Trouble with a folder must not close the gate, but a ledger that lacks its events would let too much through.
	if problem, failed := errors.AsType[*ledger.Error](s.takeIn()); failed {
		return reply, problem
	}
	s.catchUpSoon()
	err = s.Fleet.Gate(e.fleetQuestion(), func() (err error) {
		reply, err = s.transact(e)
		return err
	})
	return reply, err
}

// fleetQuestion returns what the other machines are told of a question. That of a turn holds nothing.
func (e *event) fleetQuestion() fleet.Question {
	if e.Name != "llm_execution" {
		return nil
	}
	return func(tx *ledger.Tx) (budget.Hold, string) {
		hold, free := holdFor(tx, e)
		if free {
			return hold, ""
		}
		return hold, string(e.Extra.Model)
	}
}

func (s *Sentinel) transact(e *event) (reply hermes.Reply, err error) {
	err = s.Ledger.Update(func(tx *ledger.Tx) {
		tx.Heard(s.Home.Profile)
		reply = handlers[e.Name].apply(s, tx, e)
	})
	if err == nil && e.alerts != nil {
		AlertOf(s.Home).Start(strings.Join(e.alerts, "\n"))
	}
	e.alerts = nil
	return reply, err
}

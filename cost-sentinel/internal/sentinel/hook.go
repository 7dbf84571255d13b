package sentinel

import (
	"fmt"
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
	"api_request_error":   {apply: (*Sentinel).bookError},
	"cost_update":         {apply: (*Sentinel).correctCost},
	"subagent_start":      {apply: (*Sentinel).linkSubagent},
	"post_compaction":     {apply: (*Sentinel).linkCompacted},
}

// Hook answers one profile's events. It opens the ledger when it first needs it, and anew after
// a failure, so that a repair takes effect without a restart.
type Hook struct {
	home     hermes.Home
	now      func() time.Time
	sentinel *Sentinel
	waiting  bool // there may be events to take in
}

// NewHook returns the hook of a profile.
func NewHook(home hermes.Home, now func() time.Time) *Hook { return &Hook{home: home, now: now} }

func (h *Hook) open() (err error) {
	if h.sentinel != nil && h.sentinel.Ledger.Moved() {
		h.drop()
	}
	if h.sentinel == nil {
		h.sentinel, err = open(h.home, h.now, hookBusyTimeout)
		h.waiting = true
	}
	if err == nil && (h.waiting || h.sentinel.Ledger.NeedsSync()) {
		_ = h.sentinel.Ledger.Sync() // fleet.db works without the copies, and status tells what is wrong with them.
	}
	return err
}

// Close ends the hook, for a process that is about to exit.
func (h *Hook) Close() {
	if h.sentinel != nil {
		h.sentinel.Close()
	}
}

// Handle stores an event and answers it.
func (h *Hook) Handle(text []byte) hermes.Reply {
	e, err := parseEvent(text)
	if e == nil {
		return hermes.Reply{Err: err}
	}
	h.identify(e, text)
	reply, err := h.handle(e)
	if err == nil {
		return reply
	}
	reply = hermes.Failed(err, true)
	mode, _ := ledger.ReadMode(dataDir(h.home))
	switch {
	case handlers[e.Name].asks && mode == budget.Block:
		reply.Block = fmt.Sprintf("cost-sentinel stopped this request: it is in block mode and could not check the budget. %v.\n"+
			"Mend that, or run `/cost warn` (in a shell: `cost-sentinel warn`) to go on without a hard limit. Then send your prompt again.", err)
	case !handlers[e.Name].asks && e.Extra.EventID == "":
		// Without the adapter, nobody sends it again.
		h.waiting = keepWaiting(h.home, e) == nil || h.waiting
	}
	return reply
}

// identify gives an event its identity and its time. The adapter's can come hours late; a shell hook's never does.
func (h *Hook) identify(e *event, text []byte) {
	e.Digest, e.Seconds = "", budget.Seconds(h.now())
	if e.Extra.EventID == "" && !handlers[e.Name].asks {
		e.Digest = digest(h.home.Profile, string(text))
	} else if e.Extra.EndedAt > 0 {
		e.unseen = e.Extra.EndedAt < e.Seconds-budget.MaxHold.Seconds() // its chat has moved on
		e.Seconds = min(e.Seconds, e.Extra.EndedAt)
	}
}

func (h *Hook) handle(e *event) (reply hermes.Reply, err error) {
	if err := h.open(); err != nil {
		return reply, err
	}
	if h.waiting {
		if err := h.sentinel.bookWaiting(); err != nil {
			return reply, h.failed(err)
		}
		h.waiting = false
	}
	reply, err = h.sentinel.handle(e)
	return reply, h.failed(err)
}

// failed lets go of a ledger that has failed for any reason but a lock, and returns the error.
func (h *Hook) failed(err error) error {
	if err != nil && !ledger.IsLocked(err) {
		h.drop()
	}
	return err
}

func (h *Hook) drop() {
	h.sentinel.Close()
	h.sentinel = nil
}

func (s *Sentinel) handle(e *event) (reply hermes.Reply, err error) {
	if !handlers[e.Name].asks {
		defer s.Fleet.Notify()
		return s.transact(e)
	}
	s.catchUpSoon()
	err = s.Fleet.Gate(e.fleetQuestion(), func(held budget.NanoUSD) (err error) {
		e.fleetHeld = held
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
	return reply, err
}

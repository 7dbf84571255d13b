package session

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/disk"
)

const (
	backgroundDelay = 50 * time.Millisecond // A burst of calls starts one sender.
	idleCheck       = 5 * time.Minute       // A gateway may get no event after its last cron run.
)

// hook is one run of the hook command. Beside its answers, it starts senders and wraps idle sessions.
type hook struct {
	*Profile
	mu        sync.Mutex // It guards the database and the next two fields.
	due       bool
	turnEnded bool
}

// Serve records the events of in, and answers each on out. It never waits for Zambo.
func Serve(home hermes.Home, in io.Reader, out io.Writer) {
	settings, err := LoadSettings(home)
	h := &hook{Profile: &Profile{Settings: settings, Home: home}}
	if err != nil {
		h.note(fmt.Errorf("calls are recorded, but it sends nothing until this is mended: %w", err))
	}
	handler := h.handler()
	handler.Apply, handler.Close = h.handle, h.close
	go h.watchIdle()
	handler.Serve(in, out)
}

// watchIdle sends nothing, since the settings may have changed meanwhile. Nor does it open the database again, which
// would bring back the folder of a profile that has been deleted or renamed.
func (h *hook) watchIdle() {
	for range time.Tick(idleCheck) {
		h.mu.Lock()
		if h.Store != nil && !h.Store.Replaced() {
			_ = h.WrapIdle(idlePerTurn) // The next command that needs the session will report what is wrong.
		}
		h.mu.Unlock()
	}
}

func (h *hook) handle(e *event, late bool) (reply hermes.Reply, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	wasOpen := h.Store != nil
	if err = h.open(); err == nil {
		if !wasOpen {
			h.note(h.importPythonOutbox())
		}
		reply, err = h.apply(e)
	}
	if err != nil {
		h.closeStore() // The next try starts afresh, in case the file has been mended.
		return hermes.Reply{}, err
	}
	if !late && len(h.Problems) > 0 && reply.Notice == "" {
		reply.Notice, h.Problems = fmt.Sprintf("%s: %v", Plugin, errors.Join(h.Problems...)), nil
	}
	turnEnded := e.Hook == sessionStarts || e.Hook == turnEnds || e.Hook == sessionEnds
	h.turnEnded = h.turnEnded || turnEnded
	if !h.due && (turnEnded || e.Hook == callEnds && h.Publish) {
		h.due = true
		time.AfterFunc(backgroundDelay, h.background)
	}
	return reply, nil
}

func (h *hook) background() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.due && h.Store != nil {
		if h.Publish && h.Outbox().NeedsSender(h.turnEnded) {
			h.note(h.startSender())
		}
		if h.turnEnded {
			_ = h.WrapIdle(idlePerTurn)
		}
	}
	h.due, h.turnEnded = false, false
}

func (h *hook) close() {
	h.background()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closeStore()
}

// startSender leaves behind a process that holds none of our pipes.
func (h *hook) startSender() error {
	self, err := os.Executable()
	if err == nil {
		sender := exec.Command(self, "flush", "--background")
		sender.Env, sender.SysProcAttr = append(os.Environ(), "HERMES_HOME="+h.Home.Dir), detached()
		if err = sender.Start(); err == nil {
			go func() { _ = sender.Wait() }() // Otherwise it stays a zombie for as long as we run.
			return nil
		}
	}
	return fmt.Errorf("cannot start the sender: %w", err)
}

// Send is the background process that a hook starts.
func Send(home hermes.Home) error {
	settings, err := LoadSettings(home)
	p := &Profile{Settings: settings, Home: home}
	if err != nil || !p.Publish || !disk.Exists(home.DataDir(Plugin)) {
		return err
	}
	if err := p.open(); err != nil {
		return err
	}
	defer p.closeStore()
	return p.Outbox().FlushInBackground()
}

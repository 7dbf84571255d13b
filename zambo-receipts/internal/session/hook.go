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
)

const (
	followUpDelay = 50 * time.Millisecond // The delay lets a burst of calls start only one sender.
	idleInterval  = 5 * time.Minute       // A timer is needed because a gateway may get no event after a cron run.
)

// hook is one run of the hook command. Besides answering events, it starts senders and wraps idle sessions.
type hook struct {
	mu sync.Mutex // mu guards all the other fields.
	*Profile
	followUpDue bool
	turnEnded   bool // turnEnded means that a turn or session has ended, or a session begun, since the last follow-up.
}

// Serve records the events of in, and answers each on out. It never waits for Zambo.
func Serve(home hermes.Home, in io.Reader, out io.Writer) {
	settings, err := LoadSettings(home)
	h := &hook{Profile: newProfile(home, settings)}
	if err != nil {
		h.warn(fmt.Errorf("calls are recorded, but it sends nothing until this is fixed: %w", err))
	}
	handler := h.handler()
	handler.Apply, handler.Close = h.handle, h.close
	go h.watchIdle()
	handler.Serve(in, out)
}

// watchIdle wraps idle sessions from time to time. It sends nothing, since the settings may have changed meanwhile. Nor
// does it open the database again, which would bring back the folder of a profile that has been deleted or renamed.
func (h *hook) watchIdle() {
	for range time.Tick(idleInterval) {
		h.mu.Lock()
		if h.store != nil && !h.store.Replaced() {
			_ = h.wrapIdle(idlePerTurn) // The next command that needs the session will report what is wrong.
		}
		h.mu.Unlock()
	}
}

func (h *hook) handle(e *event, late bool) (reply hermes.Reply, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	wasClosed := h.store == nil
	if err := h.open(); err != nil {
		return reply, err
	}
	if wasClosed {
		h.warn(h.takeOverPythonOutbox())
	}
	if reply, err = h.apply(e); err != nil {
		h.Close() // The next try opens the file afresh, in case it has been repaired.
		return hermes.Reply{}, err
	}
	if !late && len(h.Warnings) > 0 && reply.Notice == "" {
		reply.Notice, h.Warnings = fmt.Sprintf("%s: %v", Plugin, errors.Join(h.Warnings...)), nil
	}
	h.turnEnded = h.turnEnded || e.Hook == sessionStart || e.Hook == turnEnd || e.Hook == sessionEnd
	if !h.followUpDue && (h.turnEnded || e.Hook == callEnd && h.settings.MaySend) {
		h.followUpDue = true
		time.AfterFunc(followUpDelay, h.followUp)
	}
	return reply, nil
}

// followUp does the work after an event that its answer should not wait for.
func (h *hook) followUp() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.followUpDue && h.store != nil {
		if h.settings.MaySend && h.outbox().NeedsSender(h.turnEnded) {
			h.warn(h.startSender())
		}
		if h.turnEnded {
			_ = h.wrapIdle(idlePerTurn)
		}
	}
	h.followUpDue, h.turnEnded = false, false
}

func (h *hook) close() {
	h.followUp()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.Close()
}

// startSender starts a process that runs Send. It can outlive us and Hermes, and holds none of our pipes.
func (h *hook) startSender() error {
	self, err := os.Executable()
	sender := exec.Command(self, "flush", "--background")
	sender.Env, sender.SysProcAttr = append(os.Environ(), "HERMES_HOME="+h.home.Dir), detached()
	if err == nil {
		err = sender.Start()
	}
	if err != nil {
		return fmt.Errorf("cannot start the sender: %w", err)
	}
	go func() { _ = sender.Wait() }() // Otherwise it would stay a zombie for as long as we run.
	return nil
}

// Send sends what is due, in the background process that a hook starts.
func Send(home hermes.Home) error {
	settings, err := LoadSettings(home)
	p := newProfile(home, settings)
	if !settings.MaySend || !p.hasData() {
		return err
	}
	if err := p.open(); err != nil {
		return err
	}
	defer p.Close()
	return p.outbox().FlushInBackground()
}

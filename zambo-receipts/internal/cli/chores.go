package cli

import (
	"os"
	"os/exec"
	"sync/atomic"
	"time"
)

// chores is what a hook does beside its answers: starting a sender, and wrapping idle sessions.
type chores struct {
	*app
	profile    *profile
	call, turn atomic.Bool // what has happened since the last round
	wake       chan struct{}
	closing    chan struct{}
	done       chan struct{}
}

const (
	choresPause = 100 * time.Millisecond // a burst of calls starts one sender
	idleCheck   = 5 * time.Minute        // a gateway may get no event after its last cron run
)

func (a *app) startChores(p *profile) *chores {
	c := &chores{app: a, profile: p, wake: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{})}
	go c.loop()
	return c
}

func (c *chores) afterCall() { c.signal(&c.call) }
func (c *chores) afterTurn() { c.signal(&c.turn) }

func (c *chores) signal(happened *atomic.Bool) {
	happened.Store(true)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// finish does what is still due. It never waits for a sender.
func (c *chores) finish() {
	close(c.closing)
	<-c.done
	c.round()
}

func (c *chores) loop() {
	defer close(c.done)
	for idle := time.Tick(idleCheck); ; {
		select {
		case <-c.closing:
			return
		case <-idle: // nothing is sent here: the settings may have changed since the last event
			c.wrapIdle(c.profile)
		case <-c.wake:
			c.round()
			select {
			case <-c.closing:
			case <-time.After(choresPause):
			}
		}
	}
}

func (c *chores) round() {
	p, call, turn := c.profile, c.call.Swap(false), c.turn.Swap(false)
	if p.Publish && (turn && p.HasWork() || call && p.WantsCall()) && !p.SenderIsWaiting() {
		if err := c.startSender(); err != nil {
			c.warn("cannot start the sender: " + err.Error())
		}
	}
	if turn {
		c.wrapIdle(p)
	}
}

// startSender leaves behind a process that holds none of our pipes.
func (c *chores) startSender() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	sender := exec.Command(self, "flush", "--background", "--profile="+c.app.profile)
	sender.SysProcAttr = detached()
	if err := sender.Start(); err != nil {
		return err
	}
	go func() { _ = sender.Wait() }() // or it stays a zombie for as long as we run
	return nil
}

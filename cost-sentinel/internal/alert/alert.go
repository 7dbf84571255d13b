// Package alert runs the user's own program with a warning on its stdin.
//
// The command can hold a token and runs as the user, so it is kept in a private file of its own, apart from the
// settings that /cost, REST and other machines can reach.
package alert

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/jsonfile"
	"hermes-tools/shared/hermes"
)

// Timeout is how long the program may run.
const Timeout = 30 * time.Second

// DeliverCommand is the hidden subcommand that calls Run for Start.
const DeliverCommand = "deliver-alert"

// environment lists what the program gets of the shell in which it was set. Hermes's own environment holds API
// keys, and its PATH and profile are not the ones that the command was tested with.
var environment = []string{
	"PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR", "HERMES_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy",
	"DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "SYSTEMROOT", "USERPROFILE", "LOCALAPPDATA", "TEMP",
}

// Alert is the alert of one Hermes install.
type Alert struct {
	Dir string // Dir is the install's data folder.
}

type config struct {
	Command []string `json:"command"`
	Env     []string `json:"env"`
}

// Failure is how the last alert went wrong. It says nothing of the command or its output, since chats can read it.
type Failure struct {
	Seconds float64 `json:"ts"`
	Reason  string  `json:"reason"`
}

func (a Alert) configPath() string  { return filepath.Join(a.Dir, "alert.json") }
func (a Alert) failurePath() string { return filepath.Join(a.Dir, "alert-failure.json") }

// Set stores a command, with the full path of its program.
func (a Alert) Set(command []string) error {
	program, err := exec.LookPath(command[0])
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return budget.Invalid("%v; give a program and its arguments as separate words, since no shell is used", err)
	}
	c := config{Command: append([]string{program}, command[1:]...)}
	for _, name := range environment {
		if value, set := os.LookupEnv(name); set {
			c.Env = append(c.Env, name+"="+value)
		}
	}
	return errors.Join(jsonfile.Write(a.configPath(), c), remove(a.failurePath()))
}

// Clear removes the command.
func (a Alert) Clear() error { return errors.Join(remove(a.configPath()), remove(a.failurePath())) }

// IsSet reports whether there is a command.
func (a Alert) IsSet() bool {
	_, err := os.Stat(a.configPath())
	return err == nil
}

// Command returns the command, or nil if none is set.
func (a Alert) Command() ([]string, error) {
	var c config
	err := read(a.configPath(), &c)
	return c.Command, err
}

// LastFailure returns nil unless the last alert failed.
func (a Alert) LastFailure() (failure *Failure) {
	_ = read(a.failurePath(), &failure)
	return failure
}

// Start has a text delivered by a process of its own, which outlives the caller and which the caller need not wait
// for. Hermes often exits right after a refusal.
func (a Alert) Start(home hermes.Home, text string) {
	if !a.IsSet() {
		return
	}
	if err := startDelivery(home, text); err != nil {
		_ = a.record("it could not be started: " + err.Error())
	}
}

func startDelivery(home hermes.Home, text string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	delivery := exec.Command(self, DeliverCommand)
	delivery.Env = append(os.Environ(), "HERMES_HOME="+home.Dir)
	detach(delivery)
	stdin, err := delivery.StdinPipe()
	if err != nil {
		return err
	}
	if err := delivery.Start(); err != nil {
		return err
	}
	// The text is far smaller than a pipe's buffer, so this does not wait for the reader.
	_, err = fmt.Fprintln(stdin, text)
	err = errors.Join(err, stdin.Close())
	go func() { _ = delivery.Wait() }()
	return err
}

// Run runs the command on a text until it ends or ctx does, and puts the outcome on record. Its output goes to a
// file, or with nil nowhere.
func (a Alert) Run(ctx context.Context, text []byte, output *os.File) error {
	var c config
	if err := read(a.configPath(), &c); err != nil || len(c.Command) == 0 {
		return a.record("alert.json cannot be read; set the command again")
	}
	command := exec.CommandContext(ctx, c.Command[0], c.Command[1:]...)
	command.Env, command.Dir, command.Stdin = append([]string{}, c.Env...), a.Dir, bytes.NewReader(text)
	if output != nil {
		command.Stdout, command.Stderr = output, output
	}
	command.WaitDelay = time.Second
	detach(command)
	command.Cancel = func() error { return killGroup(command.Process) }

	err := command.Run()
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return remove(a.failurePath())
	case ctx.Err() != nil:
		return a.record("it did not end in time and was stopped")
	case ran:
		return a.record("it ended with " + exit.String())
	}
	return a.record("it could not be started: " + strings.TrimPrefix(err.Error(), "fork/exec "+c.Command[0]+": "))
}

// record keeps a failure for `status`, and returns it as an error.
func (a Alert) record(reason string) error {
	err := jsonfile.Write(a.failurePath(), Failure{budget.Seconds(time.Now()), reason})
	return errors.Join(errors.New("the alert failed: "+reason), err)
}

func read(path string, value any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

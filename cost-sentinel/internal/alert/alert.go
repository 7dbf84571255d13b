// Package alert runs the user's own program with a warning on its stdin.
//
// The command can hold a token, and it runs with the user's rights. It is therefore kept in a private file of its own,
// apart from the settings that /cost, REST and other machines can reach.
package alert

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/jsonfile"
)

const timeout = 30 * time.Second

const (
	// DeliverCommand is the hidden subcommand that Start runs, with the alert's folder as its argument.
	DeliverCommand = "deliver-alert"
	// TextVariable passes the text to that subcommand. Other users could see it in an argument.
	TextVariable = "COST_SENTINEL_ALERT"
)

// savedVariables are saved from the shell in which the command is set, and are all the environment that the program
// gets. Hermes's own environment holds API keys, and may have another PATH and profile than the user tested with.
var savedVariables = []string{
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

// Failure says how the last alert went wrong. It leaves out the command and its output, since a chat can read it.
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
	for _, name := range savedVariables {
		if value, set := os.LookupEnv(name); set {
			c.Env = append(c.Env, name+"="+value)
		}
	}
	return errors.Join(jsonfile.Write(a.configPath(), c), os.RemoveAll(a.failurePath()))
}

// Clear removes the command.
func (a Alert) Clear() error {
	return errors.Join(os.RemoveAll(a.configPath()), os.RemoveAll(a.failurePath()))
}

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

// Start delivers a text in the background. It uses a process that outlives the caller, since Hermes often exits right
// after a refusal.
func (a Alert) Start(text string) {
	self, _ := os.Executable() // If this fails, so does the start below.
	delivery := exec.Command(self, DeliverCommand, a.Dir)
	delivery.Env = append(os.Environ(), TextVariable+"="+text)
	detach(delivery)
	if err := delivery.Start(); err != nil {
		_ = a.fail("it could not be started: " + err.Error())
		return
	}
	go func() { _ = delivery.Wait() }()
}

// Run runs the command with a text on its stdin, and notes for LastFailure how that went. The command's output goes to
// output, unless that is nil.
func (a Alert) Run(ctx context.Context, text string, output *os.File) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var c config
	if err := read(a.configPath(), &c); err != nil || len(c.Command) == 0 {
		return a.fail("alert.json cannot be read; set the command again")
	}
	command := exec.CommandContext(ctx, c.Command[0], c.Command[1:]...)
	command.Env = append([]string{}, c.Env...) // With nil, it would inherit this process's environment.
	command.Dir, command.Stdin = a.Dir, strings.NewReader(text+"\n")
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
		return os.RemoveAll(a.failurePath())
	case ctx.Err() != nil:
		return a.fail("it did not end in time and was stopped")
	case ran:
		return a.fail("it ended with " + exit.String())
	}
	// The error names the program, which has to stay private.
	return a.fail("it could not be started: " + strings.TrimPrefix(err.Error(), "fork/exec "+c.Command[0]+": "))
}

// fail notes a failure for LastFailure, and returns it as an error.
func (a Alert) fail(reason string) error {
	err := jsonfile.Write(a.failurePath(), Failure{budget.Seconds(time.Now()), reason})
	return errors.Join(errors.New("the alert failed: "+reason), err)
}

// read decodes a JSON file. It leaves value as it is if there is no such file.
func read(path string, value any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

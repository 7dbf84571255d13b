package hermes

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The files of pending/ are named by their time, so that they sort in the order of their events.
const (
	rawSuffix    = ".json"   // The adapter saved this event as it was, because the binary could not run.
	parsedSuffix = ".event"  // This event has been cut down to what will be stored.
	reasonSuffix = ".reason" // This file says why the event of the same name was set aside.
	setAsideDir  = "set-aside"
)

type unstorableError struct{ error }

func (e unstorableError) Unwrap() error { return e.error }

// Unstorable marks an error from Apply as the event's own fault, so that it is set aside and not tried again.
func Unstorable(err error) error { return unstorableError{err} }

func isUnstorable(err error) bool { return errors.As(err, new(unstorableError)) }

// PendingDir returns the folder where a plugin's events wait while its database cannot be written.
func (h Home) PendingDir(plugin string) string { return filepath.Join(h.DataDir(plugin), "pending") }

// TakeIn stores the events that wait in pending/, oldest first. Several processes may do so at once.
func (h Handler[E]) TakeIn() error {
	for names := waiting(h.Pending); len(names) > 0; names = waiting(h.Pending) {
		for i, name := range names {
			if err := h.takeInFile(name); err != nil {
				h.cutDown(names[i:])
				return err
			}
		}
	}
	return nil
}

// takeInFile stores one waiting event and deletes its file, or sets it aside if it can never be stored.
func (h Handler[E]) takeInFile(name string) error {
	event, err := h.load(name)
	if event != nil && err == nil {
		if _, err = h.apply(event, true); err != nil && !isUnstorable(err) {
			return err
		}
	}
	path := filepath.Join(h.Pending, name)
	if err == nil {
		err = os.Remove(path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		h.setAside(name, err)
	}
	// Another process may have cleared the file first, so an error counts only if the file is still there.
	if _, statErr := os.Lstat(path); statErr == nil {
		return fmt.Errorf("cannot clear %s: %w", path, err)
	}
	return nil
}

// cutDown replaces the adapter's raw files with parsed ones, since a raw event can hold texts that we never store.
func (h Handler[E]) cutDown(names []string) {
	for _, name := range names {
		if stem, raw := strings.CutSuffix(name, rawSuffix); raw {
			if event, _ := h.load(name); event != nil && save(h.Pending, stem+parsedSuffix, event) == nil {
				os.Remove(filepath.Join(h.Pending, name))
			}
		}
	}
}

func (h Handler[E]) load(name string) (*E, error) {
	text, err := os.ReadFile(filepath.Join(h.Pending, name))
	if err != nil {
		return nil, err
	}
	if value := jsontext.Value(text); !value.IsValid(lenient) || value.Kind() != '{' {
		return nil, errNotObject
	}
	if strings.HasSuffix(name, rawSuffix) {
		return h.parse(text)
	}
	event := new(E)
	if err := json.Unmarshal(text, event, lenient); err != nil {
		return nil, fmt.Errorf("malformed event: %w", err)
	}
	return event, nil
}

func (h Handler[E]) parse(raw []byte) (event *E, err error) {
	defer recoverAsUnstorable(&err)
	return h.Parse(raw)
}

func (h Handler[E]) apply(event *E, late bool) (reply Reply, err error) {
	defer recoverAsUnstorable(&err)
	return h.Apply(event, late)
}

// recoverAsUnstorable turns a panic into an error. Otherwise one event in pending/ could crash every later process.
func recoverAsUnstorable(err *error) {
	if cause := recover(); cause != nil {
		*err = Unstorable(fmt.Errorf("internal error: %v", cause))
	}
}

// setAside records why an event can never be stored, and moves its file, if it has one, out of the way.
func (h Handler[E]) setAside(name string, reason error) {
	dir := filepath.Join(h.Pending, setAsideDir)
	_ = save(dir, name+reasonSuffix, reason.Error())
	_ = os.Rename(filepath.Join(h.Pending, name), filepath.Join(dir, name))
}

func (h Handler[E]) spool(event *E) error { return save(h.Pending, newName(), event) }

func newName() string {
	return fmt.Sprintf("%d-%s%s", time.Now().UnixNano(), rand.Text()[:8], parsedSuffix)
}

// save writes value as JSON. The file appears whole or not at all.
func save(dir, name string, value any) error {
	text, err := json.Marshal(value, lenient, json.OmitZeroStructFields(true))
	if err != nil {
		return err
	}
	draft := filepath.Join(dir, newName()+".part")
	defer os.Remove(draft)
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(draft, text, 0o600)); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(dir, name))
}

func waiting(pending string) []string { return list(pending, rawSuffix, parsedSuffix) }

// list returns the sorted names in dir that have one of the suffixes. A missing folder has none.
func list(dir string, suffixes ...string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		for _, suffix := range suffixes {
			if strings.HasSuffix(entry.Name(), suffix) {
				names = append(names, entry.Name())
			}
		}
	}
	return names
}

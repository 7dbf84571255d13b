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
	rawSuffix    = ".json"  // an event as an adapter sends it, saved because the binary could not run
	parsedSuffix = ".event" // an event cut down to what will be stored
	lostSuffix   = ".lost"  // an empty file beside pending/, whose name counts the events that found no room
	setAsideDir  = "set-aside"
)

type unstorableError struct{ error }

func (e unstorableError) Unwrap() error { return e.error }

// Unstorable marks an error from Apply as the event's own fault, which no later try can mend.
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
	if _, gone := os.Lstat(path); gone == nil { // Another process may have taken it, which is as good.
		return fmt.Errorf("cannot clear %s: %w", path, err)
	}
	return nil
}

// cutDown rewrites the adapter's files, which can hold texts that we never store.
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
	} else if strings.HasSuffix(name, parsedSuffix) {
		var event *E
		if err := json.Unmarshal(text, &event, lenient); err != nil {
			return nil, fmt.Errorf("malformed event: %w", err)
		}
		return event, nil
	} else if value := jsontext.Value(text); !value.IsValid(lenient) || value.Kind() != '{' {
		return nil, errNotObject
	}
	return h.parse(text)
}

func (h Handler[E]) parse(raw []byte) (event *E, err error) {
	defer recoverAsUnstorable(&err)
	return h.Parse(raw)
}

func (h Handler[E]) apply(event *E, late bool) (reply Reply, err error) {
	defer recoverAsUnstorable(&err)
	return h.Apply(event, late)
}

// recoverAsUnstorable keeps an event in pending/ from ending every process that takes it in.
func recoverAsUnstorable(err *error) {
	if cause := recover(); cause != nil {
		*err = Unstorable(fmt.Errorf("internal error: %v", cause))
	}
}

// setAside records why an event can never be stored, and moves its file, if it has one, out of the way.
func (h Handler[E]) setAside(name string, reason error) {
	dir := filepath.Join(h.Pending, setAsideDir)
	_ = save(dir, name+".reason", reason.Error())
	_ = os.Rename(filepath.Join(h.Pending, name), filepath.Join(dir, name))
}

func newName() string {
	return fmt.Sprintf("%d-%s%s", time.Now().UnixNano(), rand.Text()[:8], parsedSuffix)
}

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

// Backlog is what a tool's `status` shows of the events that are not in its database.
type Backlog struct {
	Waiting  int        `json:"waiting"`
	Lost     int        `json:"lost"`
	SetAside []SetAside `json:"set_aside"`
	dir      string
}

// SetAside is an event that can never be stored.
type SetAside struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// ReadBacklog looks at a pending/ folder.
func ReadBacklog(pending string) Backlog {
	b := Backlog{Waiting: len(waiting(pending)), SetAside: []SetAside{}, dir: pending}
	for _, name := range list(filepath.Dir(pending), lostSuffix) {
		var count int
		_, _ = fmt.Sscanf(name, "%d-", &count)
		b.Lost += count
	}
	for _, name := range list(filepath.Join(pending, setAsideDir), ".reason") {
		aside := SetAside{File: filepath.Join(pending, setAsideDir, name)}
		text, _ := os.ReadFile(aside.File)
		_ = json.Unmarshal(text, &aside.Reason, lenient)
		b.SetAside = append(b.SetAside, aside)
	}
	return b
}

// Lines returns a sentence for each kind of event that is not stored, or none.
func (b Backlog) Lines() (lines []string) {
	if b.Waiting > 0 {
		lines = append(lines, fmt.Sprintf("Events waiting in %s: %d.", b.dir, b.Waiting))
	}
	if b.Lost > 0 {
		lines = append(lines, fmt.Sprintf("Events that could not be written to disk: %d. They are lost if Hermes has "+
			"stopped since; then delete *%s in %s to clear this.", b.Lost, lostSuffix, filepath.Dir(b.dir)))
	}
	if n := len(b.SetAside); n > 0 {
		lines = append(lines, fmt.Sprintf("Events set aside because they can never be stored: %d (the last: %.200q). "+
			"Delete %s to clear this.", n, b.SetAside[n-1].Reason, filepath.Join(b.dir, setAsideDir)))
	}
	return lines
}

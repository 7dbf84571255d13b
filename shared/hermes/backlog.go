package hermes

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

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

// ReadBacklog counts the events that are waiting in a pending/ folder, set aside in it, or lost for lack of room.
func ReadBacklog(pending string) Backlog {
	b := Backlog{Waiting: len(waiting(pending)), SetAside: []SetAside{}, dir: pending}
	for _, name := range list(filepath.Dir(pending), lostSuffix) {
		var count int
		_, _ = fmt.Sscanf(name, "%d-", &count)
		b.Lost += count
	}
	for _, name := range list(filepath.Join(pending, setAsideDir), reasonSuffix) {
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

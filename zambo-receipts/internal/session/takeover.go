package session

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/rawjson"
	"hermes-tools/zambo-receipts/internal/store"
)

const takenOverPrefix = "outbox.taken-over-"

// takeOverPythonOutbox records the calls that the Python plugin had not yet sent, which get salts and new ids like any
// others. It keeps the old file under another name, and reports unreadable lines once the others are stored.
func (p *Profile) takeOverPythonOutbox() error {
	path := p.store.Path("outbox.jsonl")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var unreadable []int
	for i, line := range bytes.Split(bytes.TrimPrefix(data, []byte("\uFEFF")), []byte("\n")) {
		if e := p.parsePythonEntry(i, line); e != nil {
			if _, err := p.apply(e); err != nil {
				return fmt.Errorf("taking over %s: %w", path, err)
			}
		} else if len(bytes.TrimSpace(line)) > 0 {
			unreadable = append(unreadable, i+1)
		}
	}
	kept := p.store.Path(takenOverPrefix + time.Now().UTC().Format("20060102T150405") + ".jsonl")
	if err := os.Rename(path, kept); errors.Is(err, fs.ErrNotExist) {
		return nil // Another process has done the same, and the events' ids kept each call from being stored twice.
	} else if err != nil {
		return err
	}
	if err := os.Chmod(kept, disk.Private); err != nil || unreadable == nil {
		return err
	}
	return fmt.Errorf("took over the Python plugin's outbox, but could not read %d of its lines; the first is %s:%d",
		len(unreadable), kept, unreadable[0])
}

// parsePythonEntry turns a line of that outbox into the event of a call's end. It returns nil for a damaged line.
func (p *Profile) parsePythonEntry(index int, line []byte) *event {
	entry, _ := rawjson.Parse(line) // A damaged line has no digest, and is refused below.
	metadata := entry.Get("metadata").Object()
	sum, err := hex.DecodeString(metadata["result_sha256"].Text())
	id := hash(fmt.Appendf(nil, "%d %s", index, line))
	e := &event{Hook: callEnd, ID: store.EventID{ID: id, Content: id}, Session: entry.Get("session_key").Text()}
	if err != nil || len(sum) != 32 || len(e.Session) > maxIDBytes {
		return nil
	}
	size, _ := metadata["result_bytes"].Number()
	e.Call.Call = p.settings.newCall(entry.Get("tool").Text(), entry.Get("ts"), metadata["duration_ms"], time.Now())
	setResult(&e.Call.Call, [32]byte(sum), max(int64(size), 0), metadata["result"].Bytes())
	return e
}

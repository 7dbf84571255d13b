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

// importPythonOutbox records the calls in the Python plugin's outbox, which get salts and new ids like any others.
// The old file is kept under another name, and lines that could not be read are reported once the others are safe.
func (p *Profile) importPythonOutbox() error {
	path := p.Store.Path("outbox.jsonl")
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
	kept := p.Store.Path(takenOverPrefix + time.Now().UTC().Format("20060102T150405") + ".jsonl")
	if err := os.Rename(path, kept); errors.Is(err, fs.ErrNotExist) {
		return nil // Another process did the same, and each call is stored once.
	} else if err != nil {
		return err
	}
	if err := os.Chmod(kept, disk.Private); err != nil || unreadable == nil {
		return err
	}
	return fmt.Errorf("took over the Python plugin's outbox, but could not read %d of its lines; the first is %s:%d",
		len(unreadable), kept, unreadable[0])
}

func (p *Profile) parsePythonEntry(index int, line []byte) *event {
	entry, _ := rawjson.Parse(line) // A damaged line has no digest, and is refused below.
	metadata := entry.Get("metadata").Object()
	sum, err := hex.DecodeString(metadata["result_sha256"].Text())
	id := hash(fmt.Appendf(nil, "%d %s", index, line))
	e := &event{Hook: callEnds, ID: store.EventID{ID: id, Content: id}, Session: entry.Get("session_key").Text()}
	if err != nil || len(sum) != 32 || len(e.Session) > maxIDBytes {
		return nil
	}
	size, _ := metadata["result_bytes"].Number()
	e.Call, e.Public = newCall(entry.Get("tool").Text(), entry.Get("ts"), metadata["duration_ms"], time.Now()), p.Public
	e.Call.Result, e.Call.ResultBytes, e.Call.By = store.NewOpening([32]byte(sum)), max(int64(size), 0), ""
	disclose(&e.Call, p.Live, metadata["result"].Bytes())
	return e
}

package outbox

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// TakeOver moves the calls in the Python plugin's outbox into our logs, where they get salts and
// new ids like any others. The old file is kept under another name, and any lines that could not
// be read are reported after the others are safe.
func (o *Outbox) TakeOver() error {
	path := o.Store.Path("outbox.jsonl")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	key, err := o.Store.Key()
	if err != nil {
		return err
	}
	var unreadable []int
	for i, line := range bytes.Split(bytes.TrimPrefix(data, []byte("\uFEFF")), []byte("\n")) {
		session, call, ok := o.readOldEntry(i, line)
		if !ok {
			if len(bytes.TrimSpace(line)) > 0 {
				unreadable = append(unreadable, i+1)
			}
			continue
		}
		target, err := o.Store.Resolve(session)
		if err == nil {
			err = target.Append(call, key.Public)
		}
		if err != nil {
			return fmt.Errorf("taking over %s: %w", path, err)
		}
	}
	kept := o.Store.Path("outbox.taken-over-" + o.Now().UTC().Format("20060102T150405") + ".jsonl")
	if err := os.Rename(path, kept); errors.Is(err, fs.ErrNotExist) {
		return nil // another process did the same, and each call is stored once
	} else if err != nil {
		return err
	}
	if err := os.Chmod(kept, disk.Private); err != nil || unreadable == nil {
		return err
	}
	return fmt.Errorf("took over the Python plugin's outbox, but could not read %d of its lines; the first is %s:%d",
		len(unreadable), kept, unreadable[0])
}

func (o *Outbox) readOldEntry(index int, line []byte) (session string, call journal.Call, ok bool) {
	value, _ := rawjson.Parse(line) // a damaged line has no digest, and is refused below
	entry := value.Object()
	metadata := entry["metadata"].Object()
	digest, err := hex.DecodeString(metadata["result_sha256"].Text())
	if session = entry["session_key"].Text(); err != nil || len(digest) != 32 || len(session) > journal.MaxIDLength {
		return "", call, false
	}
	identity := fmt.Appendf(nil, "%d %s", index, line)
	call = journal.NewCall(identity, entry["tool"].Text(), journal.Seconds(entry["ts"], o.Now()), metadata["duration_ms"])
	size, _ := metadata["result_bytes"].Number()
	call.Result, call.ResultBytes = digest, int64(size)
	send := o.Live
	if metadata["result"] == nil {
		send = min(send, journal.PlainHash)
	}
	call.Disclose(send, metadata["result"].Bytes())
	return session, call, true
}

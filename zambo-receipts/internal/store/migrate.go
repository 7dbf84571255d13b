package store

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/receipt"
)

// Release 0.1.0 kept a folder of files for each session. The folder that holds them all is renamed as the migration
// goes on, so that one that was killed continues where it stopped.
const (
	releasedDir  = "sessions"
	migratingDir = "sessions.migrating"
	migratedDir  = "sessions.migrated"
	damagedDir   = "damaged"
	reasonFile   = "reason.txt"
)

// SenderLock is held by whoever sends to Zambo, in this release and in the one before.
const SenderLock = "sender.lock"

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (s *Store) migrate() error {
	if !isDir(s.Path(releasedDir)) && !isDir(s.Path(migratingDir)) && !isDir(s.Path(migratedDir)) {
		return nil
	}
	unlock, err := disk.Lock(s.Path(SenderLock))
	if err != nil {
		return err
	}
	defer unlock()
	if !isDir(s.Path(migratedDir)) {
		if err := s.lockOutOldHooks(); err != nil || !isDir(s.Path(migratingDir)) {
			return err
		}
		if err := s.importFolders(); err != nil {
			return err
		}
	}
	for _, name := range []string{"unwrapped", "unsent", "unpublished", "latest", "new-commitment", "key.lock",
		"zambo.json", migratedDir} {
		if err := os.RemoveAll(s.Path(name)); err != nil {
			return err
		}
	}
	return nil
}

// lockOutOldHooks makes every write of a running 0.1.0 hook fail. Its adapter then saves each event in pending/,
// where this release finds it.
func (s *Store) lockOutOldHooks() error {
	sessions, latest := s.Path(releasedDir), s.Path("latest")
	if isDir(sessions) && !isDir(s.Path(migratingDir)) {
		// An old hook writes the file "latest" before each call, so with a folder there it stores no call.
		for !isDir(latest) {
			_ = os.Remove(latest)
			if err := os.Mkdir(latest, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		if err := os.Rename(sessions, s.Path(migratingDir)); err != nil {
			return err
		}
	}
	const note = "The sessions are in " + fileName + ". This file keeps zambo-receipts 0.1.0 from writing here.\n"
	for {
		err := os.WriteFile(sessions, []byte(note), disk.Private)
		if !isDir(sessions) {
			return err
		}
		if err := os.RemoveAll(sessions); errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
}

func (s *Store) importFolders() error {
	folders, err := os.ReadDir(s.Path(migratingDir))
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if !folder.IsDir() {
			continue
		}
		dir := s.Path(migratingDir, folder.Name())
		session := Session{Name: "with the hash " + folder.Name()}
		err := s.Update(func() error { return s.importFolder(dir, &session) })
		if _, ofDatabase := errors.AsType[*Error](err); err != nil && !ofDatabase {
			reason := fmt.Sprintf("session %s could not be migrated: %v", session.Name, err)
			err = errors.Join(disk.Write(filepath.Join(dir, reasonFile), []byte(reason)), os.MkdirAll(s.Path(damagedDir), 0o700))
			err = cmp.Or(err, os.Rename(dir, s.Path(damagedDir, folder.Name())))
		}
		if err != nil {
			return err
		}
	}
	// Without this file Zambo only issues new handles, so a damaged one is passed over.
	var account jsontext.Value
	if readJSON(s.Path("zambo.json"), &account) == nil && account.Kind() == '{' {
		if err := s.SetMeta("account", account); err != nil {
			return err
		}
	}
	if err := s.checkpoint(); err != nil { // The old files must outlast a power cut until the database does.
		return err
	}
	return os.Rename(s.Path(migratingDir), s.Path(migratedDir))
}

// DamagedDir returns where the migration puts a session's folder if it cannot read it.
func (s *Store) DamagedDir(name string) string { return s.Path(damagedDir, hashName(name)) }

// Damaged describes each session that the migration set aside.
func (s *Store) Damaged() (reasons []string) {
	folders, _ := os.ReadDir(s.Path(damagedDir))
	for _, folder := range folders {
		if reason, err := os.ReadFile(s.Path(damagedDir, folder.Name(), reasonFile)); err == nil {
			reasons = append(reasons, fmt.Sprintf("%s; its files are in %s", reason, s.Path(damagedDir, folder.Name())))
		}
	}
	return reasons
}

// readJSON leaves into as it is if there is no such file.
func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		err = json.Unmarshal(data, into, json.MatchCaseInsensitiveNames(true))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	return nil
}

// progress is the content of sent.json.
type progress struct {
	Done, Sent   int
	Publications []struct {
		Publication
		Digest string `json:"log_sha256"`
		At     string `json:"published_at"`
		Calls  int
		Signer string
	}
}

func (s *Store) importFolder(dir string, session *Session) error {
	if disk.Exists(filepath.Join(dir, "alias.json")) {
		return s.importAlias(dir)
	}
	unlock, err := disk.Lock(filepath.Join(dir, "calls.lock")) // An old hook may be in the middle of a call.
	if err != nil {
		return err
	}
	defer unlock()
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var sent progress
	unreadable := readJSON(filepath.Join(dir, "sent.json"), &sent)
	isNew, err := s.importLog(filepath.Join(dir, "calls.jsonl"), session, sent)
	if err = cmp.Or(err, unreadable); err != nil || !isNew {
		return err
	}
	var numbers []int
	for _, file := range files {
		var number int
		if _, err := fmt.Sscanf(file.Name(), "receipt-%d.json", &number); err == nil {
			numbers = append(numbers, number)
		} else if event, ok := strings.CutPrefix(file.Name(), "ended-"); ok && session.ID != 0 {
			if err := s.MarkSeen(*session, releasedEvent(event)); err != nil {
				return err
			}
		}
	}
	slices.Sort(numbers)
	return s.importReceipts(dir, *session, numbers, sent)
}

func (s *Store) importAlias(dir string) error {
	var found Alias
	for next, steps := dir, 0; steps < 100; steps++ {
		var alias struct {
			Session  string
			Subagent bool
		}
		if err := readJSON(filepath.Join(next, "alias.json"), &alias); err != nil {
			return err
		} else if alias.Session == "" {
			break
		}
		found.Parent, found.Subagent = alias.Session, found.Subagent || alias.Subagent
		next = s.Path(migratingDir, hashName(alias.Session))
	}
	return s.addAlias(filepath.Base(dir), found)
}

func releasedEvent(hash string) EventID {
	id, _ := strconv.ParseUint(hash[:min(len(hash), 16)], 16, 64)
	return EventID{ID: int64(id), Content: int64(id)}
}

// importLog stores a session and its calls. It reports false if an earlier run has done so.
func (s *Store) importLog(path string, session *Session, sent progress) (isNew bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	for lines, number := bufio.NewReader(file), 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && !jsontext.Value(line).IsValid() {
			return true, nil // Nobody was told that the call of a torn last line was stored.
		} else if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		var l logLine
		if err = json.Unmarshal(line, &l, json.MatchCaseInsensitiveNames(true)); err == nil && number > 1 {
			err = s.importCall(session, l, sent.Done)
		} else if err == nil {
			*session = Session{Name: l.Session, JobID: l.JobID, Secret: l.Secret, Sent: sent.Sent}
			switch stored, _, err := s.Resolve(l.Session); {
			case err != nil || stored.ID != 0 && stored.JobID == l.JobID:
				return false, err
			case stored.ID != 0:
				return false, errors.New("the database has another chain of that name")
			}
			err = s.Create(session)
		}
		if err != nil {
			return false, fmt.Errorf("line %d of calls.jsonl: %w", number, err)
		}
	}
}

// logLine is a line of calls.jsonl. The first describes the session, and each other one a call.
type logLine struct {
	Session, JobID, Secret string

	Event, ID, Digest string
	Queued            int
	Payload           jsontext.Value
	Private           struct {
		Result, Arguments struct{ Salt, SHA256 string }
		Send, Text        string
	}
}

func (s *Store) importCall(session *Session, l logLine, done int) (err error) {
	var c Call
	if c.Call, c.Signer, err = receipt.ParseCall(l.Payload); err != nil {
		return err
	}
	c.ID = l.ID
	c.Result, _ = hex.DecodeString(l.Private.Result.Salt + l.Private.Result.SHA256) // The digest covers these.
	c.Arguments, _ = hex.DecodeString(l.Private.Arguments.Salt + l.Private.Arguments.SHA256)
	if level := slices.Index(Disclosures, l.Private.Send); level > 0 && l.Queued > done {
		c.Send, c.Text = Disclosure(level), l.Private.Text
	} else if level > 0 {
		session.Queued++
	}
	if err := s.Append(session, c, l.Private.Send != "", c.At); err != nil {
		return err
	}
	if session.Head != l.Digest {
		return errors.New("it does not continue the chain")
	}
	return s.MarkSeen(*session, releasedEvent(l.Event))
}

func (s *Store) importReceipts(dir string, session Session, numbers []int, sent progress) error {
	var wrapped struct {
		Last struct {
			Calls            int
			Summary, Outline string
		}
	}
	if err := readJSON(filepath.Join(dir, "wrapped.json"), &wrapped); err != nil {
		return err
	}
	last := wrapped.Last
	if last.Calls > session.Calls {
		return fmt.Errorf("its last receipt holds %d calls, but its log only %d", last.Calls, session.Calls)
	} else if last.Summary == last.Outline {
		last.Summary = ""
	}
	var receipts []Receipt
	for _, number := range numbers {
		name := fmt.Sprintf("receipt-%d.json", number)
		seal, err := s.readReceipt(filepath.Join(dir, name), session)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		receipts = append(receipts, Receipt{Seal: seal})
	}
	for _, p := range slices.Backward(sent.Publications) {
		i := slices.IndexFunc(receipts, func(r Receipt) bool { return r.Seal.Digest == p.Digest })
		if i < 0 {
			seal := receipt.Seal{JobID: session.JobID, Digest: p.Digest}
			seal.Signer, seal.At, seal.Calls = p.Signer, p.At, p.Calls
			receipts, i = slices.Insert(receipts, 0, Receipt{Seal: seal}), 0
		}
		receipts[i].Publication = p.Publication
	}
	for _, r := range receipts {
		if r.Session = session.ID; r.Session == 0 {
			return errors.New("its log is missing")
		}
		err := s.AddReceipt(&r, last.Summary)
		if err = cmp.Or(err, s.SetPublication(r)); err == nil && r.Seal.Signature != "" && r.Seal.Calls == session.Calls {
			err = s.MarkWrapped(session)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readReceipt returns a receipt's seal, once it has seen that the stored calls give the very same bytes again.
func (s *Store) readReceipt(path string, session Session) (receipt.Seal, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return receipt.Seal{}, err
	}
	verified, err := receipt.Verify(data)
	if err != nil || verified.Seal == nil {
		return receipt.Seal{}, cmp.Or(err, errors.New("it is not a signed receipt"))
	}
	again, want := sha256.New(), sha256.Sum256(data)
	if err = verified.Seal.WriteJSON(again, s.ReceiptCalls(session)); err == nil && !bytes.Equal(again.Sum(nil), want[:]) {
		err = errors.New("the log does not give the same bytes")
	}
	return *verified.Seal, err
}

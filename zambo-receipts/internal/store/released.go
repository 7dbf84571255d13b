package store

import (
	"bufio"
	"cmp"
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

// This file reads one session's folder of release 0.1.0. An error means that it is damaged, unless IsUnavailable.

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
		err = cmp.Or(err, s.SetPublication(r))
		if err == nil && r.Seal.Signature != "" && r.Seal.Calls == session.Calls {
			err = s.MarkWrapped(session)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readReceipt returns a receipt's seal, once it has seen that the stored calls give the same receipt again.
func (s *Store) readReceipt(path string, session Session) (receipt.Seal, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return receipt.Seal{}, err
	}
	verified, err := receipt.Verify(data)
	if err != nil || verified.Seal == nil {
		return receipt.Seal{}, cmp.Or(err, errors.New("it is not a signed receipt"))
	}
	return *verified.Seal, verified.Seal.WriteJSON(io.Discard, s.ReceiptCalls(session))
}

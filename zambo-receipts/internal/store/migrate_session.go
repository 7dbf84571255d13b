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

// This file reads one session's folder of release 0.1.0, of which testdata/v1 has a sample. An error means that the
// folder is damaged, unless IsUnavailable is true of it.

// v1Sent is the content of sent.json.
type v1Sent struct {
	Done, Sent   int // Done counts the queued calls that have left the outbox, and Sent those that Zambo accepted.
	Publications []struct {
		Publication
		Digest string `json:"log_sha256"`
		At     string `json:"published_at"`
		Calls  int
		Signer string
	}
}

// v1Line is a line of calls.jsonl. The first line describes the session, and each other one a call.
type v1Line struct {
	Session, JobID, Secret string

	Event, ID, Digest string
	Queued            int
	Payload           jsontext.Value
	Private           struct {
		Result, Arguments struct{ Salt, SHA256 string }
		Send, Text        string
	}
}

// readJSON leaves into as it is if there is no such file.
func readJSON(dir, name string, into any) error {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err == nil {
		err = json.Unmarshal(data, into, json.MatchCaseInsensitiveNames(true))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// errImported means that an earlier run of the migration has stored the session.
var errImported = errors.New("the session has been imported")

// importFolder stores a folder's alias or session. It sets session as soon as it can, so that an error can name it.
func (s *Store) importFolder(dir string, session *Session) error {
	if disk.Exists(filepath.Join(dir, "alias.json")) {
		return s.importAlias(dir)
	}
	unlock, err := disk.Lock(filepath.Join(dir, "calls.lock")) // An old hook may be in the middle of a call.
	if err != nil {
		return err
	}
	defer unlock()
	var sent v1Sent
	sentErr := readJSON(dir, "sent.json", &sent)
	files, listErr := os.ReadDir(dir)
	if err := cmp.Or(s.importLog(dir, session, sent), sentErr, listErr); err != nil {
		return err
	}
	var receiptNumbers []int
	for _, file := range files {
		var number int
		if _, err := fmt.Sscanf(file.Name(), "receipt-%d.json", &number); err == nil {
			receiptNumbers = append(receiptNumbers, number)
		}
		if event, ok := strings.CutPrefix(file.Name(), "ended-"); ok && session.ID != 0 {
			if err := s.importEvent(*session, event); err != nil {
				return err
			}
		}
	}
	slices.Sort(receiptNumbers)
	return s.importReceipts(dir, *session, receiptNumbers, sent)
}

// importAlias follows a chain of aliases to its end. The limit on its steps guards against a cycle.
func (s *Store) importAlias(dir string) error {
	var found Alias
	for next, steps := dir, 0; steps < 100; steps++ {
		var alias struct {
			Session  string
			Subagent bool
		}
		if err := readJSON(next, "alias.json", &alias); err != nil {
			return err
		}
		if alias.Session == "" {
			break
		}
		found.Parent, found.Subagent = alias.Session, found.Subagent || alias.Subagent
		next = s.Path(migratingDir, hashName(alias.Session))
	}
	return s.insertAlias(filepath.Base(dir), found)
}

// importEvent marks an event as seen, by the hash of its id.
func (s *Store) importEvent(session Session, hash string) error {
	id, _ := strconv.ParseUint(hash[:min(len(hash), 16)], 16, 64)
	_, err := s.MarkSeen(session, EventID{ID: int64(id), Content: int64(id)})
	return err
}

// importLog stores a session and its calls, if the folder has a log.
func (s *Store) importLog(dir string, session *Session, sent v1Sent) error {
	file, err := os.Open(filepath.Join(dir, "calls.jsonl"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	for lines, number := bufio.NewReader(file), 1; ; number++ {
		text, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && !jsontext.Value(text).IsValid() {
			return nil // A last line that is cut short loses nothing, since its call was never answered.
		} else if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		var line v1Line
		err = json.Unmarshal(text, &line, json.MatchCaseInsensitiveNames(true))
		if err == nil && number == 1 {
			*session = Session{Name: line.Session, JobID: line.JobID, ZamboID: line.Secret, Sent: sent.Sent}
			err = s.importSession(session)
		} else if err == nil {
			err = s.importCall(session, line, sent.Done)
		}
		if err != nil {
			return fmt.Errorf("line %d of calls.jsonl: %w", number, err)
		}
	}
}

func (s *Store) importSession(session *Session) error {
	switch stored, _, err := s.Resolve(session.Name); {
	case err != nil:
		return err
	case stored.ID == 0:
		return s.Create(session)
	case stored.JobID == session.JobID:
		return errImported
	}
	return errors.New("the database has another chain of that name")
}

func (s *Store) importCall(session *Session, line v1Line, done int) (err error) {
	c, private := Call{Publishable: line.Private.Send != ""}, line.Private
	if c.Call, c.Signer, err = receipt.ParseCall(line.Payload); err != nil {
		return err
	}
	c.ID = line.ID
	// Damage to these shows in the digest below.
	c.Result, _ = hex.DecodeString(private.Result.Salt + private.Result.SHA256)
	c.Arguments, _ = hex.DecodeString(private.Arguments.Salt + private.Arguments.SHA256)
	if level := slices.Index(DisclosureNames, private.Send); level > 0 && line.Queued > done {
		c.Send, c.Text = Disclosure(level), private.Text
	} else if level > 0 { // The call was queued, and has left the outbox.
		session.Queued++
	}
	if err := s.Append(session, c, c.At); err != nil {
		return err
	}
	if session.Head != line.Digest {
		return errors.New("it does not continue the chain")
	}
	return s.importEvent(*session, line.Event)
}

func (s *Store) importReceipts(dir string, session Session, numbers []int, sent v1Sent) error {
	var wrapped struct {
		Last struct {
			Calls            int
			Summary, Outline string // Outline is the summary that is generated when none is given.
		}
	}
	if err := readJSON(dir, "wrapped.json", &wrapped); err != nil {
		return err
	}
	last := wrapped.Last
	if last.Calls > session.Calls {
		return fmt.Errorf("its last receipt holds %d calls, but its log only %d", last.Calls, session.Calls)
	}
	var receipts Receipts
	for _, number := range numbers {
		name := fmt.Sprintf("receipt-%d.json", number)
		seal, err := s.readSeal(filepath.Join(dir, name), session)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		receipts = append(receipts, Receipt{Seal: seal})
	}
	for _, p := range slices.Backward(sent.Publications) {
		i := slices.IndexFunc(receipts, func(r Receipt) bool { return r.Seal.Digest == p.Digest })
		if i < 0 { // The receipt's file is gone, but its link must not be.
			seal := receipt.Seal{JobID: session.JobID, Digest: p.Digest}
			seal.Signer, seal.At, seal.Calls = p.Signer, p.At, p.Calls
			receipts, i = slices.Insert(receipts, 0, Receipt{Seal: seal}), 0
		}
		receipts[i].Publication = p.Publication
	}
	if len(receipts) > 0 && session.ID == 0 {
		return errors.New("its log is missing")
	}
	var err error
	for _, r := range receipts {
		r.Session = session.ID
		err = cmp.Or(err, s.SaveReceipt(&r))
	}
	if last.Summary != last.Outline {
		err = cmp.Or(err, s.SetSummary(session, last.Summary))
	}
	if receipts.Latest().Seal.Calls == session.Calls {
		err = cmp.Or(err, s.MarkWrapped(session))
	}
	return err
}

// readSeal returns the seal in a receipt's file, once it has seen that the stored calls give that receipt again.
func (s *Store) readSeal(path string, session Session) (receipt.Seal, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return receipt.Seal{}, err
	}
	result, err := receipt.Verify(data)
	if result.Seal == nil {
		return receipt.Seal{}, cmp.Or(err, errors.New("it is not a signed receipt"))
	}
	return *result.Seal, result.Seal.WriteJSON(io.Discard, s.PublicCalls(session))
}

package sentinel

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// Two files beside fleet.db mirror its settings. `mode` says what to do when the ledger cannot be
// asked, and the budget file is what a new ledger starts with.

// keyMirrored is the word that `mode` had when it and the ledger were last in step; it tells which changed.
const keyMirrored = "mode_file"

func modePath(home hermes.Home) string { return filepath.Join(dataDir(home), "mode") }

func budgetPath(home hermes.Home) string { return filepath.Join(dataDir(home), "budget.v1.json") }

func readMode(home hermes.Home) budget.Mode {
	word, _ := os.ReadFile(modePath(home))
	return budget.Mode(bytes.TrimSpace(word))
}

// WriteMode writes the mode file alone. The ledger takes over warn or off when it next works.
func WriteMode(home hermes.Home, mode budget.Mode) error {
	// Written in place, the word needs no room on a full disk, and a reader never finds the file empty.
	file, err := os.OpenFile(modePath(home), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	n, err := file.WriteString(string(mode) + "\n")
	return errors.Join(err, file.Truncate(int64(n)), file.Close())
}

// firstSettings returns those of the ledger that was here before, if there was one.
func firstSettings(home hermes.Home, now time.Time) (settings map[string]string, err error) {
	text, err := os.ReadFile(budgetPath(home))
	if errors.Is(err, fs.ErrNotExist) {
		return map[string]string{budget.KeyZone: installZone(home, now)}, nil
	} else if err != nil {
		return nil, err
	}
	if json.Unmarshal(text, &settings) != nil || settings[budget.KeyZone] == "" {
		return nil, fmt.Errorf("the budget cannot be taken from %s, which is damaged; delete that file and set the budget again", budgetPath(home))
	}
	settings[keyMirrored] = string(budget.ReadMode(settings[budget.KeyMode]))
	return settings, nil
}

// budgetFile returns what the file should hold, and whether it does.
func (s *Sentinel) budgetFile(tx *ledger.Tx) (text []byte, inStep bool) {
	settings := maps.Clone(tx.Settings)
	maps.DeleteFunc(settings, func(key, _ string) bool { return !budget.Chosen(key) })
	text, _ = json.Marshal(settings, json.Deterministic(true))
	written, _ := os.ReadFile(budgetPath(s.Home))
	return text, bytes.Equal(text, written)
}

func (s *Sentinel) modeInStep(tx *ledger.Tx) bool {
	mirrored := budget.Mode(tx.Settings[keyMirrored])
	return budget.ReadMode(tx.Settings[budget.KeyMode]) == mirrored && readMode(s.Home) == mirrored
}

func (s *Sentinel) mirrored(tx *ledger.Tx) bool {
	_, inStep := s.budgetFile(tx)
	return inStep && s.modeInStep(tx)
}

// mirror brings both files and the ledger into step. Only a command has cause to stop when it fails.
func (s *Sentinel) mirror(tx *ledger.Tx) error {
	if tx.Err() != nil {
		return tx.Err()
	}
	if !s.modeInStep(tx) {
		if err := s.alignMode(tx); err != nil {
			return err
		}
	}
	if text, inStep := s.budgetFile(tx); !inStep {
		return replaceFile(budgetPath(s.Home), text)
	}
	return nil
}

func (s *Sentinel) alignMode(tx *ledger.Tx) error {
	written, mirrored := readMode(s.Home), budget.Mode(tx.Settings[keyMirrored])
	if mirrored != "" && written != mirrored && (written == budget.Warn || written == budget.Off) {
		s.change(tx, budget.KeyMode, string(written))
	}
	mode := budget.ReadMode(tx.Settings[budget.KeyMode])
	err := WriteMode(s.Home, mode)
	if err == nil {
		tx.Set(keyMirrored, string(mode))
	}
	return err
}

// replaceFile writes a private file that a reader finds whole or not at all.
func replaceFile(path string, text []byte) error {
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return errors.Join(err, os.Remove(path+".new"))
	}
	return os.Rename(path+".new", path)
}

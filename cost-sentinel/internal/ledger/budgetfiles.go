package ledger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Two files beside fleet.db repeat its budget. The mode file says what to do when the ledger cannot be asked,
// and the budget file has the other settings.
const (
	modeFile   = "mode"
	budgetFile = "budget.v1.json"

	// overrideMark follows a mode that was written while the ledger did not work, and that it has yet to take.
	overrideMark = " override"
	// keyChanged is the UTC time of the last change. It tells whether the ledger or the budget file is newer.
	keyChanged = "changed_at"
)

// ReadMode returns the mode in the mode file of a folder, and whether it overrides the ledger's.
func ReadMode(dir string) (mode budget.Mode, override bool) {
	text, _ := os.ReadFile(filepath.Join(dir, modeFile))
	word, override := strings.CutSuffix(strings.TrimSpace(string(text)), overrideMark)
	return budget.Mode(word), override
}

// OverrideMode sets the mode without the ledger, which takes it over when it next works.
func OverrideMode(dir string, mode budget.Mode) error {
	return writeMode(dir, string(mode)+overrideMark)
}

func writeMode(dir, text string) error {
	// Written in place, the word needs no room on a full disk, and a reader never finds the file empty.
	file, err := os.OpenFile(filepath.Join(dir, modeFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	n, err := file.WriteString(text + "\n")
	return errors.Join(err, file.Truncate(int64(n)), file.Close())
}

func (tx *Tx) mode() budget.Mode { return budget.ParseMode(tx.Settings[budget.KeyMode]) }

func (tx *Tx) takeModeFile() {
	if mode, override := ReadMode(tx.ledger.config.Dir); override {
		tx.Change(budget.KeyMode, string(mode))
	} else {
		tx.modeFile = mode
	}
}

func (tx *Tx) budgetPath() string { return filepath.Join(tx.ledger.config.Dir, budgetFile) }

func (tx *Tx) budgetText() []byte {
	settings := maps.Clone(tx.Settings)
	maps.DeleteFunc(settings, func(key, _ string) bool {
		return key == budget.KeyMode || !budget.IsUserSetting(key) && key != keyChanged
	})
	text, _ := json.Marshal(settings, json.Deterministic(true)) // A map of valid strings cannot fail.
	return text
}

func (tx *Tx) filesInStep() bool {
	mode, override := ReadMode(tx.ledger.config.Dir)
	text, _ := os.ReadFile(tx.budgetPath())
	return mode == tx.mode() && !override && bytes.Equal(text, tx.budgetText())
}

// restoreBudget gives a ledger that is new, or older than the files, their budget. Then it has the files rewritten.
func (tx *Tx) restoreBudget() {
	var saved map[string]string
	text, err := os.ReadFile(tx.budgetPath())
	readable := err == nil && json.Unmarshal(text, &saved) == nil && saved[budget.KeyZone] != ""
	switch isNew := tx.Settings[budget.KeyZone] == ""; {
	case readable && (isNew || saved[keyChanged] > tx.Settings[keyChanged]):
		saved[budget.KeyMode] = cmp.Or(string(tx.modeFile), tx.Settings[budget.KeyMode], saved[budget.KeyMode])
		for _, settings := range []map[string]string{saved, maps.Clone(tx.Settings)} {
			for key := range settings {
				if budget.IsUserSetting(key) {
					tx.Set(key, saved[key])
				}
			}
		}
	case isNew && errors.Is(err, fs.ErrNotExist):
		tx.Set(budget.KeyZone, tx.ledger.config.FirstZone())
	case isNew:
		tx.Fail(fmt.Errorf("the budget cannot be taken from %s, which is damaged; "+
			"delete that file and set the budget again", tx.budgetPath()))
	}
	tx.budgetChanged = true
}

// saveFiles runs before the commit, so that the write lock orders the writers of the files too.
func (tx *Tx) saveFiles() {
	if tx.err == nil && tx.budgetChanged {
		tx.Set(keyChanged, tx.Now.UTC().Format("2006-01-02T15:04:05.000000"))
		if tx.Fail(os.WriteFile(tx.budgetPath()+".new", tx.budgetText(), 0o600)); tx.err == nil {
			tx.Fail(os.Rename(tx.budgetPath()+".new", tx.budgetPath()))
		}
	}
	if tx.err == nil && tx.modeFile != tx.mode() {
		// A call is not worth losing over this file, but a change has to reach it.
		if err := writeMode(tx.ledger.config.Dir, string(tx.mode())); tx.budgetChanged {
			tx.Fail(err)
		}
	}
}

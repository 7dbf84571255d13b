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

// Two files beside the ledger repeat its budget. The mode file says what to do when the ledger cannot be asked,
// and the budget file has the other settings.
const (
	modeFile   = "mode"
	budgetFile = "budget.v1.json"

	// overrideMark follows a mode that was written while the ledger did not work, and that it has yet to take.
	overrideMark = " override"
	// keyChanged is the setting with the UTC time of the last change. It tells whether the budget file is newer than
	// the ledger.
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

// writeMode writes in place, so that it needs no room on a full disk and a reader never finds the file empty.
func writeMode(dir, text string) error {
	file, err := os.OpenFile(filepath.Join(dir, modeFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	n, err := file.WriteString(text + "\n")
	return errors.Join(err, file.Truncate(int64(n)), file.Close())
}

func (tx *Tx) mode() budget.Mode { return budget.ParseMode(tx.Settings[budget.KeyMode]) }

// readModeFile takes over a mode that OverrideMode wrote. Otherwise it remembers what the file holds.
func (tx *Tx) readModeFile() {
	if mode, override := ReadMode(tx.ledger.config.Dir); override {
		tx.Change(budget.KeyMode, string(mode))
	} else {
		tx.modeInFile = mode
	}
}

func (l *Ledger) budgetPath() string { return filepath.Join(l.config.Dir, budgetFile) }

// budgetText returns what the budget file should hold.
func (tx *Tx) budgetText() []byte {
	settings := maps.Clone(tx.Settings)
	maps.DeleteFunc(settings, func(key, _ string) bool {
		return key == budget.KeyMode || !budget.IsUserSetting(key) && key != keyChanged
	})
	text, _ := json.Marshal(settings, json.Deterministic(true)) // A map of valid strings cannot fail.
	return text
}

// syncBudgetFiles makes the ledger and the two files agree. It takes the write lock only if they differ.
func (l *Ledger) syncBudgetFiles() error {
	var agree bool
	err := l.View(func(tx *Tx) {
		mode, override := ReadMode(l.config.Dir)
		text, _ := os.ReadFile(l.budgetPath())
		agree = mode == tx.mode() && !override && bytes.Equal(text, tx.budgetText())
	})
	if err != nil || agree {
		return err
	}
	return l.Update((*Tx).restoreBudget)
}

// restoreBudget gives the files' budget to a ledger that is new or older than they are, and has them rewritten.
func (tx *Tx) restoreBudget() {
	var saved map[string]string
	text, err := os.ReadFile(tx.ledger.budgetPath())
	readable := err == nil && json.Unmarshal(text, &saved) == nil && saved[budget.KeyZone] != ""
	isNew := tx.Settings[budget.KeyZone] == ""
	switch {
	case readable && (isNew || saved[keyChanged] > tx.Settings[keyChanged]):
		// Only release 0.1.0 kept the mode in the budget file too.
		saved[budget.KeyMode] = cmp.Or(string(tx.modeInFile), tx.Settings[budget.KeyMode], saved[budget.KeyMode])
		keys := maps.Clone(tx.Settings)
		maps.Copy(keys, saved)
		for key := range keys {
			if budget.IsUserSetting(key) {
				tx.Set(key, saved[key])
			}
		}
	case isNew && errors.Is(err, fs.ErrNotExist):
		tx.Set(budget.KeyZone, tx.ledger.config.FirstZone())
	case isNew:
		tx.Fail(fmt.Errorf("the budget cannot be taken from %s, which is damaged; "+
			"delete that file and set the budget again", tx.ledger.budgetPath()))
	}
	tx.budgetChanged = true
}

// writeBudgetFiles runs before the commit, so that the write lock puts the writers of the files in order too.
func (tx *Tx) writeBudgetFiles() {
	if tx.budgetChanged {
		tx.Set(keyChanged, tx.Now.UTC().Format("2006-01-02T15:04:05.000000"))
	}
	if path := tx.ledger.budgetPath(); tx.err == nil && tx.budgetChanged {
		if tx.err = os.WriteFile(path+".new", tx.budgetText(), 0o600); tx.err == nil {
			tx.err = os.Rename(path+".new", path)
		}
	}
	if tx.err == nil && tx.modeInFile != tx.mode() {
		err := writeMode(tx.ledger.config.Dir, string(tx.mode()))
		if tx.budgetChanged { // A change has to reach the file, but a call is not worth losing over it.
			tx.Fail(err)
		}
	}
}

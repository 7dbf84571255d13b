package sentinel

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// The file `mode`, beside fleet.db, says what to do when the ledger cannot be asked. The setting
// keyMirrored is the word that the file had when the two were last in step; it tells which changed.
const keyMirrored = "mode_file"

func modePath(home hermes.Home) string { return filepath.Join(dataDir(home), "mode") }

func readMode(home hermes.Home) budget.Mode {
	word, _ := os.ReadFile(modePath(home))
	return budget.Mode(strings.TrimSpace(string(word)))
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

func (s *Sentinel) modeInStep(tx *ledger.Tx) bool {
	mirrored := budget.Mode(tx.Settings[keyMirrored])
	return budget.ReadMode(tx.Settings[budget.KeyMode]) == mirrored && readMode(s.Home) == mirrored
}

// alignMode brings the file and the ledger into step. Only a command has cause to stop when it fails.
func (s *Sentinel) alignMode(tx *ledger.Tx) error {
	if tx.Err() != nil || s.modeInStep(tx) {
		return tx.Err()
	}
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

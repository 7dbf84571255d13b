package session

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/store"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// Settings is a profile's settings.
type Settings struct {
	Server zambo.Server
	// Publish is the setting of that name. MaySend is the same, except that it is false while any setting is wrong.
	Publish, MaySend bool
	Disclosure       store.Disclosure // Disclosure is the most that may be sent of a single call.
	AutoWrap         bool
	DailyCalls       int
}

// LoadSettings reads a profile's settings. If one is wrong it returns an error, and settings under which calls are
// still recorded but nothing is sent.
func LoadSettings(home hermes.Home) (Settings, error) {
	written := struct {
		Publish        *bool  `yaml:"publish,nonempty"`
		AutoJournal    *bool  `yaml:"auto_journal,nonempty"`
		AutoWrap       *bool  `yaml:"auto_wrap,nonempty"`
		APIURL         string `yaml:"api_url"`
		JournalResults string `yaml:"journal_results"`
		DailyCalls     int    `yaml:"daily_calls"`
	}{APIURL: "https://zambo.dev/mcp", JournalResults: "hash", DailyCalls: outbox.DefaultAllowance}
	readErr := home.Settings(Plugin, &written)
	err := readErr
	wrong := func(key, problem string) {
		err = errors.Join(err, &hermes.SettingError{File: home.ConfigPath(), Key: key, Problem: problem})
	}
	isOn := func(key string, value *bool) bool {
		if isUndecided(home, key, value, readErr) && readErr == nil {
			wrong(key, "had no valid value and is now gone, so set it to true or false")
		}
		return value == nil || *value
	}
	s := Settings{
		Publish: isOn("publish", written.Publish), AutoWrap: isOn("auto_wrap", written.AutoWrap),
		Disclosure: store.Disclosure(slices.Index(store.DisclosureNames, written.JournalResults)),
		DailyCalls: written.DailyCalls,
	}
	autoJournal := isOn("auto_journal", written.AutoJournal)
	var urlErr error
	if s.Server, urlErr = zambo.ParseServer(written.APIURL); urlErr != nil {
		wrong("api_url", urlErr.Error())
	}
	if s.Disclosure < store.SendHash {
		wrong("journal_results", "must be hash, plain_hash or full")
	}
	if s.DailyCalls < 0 {
		wrong("daily_calls", "must be 0 or more")
	}
	if !s.Publish || !autoJournal {
		s.Disclosure = store.SendNothing
	} else if err != nil {
		s.Disclosure = store.SendHash // The calls wait, with the least that could be meant, until the setting is fixed.
	}
	s.MaySend = s.Publish && err == nil
	return s, err
}

// isUndecided reports whether a switch has been seen without a valid value, and has not had one since. Hermes deletes
// a key that has no value whenever it saves config.yaml, and the default, which is to publish, must not then apply.
// So an empty file in the data folder remembers the switch.
func isUndecided(home hermes.Home, key string, value *bool, readErr error) bool {
	reminder := filepath.Join(home.DataDir(Plugin), key+".undecided")
	if value != nil {
		_ = os.Remove(reminder)
	} else if wrong, ok := errors.AsType[*hermes.SettingError](readErr); ok && wrong.Key == key {
		// If these fail, the user is still told of readErr.
		_ = os.MkdirAll(filepath.Dir(reminder), 0o700)
		_ = os.WriteFile(reminder, nil, disk.Private)
	}
	return value == nil && disk.Exists(reminder)
}

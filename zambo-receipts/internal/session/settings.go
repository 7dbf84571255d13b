package session

import (
	"errors"
	"slices"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/store"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// Settings is a profile's settings.
type Settings struct {
	Server     zambo.Server
	Publish    bool             // Requests may be made now.
	Public     bool             // The calls that are recorded now are meant to be published.
	Live       store.Disclosure // This is the most that may be sent of a single call.
	AutoWrap   bool
	DailyCalls int
}

// LoadSettings returns settings even if one is wrong, but then ones under which nothing is sent.
func LoadSettings(home hermes.Home) (Settings, error) {
	written := struct {
		APIURL         string `yaml:"api_url"`
		AutoJournal    bool   `yaml:"auto_journal,nonempty"`
		AutoWrap       bool   `yaml:"auto_wrap,nonempty"`
		JournalResults string `yaml:"journal_results"`
		Publish        bool   `yaml:"publish,nonempty"`
		DailyCalls     int    `yaml:"daily_calls"`
	}{
		APIURL: "https://zambo.dev/mcp", AutoJournal: true, AutoWrap: true, JournalResults: "hash", Publish: true,
		DailyCalls: outbox.DefaultAllowance,
	}
	err := home.Settings(Plugin, &written)
	wrong := func(key, problem string) {
		err = errors.Join(err, &hermes.SettingError{File: home.ConfigPath(), Key: key, Problem: problem})
	}
	server, badURL := zambo.ParseServer(written.APIURL)
	if badURL != nil {
		wrong("api_url", badURL.Error())
	}
	level := store.Disclosure(slices.Index(store.Disclosures, written.JournalResults))
	if level < store.Hash {
		wrong("journal_results", "must be hash, plain_hash or full")
	}
	if written.DailyCalls < 0 {
		wrong("daily_calls", "must be 0 or more")
	}
	if !written.Publish || !written.AutoJournal {
		level = store.Nothing
	} else if err != nil {
		level = store.Hash // The calls wait, with the least that could be meant, until the setting is mended.
	}
	return Settings{
		Server: server, Publish: written.Publish && err == nil, Public: written.Publish, Live: level,
		AutoWrap: written.AutoWrap, DailyCalls: written.DailyCalls,
	}, err
}

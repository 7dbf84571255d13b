package sentinel

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"hermes-tools/shared/hermes"
)

// An event that the ledger could not take, and that nobody will send again, waits in a file of its
// own in the profile's data folder. The number is the version of the format.
const waitingSuffix = ".v1.json"

func waitingDir(home hermes.Home) string { return filepath.Join(home.DataDir(Name), "waiting") }

func keepWaiting(home hermes.Home, e *event) error {
	kept := *e
	kept.Extra.BaseURL = withoutSecrets(e.Extra.BaseURL)
	text, err := json.Marshal(kept, json.OmitZeroStructFields(true))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(waitingDir(home), 0o700); err != nil {
		return err
	}
	path := filepath.Join(waitingDir(home), e.Digest+waitingSuffix)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return os.WriteFile(path, text, 0o600)
}

// withoutSecrets keeps only the origin of an address, whose other parts may hold a key.
func withoutSecrets(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return ""
	}
	return parsed.Scheme + "://" + parsed.Host
}

// bookWaiting takes in this profile's waiting events.
func (s *Sentinel) bookWaiting() error {
	files, _ := os.ReadDir(waitingDir(s.Home)) // there is seldom such a folder
	for _, file := range files {
		path := filepath.Join(waitingDir(s.Home), file.Name())
		text, _ := os.ReadFile(path) // another process may have taken it
		e, _ := parseEvent(text)
		if e == nil || !strings.HasSuffix(path, waitingSuffix) {
			continue
		}
		e.unseen = true
		if _, err := s.transact(e); err != nil {
			return err
		}
		os.Remove(path)
	}
	return nil
}

package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/zambo"
)

type settings struct {
	APIURL         string `yaml:"api_url"`
	AutoJournal    bool   `yaml:"auto_journal"`
	AutoWrap       bool   `yaml:"auto_wrap"`
	JournalResults string `yaml:"journal_results"`
	Publish        bool   `yaml:"publish"`
	DailyCalls     *int   `yaml:"daily_calls"`
}

// profile is a Hermes home with its settings and our data in it.
type profile struct {
	settings
	*outbox.Outbox
	home hermes.Home
}

// loadProfile returns a profile even with a wrong setting, but then one that publishes nothing.
func loadProfile(home hermes.Home) (*profile, error) {
	p := &profile{home: home, Outbox: &outbox.Outbox{Store: journal.Store{Dir: home.DataDir(name)}, Now: time.Now}}
	p.settings = settings{APIURL: "https://zambo.dev/mcp", AutoJournal: true, AutoWrap: true, JournalResults: "hash", Publish: true}
	err := home.Settings(name, &p.settings)
	wrong := func(key, problem string) {
		err = errors.Join(err, &hermes.SettingError{File: home.ConfigPath(), Key: key, Problem: problem})
	}
	server, badURL := zambo.ParseServer(p.APIURL)
	if badURL != nil {
		wrong("api_url", badURL.Error())
	}
	level := journal.Disclosure(slices.Index(journal.Disclosures, p.JournalResults))
	if level < journal.Hash {
		wrong("journal_results", "must be hash, plain_hash or full")
	}
	if calls := p.settings.DailyCalls; calls != nil && *calls < 0 {
		wrong("daily_calls", "must be 0 or more")
	}
	p.Server, p.Outbox.DailyCalls = server, p.settings.DailyCalls
	if err != nil {
		level = journal.Hash // the calls wait, with the least that could be meant, until the setting is mended
	}
	if p.Publish && p.AutoJournal {
		p.Live = level
	}
	p.Publish = p.Publish && err == nil
	return p, err
}

// findProfile is for commands that only need the settings.
func (a *app) findProfile() (*profile, error) {
	home, err := hermes.FindHome(a.profile)
	if err != nil {
		return nil, err
	}
	return loadProfile(home)
}

// openProfile also catches up on local work that no event may have come to start.
func (a *app) openProfile() (*profile, error) {
	p, err := a.findProfile()
	if err != nil {
		return nil, err
	}
	a.warnOf(p.TakeOver())
	a.wrapIdle(p)
	return p, nil
}

// openSession is openProfile for a command about one session.
func (a *app) openSession(flag sessionFlag) (*profile, journal.Target, error) {
	p, err := a.openProfile()
	if err != nil {
		return nil, journal.Target{}, err
	}
	target, err := flag.find(p.Store)
	return p, target, err
}

// idleBudget keeps a pile of idle sessions from holding up an answer. What is left waits for the next one.
const idleBudget = 250 * time.Millisecond

func (a *app) wrapIdle(p *profile) {
	ctx, cancel := context.WithTimeout(context.Background(), idleBudget)
	defer cancel()
	a.warnOf(receipt.WrapIdle(ctx, p.Store, p.Now()))
}

// sessionFlag is --session. Given but empty, it means the calls that had no session.
type sessionFlag struct {
	id    string
	given bool
}

func (s *sessionFlag) Set(id string) error { s.id, s.given = id, true; return nil }
func (s *sessionFlag) String() string      { return s.id }
func (s *sessionFlag) Type() string        { return "ID" }

func (s *sessionFlag) add(command *cobra.Command) {
	command.Flags().Var(s, "session", "the Hermes session (default: that of the latest call)")
}

// find returns the session that was named, or else the latest.
func (s sessionFlag) find(store journal.Store) (journal.Target, error) {
	if s.given {
		return store.Resolve(s.id)
	}
	log, err := store.Latest().Open()
	if err != nil {
		return journal.Target{}, err
	}
	defer log.Close()
	return store.Resolve(log.Session)
}

// queue puts a receipt in the outbox. Only text that came with the request to publish becomes public.
func (p *profile) queue(session journal.Session, w *receipt.Wrapped, request receipt.Request, asked bool) (bool, error) {
	commitment := outbox.Commitment{Digest: w.Digest, JobID: w.JobID, Calls: w.Calls, At: w.At, Signer: w.Signer}
	given, fallback := outbox.Text{Summary: request.Summary, Goal: request.Goal}, outbox.Text{Summary: w.Outline, Goal: receipt.DefaultGoal}
	return p.Queue(session, commitment, given, fallback, asked)
}

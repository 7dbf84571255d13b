package outbox

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/zambo"
)

const (
	firstAllowance = 20 // journal entries a day, until Zambo is seen to grant another number
	reserved       = 2  // of those, what live entries leave for commitments
	backOff        = 30 * time.Second
	accountFile    = "zambo.json"
)

// Account is what we know of our standing with the server. Only the holder of the sender's lock writes it.
type Account struct {
	disk.Versioned
	zambo.Identity
	Origin    string    `json:"origin"`
	Allowance int       `json:"allowance"`
	Day       string    `json:"day"`        // in UTC
	Used      int       `json:"used"`       // journal entries granted that day
	OverQuota []string  `json:"over_quota"` // tools refused that day
	FailedAt  time.Time `json:"failed_at,omitzero"`
	Problem   string    `json:"problem,omitzero"` // why the last flush stopped
	LastLink  string    `json:"last_link,omitzero"`
}

// Account returns today's standing with the configured server.
func (o *Outbox) Account() (*Account, error) {
	a := new(Account)
	if err := disk.Load(o.Store.Path(accountFile), a); err != nil {
		return nil, err
	}
	if origin := o.Server.Origin(); a.Origin != origin { // one server's handles are no business of another
		a = &Account{Origin: origin, Allowance: firstAllowance, LastLink: a.LastLink}
	}
	a.turnDay(o.Now())
	return a, nil
}

func (a *Account) turnDay(now time.Time) {
	if day := now.UTC().Format(time.DateOnly); a.Day != day {
		a.Day, a.Used, a.OverQuota = day, 0, nil
	}
}

func (a *Account) mayCall(tool string) bool { return !slices.Contains(a.OverQuota, tool) }

// note learns from a call's outcome.
func (a *Account) note(tool string, outcome zambo.Outcome) {
	switch {
	case outcome == zambo.Done && tool == zambo.JournalLog:
		a.Used++
		a.Allowance = max(a.Allowance, a.Used)
	case outcome == zambo.OverQuota:
		a.OverQuota = append(a.OverQuota, tool)
		// With nothing granted, others on this network spent the day's quota, which says nothing of its size.
		if tool == zambo.JournalLog && a.Used > 0 {
			a.Allowance = a.Used
		}
	}
}

// Allowance returns the number of journal entries that we plan on for a day.
func (o *Outbox) Allowance(a *Account) int {
	if o.DailyCalls != nil {
		return *o.DailyCalls
	}
	return a.Allowance
}

// MayGoLive reports whether today's allowance has room for a single call.
func (o *Outbox) MayGoLive(a *Account) bool {
	return a.mayCall(zambo.JournalLog) && a.Used < o.Allowance(a)-reserved
}

// WantsCall reports whether a call that was just queued is worth starting a sender for.
func (o *Outbox) WantsCall() bool {
	a, err := o.Account()
	return err == nil && o.MayGoLive(a) && o.Now().Sub(a.FailedAt).Abs() > backOff
}

// agentID returns the install's stable id, in the file and the form that the Python plugin has.
func (o *Outbox) agentID() (string, error) {
	path := o.Store.Path("caller.txt")
	data, err := os.ReadFile(path)
	if words := strings.Fields(strings.TrimPrefix(string(data), "\uFEFF")); len(words) > 0 {
		return words[0], os.Chmod(path, disk.Private)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	id := "hermes-" + journal.RandomHex(5)
	return id, disk.Write(path, []byte(id))
}

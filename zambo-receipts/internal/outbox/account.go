package outbox

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/store"
	"hermes-tools/zambo-receipts/internal/zambo"
)

const (
	// DefaultAllowance is the default of daily_calls. Only this one gives way to what Zambo is seen to grant.
	DefaultAllowance = 20
	// reserved is the part of a day's allowance that single calls leave for commitments.
	reserved = 2
)

// account is what we know of our standing with the server. Only the holder of the sender's lock writes it.
type account struct {
	zambo.Identity
	Origin    string    `json:"origin"`
	Day       string    `json:"day"`        // This is in UTC, and the next three fields are of that day.
	Used      int       `json:"used"`       // It counts the journal entries that were granted.
	Leftovers int       `json:"leftovers"`  // It counts those among them that no page will show.
	OverQuota []string  `json:"over_quota"` // These tools were refused.
	FailedAt  time.Time `json:"failed_at,omitzero"`
	Problem   string    `json:"problem,omitzero"` // This is why the last flush stopped.

	// Quota is how many entries had been granted on the last day that Zambo's quota ran out while a receipt was being
	// published. It is 0 if that never happened, or if more have been granted since.
	Quota int `json:"quota,omitzero"`
}

// account returns today's standing with the configured server.
func (o *Outbox) account() (*account, error) {
	a := new(account)
	err := o.Store.Meta("account", a)
	if origin := o.Server.Origin(); a.Origin != origin { // One server must not get the handles of another.
		a = &account{Origin: origin}
	}
	a.startDay(o.Now())
	return a, err
}

func (a *account) startDay(now time.Time) {
	if day := now.UTC().Format(time.DateOnly); a.Day != day {
		a.Day, a.Used, a.Leftovers, a.OverQuota = day, 0, 0, nil
	}
}

func (a *account) mayCall(tool string) bool { return !slices.Contains(a.OverQuota, tool) }

// liveAllowance bounds the entries that go ahead of any commitment, since those can use up the room for it.
func (o *Outbox) liveAllowance(a *account) int {
	if o.Allowance == DefaultAllowance && a.Quota > 0 {
		return min(o.Allowance, a.Quota)
	}
	return o.Allowance
}

// maySend reports whether an allowance has room for a single call today.
func (o *Outbox) maySend(a *account, allowance int, leftover bool) bool {
	return o.Live != store.Nothing && a.mayCall(zambo.JournalLog) && a.Used < allowance-reserved &&
		(!leftover || a.Leftovers < allowance/4)
}

// callerID returns the install's stable id, in the file and the form that the Python plugin has.
func (o *Outbox) callerID() (string, error) {
	path := o.Store.Path("caller.txt")
	data, err := os.ReadFile(path)
	if words := strings.Fields(strings.TrimPrefix(string(data), "\uFEFF")); len(words) > 0 {
		return words[0], os.Chmod(path, disk.Private)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	uuid := store.NewUUID()
	id := "hermes-" + uuid[len(uuid)-10:]
	return id, disk.Write(path, []byte(id))
}

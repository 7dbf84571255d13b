package outbox

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/rawjson"
	"hermes-tools/zambo-receipts/internal/store"
	"hermes-tools/zambo-receipts/internal/zambo"
)

const (
	// DefaultAllowance is the default of the setting daily_calls.
	DefaultAllowance = 20
	// reserved is the part of a day's allowance that single calls leave for commitments.
	reserved = 2
	// quotaMemory is how long a quota that Zambo was seen to have is taken into account.
	quotaMemory = 7 * 24 * time.Hour
)

// account is our credentials for the server, and what we have used of its quota. It is the content of store.AuthFile,
// which only the holder of the sender's lock rewrites.
type account struct {
	Origin string `json:"origin"`
	zambo.Identity

	Day       string   `json:"day"`        // Day is the date in UTC that the next four fields are about.
	Used      int      `json:"used"`       // Used counts the journal entries that Zambo accepted.
	Leftovers int      `json:"leftovers"`  // Leftovers counts the leftover calls among them.
	OverQuota []string `json:"over_quota"` // OverQuota lists the tools whose quota is spent.
	PageTried bool     `json:"page_tried"` // PageTried means that the turn of a page has come.

	// Quota is the number of entries that Zambo had accepted on the day of QuotaSeen, when its quota ran out while
	// a receipt was being published. It is 0 if Zambo has accepted more on a day since.
	Quota     int       `json:"quota,omitzero"`
	QuotaSeen time.Time `json:"quota_seen,omitzero"`

	FailedAt time.Time `json:"failed_at,omitzero"`
	Problem  string    `json:"problem,omitzero"` // Problem is what went wrong in the last flush.
}

// account returns today's account with the configured server.
func (o *Outbox) account() (*account, error) {
	data, err := os.ReadFile(o.Store.Path(store.AuthFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	a := new(account)
	_ = json.Unmarshal(data, a)                          // If the file is damaged, Zambo only issues new handles.
	if origin := o.Server.Origin(); a.Origin != origin { // One server must not get the handles of another.
		a = &account{Origin: origin}
	}
	a.startDay(o.Now())
	return a, nil
}

func (o *Outbox) save(a *account) error {
	data, err := json.Marshal(a, rawjson.Lenient)
	if err != nil {
		return err
	}
	return disk.Write(o.Store.Path(store.AuthFile), data)
}

func (a *account) startDay(now time.Time) {
	if day := now.UTC().Format(time.DateOnly); a.Day != day {
		a.Day, a.Used, a.Leftovers, a.OverQuota, a.PageTried = day, 0, 0, nil, false
	}
}

func (a *account) hasQuota(tool string) bool { return !slices.Contains(a.OverQuota, tool) }

// maySendCall reports whether today's allowance has room for a single call.
//
// Every day may use the whole allowance. But Zambo does not say what its quota is, and calls that use it up leave
// a page without its commitment. So where a smaller quota was seen lately, calls stay within that until the day's first
// page has its commitment. An allowance that the user has set is taken at its word.
func (o *Outbox) maySendCall(a *account, leftover bool) bool {
	limit := o.Allowance
	if limit == DefaultAllowance && a.Quota > 0 && o.Now().Sub(a.QuotaSeen) < quotaMemory && !a.PageTried {
		limit = min(limit, a.Quota)
	}
	return o.Disclosure != store.SendNothing && a.hasQuota(zambo.JournalLog) && a.Used < limit-reserved &&
		(!leftover || a.Leftovers < limit/4)
}

// callerID returns the id that the install chose for itself, in the file and the form that the Python plugin used.
func (o *Outbox) callerID() (string, error) {
	path := o.Store.Path("caller.txt")
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if words := strings.Fields(strings.TrimPrefix(string(data), "\uFEFF")); len(words) > 0 {
		return words[0], os.Chmod(path, disk.Private)
	}
	uuid := store.NewUUID()
	id := "hermes-" + uuid[len(uuid)-10:]
	return id, disk.Write(path, []byte(id))
}

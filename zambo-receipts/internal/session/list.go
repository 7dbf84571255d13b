package session

import (
	"time"

	"hermes-tools/zambo-receipts/internal/store"
)

// Row is a session as list shows it.
type Row struct {
	Session  string    `json:"session"`
	Title    string    `json:"title"`
	Folder   string    `json:"folder"`
	Summary  string    `json:"summary"`
	LastCall time.Time `json:"last_call"`
	Calls    int       `json:"calls"`
	Link     Nullable  `json:"receipt_url"`
	Pages    []string  `json:"pages"` // These are all of its public pages, oldest first.
	ReceiptState
}

// List returns the sessions that the filter picks, and how many there are without its limit.
// With files, it also writes each one's receipt file.
func (p *Profile) List(filter store.Filter, files bool) ([]Row, int, error) {
	if filter.Word != "" {
		filter.Names = p.History.Search(store.Containing(filter.Word))
	}
	sessions, total, err := p.Store.List(filter)
	rows := make([]Row, len(sessions))
	for i, s := range sessions {
		receipts, err := p.Store.Receipts(s)
		if err != nil {
			return nil, 0, err
		}
		rows[i] = Row{Session: s.Name, Summary: s.Summary, LastCall: s.LastCall, Calls: s.Calls, Pages: links(receipts)}
		rows[i].Title, rows[i].Folder = p.History.Describe(s.Name)
		rows[i].Link, rows[i].ReceiptState = Nullable(lastPage(receipts).Link), describe(latest(receipts))
		if files {
			rows[i].File = p.latestFile(s, receipts)
		}
	}
	return rows, total, err
}

package session

import (
	"cmp"
	"slices"

	"hermes-tools/zambo-receipts/internal/rawjson"
	"hermes-tools/zambo-receipts/internal/store"
)

func lastOf(receipts []store.Receipt, is func(store.Receipt) bool) store.Receipt {
	for _, r := range slices.Backward(receipts) {
		if is(r) {
			return r
		}
	}
	return store.Receipt{}
}

// latest returns the latest of the receipts, or one whose Row is 0.
func latest(receipts []store.Receipt) store.Receipt {
	return lastOf(receipts, func(r store.Receipt) bool { return r.Seal.Signature != "" })
}

// lastPage returns the latest of the receipts that has a public page.
func lastPage(receipts []store.Receipt) store.Receipt {
	return lastOf(receipts, func(r store.Receipt) bool { return r.Link != "" })
}

func links(receipts []store.Receipt) (links []string) {
	for _, r := range receipts {
		if r.Link != "" {
			links = append(links, r.Link)
		}
	}
	return links
}

// Nullable is a string that is null in JSON when it is empty.
type Nullable string

// MarshalJSON implements json.Marshaler.
func (n Nullable) MarshalJSON() ([]byte, error) {
	if n == "" {
		return []byte("null"), nil
	}
	return rawjson.String(string(n)), nil
}

// These say whether the digest is in a public record's hashed bytes.
const (
	Confirmed   = "confirmed"
	Unconfirmed = "unconfirmed"
	NotYet      = "not yet"
)

// PageTexts says why a receipt has no link.
var PageTexts = map[store.PageState]string{
	store.Local:   "not published: this receipt is local",
	store.Waiting: "not published yet: its page waits in the outbox",
	store.Unknown: "not known to be published: its page got no answer and may exist, " +
		"so publishing again may make a second one",
	store.Refused: "not published: Zambo refused its page",
	store.Expired: "not published: its page left the outbox unsent",
}

// ReceiptState is a receipt and what has become of it.
type ReceiptState struct {
	Digest     Nullable      `json:"log_sha256"`
	File       Nullable      `json:"receipt_file"`
	Page       string        `json:"page"`
	Shown      *int          `json:"calls_shown"`
	Binding    string        `json:"binding"`
	BindingURL Nullable      `json:"binding_url"`
	Problem    string        `json:"publish_problem,omitzero"`
	Receipt    store.Receipt `json:"-"`
}

func describe(r store.Receipt) ReceiptState {
	state := ReceiptState{
		Digest: Nullable(r.Seal.Digest), Page: cmp.Or(string(r.Page), "local"), Shown: r.Shown,
		Binding: NotYet, BindingURL: Nullable(r.BoundAt), Problem: r.Problem, Receipt: r,
	}
	switch {
	case r.Row == 0:
		state.Page = "none"
	case r.BoundAt != "":
		state.Binding = Confirmed
	case r.Committed:
		state.Binding = Unconfirmed
	}
	return state
}

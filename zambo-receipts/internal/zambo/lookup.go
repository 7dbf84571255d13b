package zambo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"hermes-tools/zambo-receipts/internal/aer1"
)

// These are the two reasons why a record cannot be fetched. Neither is a verdict on the record.
var (
	ErrNotFound    = errors.New("not found")
	ErrUnreachable = errors.New("unreachable")
)

// Ref is a record's id, as given alone or in a link.
type Ref struct {
	ID     string
	Folder string // Folder is "run", "receipt", "handover" or "workflow", if the link says so.
	Host   string // Host is the link's own host, which is only reported and never contacted.
}

func isID(text string) bool {
	return text != "" && len(text) <= 128 &&
		strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// ParseRef parses an id or link as people paste it, with any brackets, quotes or punctuation around it.
func ParseRef(text string) (ref Ref, ok bool) {
	text = strings.TrimLeft(strings.TrimRight(text, " \t\r\n>)\"'`.,;"), " \t\r\n<(\"'`")
	link, err := url.Parse(text)
	if err != nil {
		return ref, false
	}
	segments := strings.Split(strings.TrimSuffix(strings.TrimRight(link.Path, "/"), "/verify"), "/")
	ref.ID, ref.Host = segments[len(segments)-1], link.Host
	if n := len(segments); n > 1 && slices.Contains([]string{"run", "receipt", "handover", "workflow"}, segments[n-2]) {
		ref.Folder, ref.ID = segments[n-2], strings.TrimSuffix(ref.ID, ".json")
	}
	if lower := strings.ToLower(ref.ID); aer1.IsUUID(lower) {
		ref.ID = lower
	}
	return ref, isID(ref.ID) && (strings.EqualFold(ref.ID, text) || ref.Host != "" || ref.Folder != "")
}

// Lookup fetches a record from this server and recomputes it. For a closing receipt it also checks the handover that
// the receipt closes. The report is never nil. The error is ErrNotFound, ErrUnreachable or as for aer1.Report.Check.
func (s Server) Lookup(ref Ref) (*aer1.Report, error) {
	report, err := s.find(ref)
	if err == nil && report.ID != ref.ID {
		err = aer1.Differs("the server answered with a record of another id")
	}
	if err == nil && report.ClosingID == "" && isID(report.HandoverID) {
		err = s.addHandover(report)
	}
	if ref.Host != "" && !strings.EqualFold(ref.Host, s.url.Host) {
		report.Note("the link's own host, %s, was not contacted and may show something else; "+
			"the id was looked up at %s", ref.Host, s.Origin())
	}
	return report, err
}

func (s Server) find(ref Ref) (*aer1.Report, error) {
	switch ref.Folder {
	case "workflow":
		return new(aer1.Report), fmt.Errorf("%w: a workflow id names no record; use the /run/ or /handover/ link",
			ErrNotFound)
	case "handover":
		return s.handover(ref.ID)
	}
	report, err := s.Receipt(ref.ID)
	if errors.Is(err, ErrNotFound) && ref.Folder == "" { // A bare id may be of either kind.
		if report, err := s.handover(ref.ID); report.Kind == aer1.HandoverKind {
			return report, err
		}
	}
	return report, err
}

func (s Server) handover(id string) (*aer1.Report, error) {
	return s.fetch("/handover/" + id + ".json")
}

// Receipt fetches and recomputes one receipt, by its id or by the operation key of its call.
func (s Server) Receipt(id string) (*aer1.Report, error) {
	return s.fetch("/api/v2/receipt/" + id + "/verify")
}

// addHandover checks the handover that a closing receipt names, and adds the findings to that receipt's report.
func (s Server) addHandover(closing *aer1.Report) error {
	handover, err := s.handover(closing.HandoverID)
	switch {
	case handover.Kind != aer1.HandoverKind:
		closing.Skip("the handover that this receipt closes, which could not be fetched")
		return nil
	case err != nil:
		return fmt.Errorf("its handover: %w", err)
	case handover.ClosingID != closing.ID || string(handover.Payload) != string(closing.Payload):
		return aer1.Differs("the handover that this receipt names was closed by another receipt")
	}
	closing.Journal, closing.ClosingID, closing.NotChecked = handover.Journal, closing.ID, handover.NotChecked
	closing.Pass(handover.Checked...)
	return nil
}

func (s Server) fetch(path string) (*aer1.Report, error) {
	report := new(aer1.Report)
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	// This cannot fail, since the origin and the id have been checked.
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, s.Origin()+path, nil)
	request.Header.Set("Accept", "application/json")
	response, err := s.do(request)
	if err != nil {
		return report, fmt.Errorf("%w: %s: %w", ErrUnreachable, s.Origin(), err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusGone:
		return report, fmt.Errorf("%w: %s has no record of that id", ErrNotFound, s.Origin())
	case response.StatusCode != http.StatusOK:
		return report, fmt.Errorf("%w: %s answered HTTP %d", ErrUnreachable, s.Origin(), response.StatusCode)
	case err != nil:
		return report, fmt.Errorf("%w: %s: %w", ErrUnreachable, s.Origin(), err)
	case len(body) > maxReplyBytes:
		return report, aer1.Malformed("the server's answer is larger than %d MiB", maxReplyBytes>>20)
	}
	document, err := aer1.Read(body)
	if err != nil {
		return report, aer1.Malformed("the server's answer is no record: %v", err)
	}
	return report, report.Check(document)
}

package receipt

import (
	"fmt"
	"slices"

	"hermes-tools/zambo-receipts/internal/aer1"
)

// This file compares an intact receipt with what its reader knows from elsewhere.

// Match checks that the document is signed by one of the keys, if any are given, and that it binds the files.
func (r *Result) Match(keys []string, files []Attachment) error {
	switch {
	case r.Seal == nil && len(keys) > 0:
		return aer1.Differs("a signer was demanded, but this record has no signature")
	case r.Seal == nil && len(files) > 0:
		return aer1.Differs("files were given, but this record binds none")
	case r.Seal == nil:
		return nil
	case len(keys) == 0:
		r.Skip("who holds the signing key: anyone can rebuild a receipt under a key of their own, " +
			"so ask the sender for theirs and pass --key")
	case !slices.Contains(keys, r.Seal.Signer):
		return aer1.Differs("it is signed by %s, not by the key that was demanded", r.Seal.Signer)
	default:
		r.Pass("the signer is the key that was demanded")
	}
	matched, others, err := r.Seal.MatchFiles(files)
	if err != nil {
		return err
	}
	if len(others) > 0 {
		return aer1.Differs("file %s is not among the attachments", others[0])
	}
	for i, attachment := range r.Seal.Attachments {
		if matched[i] == "" {
			r.Skip(fmt.Sprintf("attachment %s: pass it with --file", attachment.Name))
		} else {
			r.Pass(fmt.Sprintf("file %s is the attached %s", matched[i], attachment.Name))
		}
	}
	r.Skip("that log_sha256 is the one published or sent elsewhere: the key's holder can sign another receipt")
	return nil
}

// MatchFiles returns, for each attachment, the name of the delivered file that is the same, or "" if none was given.
// It also names the files that match no attachment. A file that has an attachment's name but not its content fails.
func (c *Closing) MatchFiles(files []Attachment) (matched, others []string, err error) {
	matched = make([]string, len(c.Attachments))
	for _, file := range files {
		i := slices.IndexFunc(c.Attachments, func(a Attachment) bool { return a.Name == file.Name })
		if i < 0 { // The file may have been renamed on its way.
			i = slices.IndexFunc(c.Attachments, func(a Attachment) bool { return a.SHA256 == file.SHA256 })
		}
		if i < 0 {
			others = append(others, file.Name)
			continue
		}
		if c.Attachments[i].SHA256 != file.SHA256 || c.Attachments[i].Bytes != file.Bytes {
			return nil, nil, aer1.Differs("file %s is not the one that was attached: its SHA-256 or size differs",
				file.Name)
		}
		matched[i] = file.Name
	}
	return matched, others, nil
}

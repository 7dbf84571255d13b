package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/zambo"
)

type verifyOptions struct {
	subject string
	keys    []string
	files   []string
	idOnly  bool // the subject comes from a chat or a model, and must never be taken for a path
}

func (a *app) newVerify() *cobra.Command {
	var o verifyOptions
	command := &cobra.Command{
		Use:   "verify FILE|ID|LINK",
		Short: "Recompute a receipt, and list what could not be checked",
		Long: `Checks one of our receipts (.json or .html) and prints the calls that it reveals. It also checks any
AER-1 receipt, timeline, commitment or workflow receipt, or a saved Zambo reply or handover. "-" reads
standard input. An id or link is fetched from the origin of api_url, whatever host the link names.

Exit status: 0 verified; 2 malformed or does not verify; 1 not found, unreachable or anything else.`,
		Example: `  zambo-receipts verify receipt.html --file report.pdf
  zambo-receipts verify receipt.json --key zambo-receipts+1a2b3c4d+AbCd...
  zambo-receipts verify https://zambo.dev/run/2e9ebf1f-5743-48de-a34b-5b3584c4c102`,
		Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			o.subject = args[0]
			if err := checkKeys(o.keys); err != nil {
				return err
			}
			return a.verify(o)
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&o.keys, "key", nil, "demand this public `KEY` as the signer (repeat it to accept several)")
	flags.StringArrayVar(&o.files, "file", nil, "check a delivered `FILE` against the attachments (repeatable)")
	flags.BoolVar(&o.idOnly, "id-only", false, "never read a file")
	_ = flags.MarkHidden("id-only")
	return command
}

// checkKeys trims the values of --key. It refuses an empty one, so that an unset shell variable turns no demand off.
func checkKeys(keys []string) error {
	for i := range keys {
		keys[i] = strings.TrimSpace(keys[i])
		if err := receipt.CheckKey(keys[i]); err != nil {
			return hinted{fmt.Errorf("--key: %w", err), fmt.Sprintf("the sender gets it from `%s key`", name)}
		}
	}
	return nil
}

// attach hashes a delivered file. Its folder stays out of the receipt.
func attach(path string) (receipt.Attachment, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return receipt.Attachment{}, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return receipt.Attachment{}, err
	}
	defer file.Close()
	return receipt.Attach(filepath.Base(path), file)
}

func (a *app) verify(o verifyOptions) error {
	var files []receipt.Attachment
	for _, path := range o.files {
		file, err := attach(path)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	var result verdict
	var checked *receipt.Verified
	var finding error
	if _, err := os.Stat(o.subject); o.idOnly || isRecord(o.subject) && err != nil {
		checked, finding = a.lookUp(o.subject, &result)
	} else {
		checked, finding = a.checkFile(o.subject)
	}
	if finding == nil {
		finding = checked.Demand(o.keys, files)
	}
	result.conclude(checked, finding)
	if err := a.finish(result, result.render, result.Error); err != nil || result.Verified {
		return err
	}
	return notVerified
}

// isRecord reports whether text is plainly a link or an id, and not some word or file name.
func isRecord(text string) bool {
	ref, ok := zambo.ParseRef(text)
	return ok && (ref.Host != "" || aer1.IsUUID(ref.ID))
}

// lookUp checks a published record, and notes in result where it looked.
func (a *app) lookUp(subject string, result *verdict) (*receipt.Verified, error) {
	checked := new(receipt.Verified)
	ref, ok := zambo.ParseRef(subject)
	if !ok {
		return checked, errors.New("that is not a receipt id or link")
	}
	checked.ID = ref.ID
	_, p, err := a.settings()
	if err != nil {
		return checked, err
	}
	if !p.Publish {
		return checked, errors.New("publish is false, so nothing is fetched; save the record as a file and verify that")
	}
	report, err := p.Server.Lookup(ref)
	result.lookedUp(p.Server, ref.ID, report, err)
	checked.Report, checked.ID = *report, ref.ID
	return checked, err
}

func (a *app) checkFile(path string) (*receipt.Verified, error) {
	data, err := a.read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: %s is no file, receipt id or link", zambo.ErrNotFound, path)
	}
	if err != nil {
		return new(receipt.Verified), err
	}
	return receipt.Verify(data)
}

// maxStreamBytes is lower than the limit for a file, because a stream has to be held before it can be refused.
const maxStreamBytes = 256 << 20

// read refuses too large an input without judging it, since it may well be a genuine receipt.
func (a *app) read(path string) ([]byte, error) {
	stream := a.in
	if path != "-" {
		if info, err := os.Stat(path); err == nil && info.Size() > receipt.MaxBytes {
			return nil, fmt.Errorf("%s is larger than %d MiB, the most that can be checked", path, receipt.MaxBytes>>20)
		} else if err == nil && info.Mode().IsRegular() {
			return os.ReadFile(path)
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		stream = file
	}
	// The system backs this buffer only as it fills. One that grew would need twice the memory on the way.
	data := make([]byte, maxStreamBytes+1)
	length, err := io.ReadFull(stream, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return data[:length], nil
	}
	return nil, cmp.Or(err, fmt.Errorf("the input is larger than %d MiB; save it and name the file instead",
		maxStreamBytes>>20))
}

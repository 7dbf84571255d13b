package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/zambo"
)

type verifyOptions struct {
	subject string
	key     string
	files   []string
	idOnly  bool // the subject comes from a chat or a model, and must never be taken for a path
}

func (a *app) newVerify() *cobra.Command {
	var o verifyOptions
	command := &cobra.Command{
		Use:   "verify FILE|ID|LINK",
		Short: "Recompute a receipt, and list what could not be checked",
		Long: `Checks one of our receipts (.json or .html), any AER-1 receipt, timeline, commitment or workflow
receipt, or a saved Zambo reply or handover. "-" reads standard input. An id or link is fetched from
the origin of api_url, whatever host the link names.

Exit status: 0 verified; 2 malformed or does not verify; 1 not found, unreachable or anything else.`,
		Example: `  zambo-receipts verify receipt.html --file report.pdf
  zambo-receipts verify receipt.json --key zambo-receipts+1a2b3c4d+AbCd...
  zambo-receipts verify https://zambo.dev/run/2e9ebf1f-5743-48de-a34b-5b3584c4c102`,
		Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			o.subject, o.key = args[0], strings.TrimSpace(o.key)
			if command.Flags().Changed("key") { // an unset shell variable must not turn the demand off
				if err := receipt.CheckKey(o.key); err != nil {
					return hinted{fmt.Errorf("--key: %w", err), fmt.Sprintf("the sender gets it from `%s key`", name)}
				}
			}
			return a.verify(o)
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.key, "key", "", "demand that the receipt is signed by this public `KEY`")
	flags.StringArrayVar(&o.files, "file", nil, "check a delivered `FILE` against the attachments (repeatable)")
	flags.BoolVar(&o.idOnly, "id-only", false, "never read a file")
	_ = flags.MarkHidden("id-only")
	return command
}

func (a *app) verify(o verifyOptions) error {
	var files []receipt.Attachment
	for _, path := range o.files {
		file, err := receipt.Attach(path)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	var result verdict
	var checked *receipt.Verified
	var finding error
	if o.idOnly || isRecord(o.subject) && !disk.Exists(o.subject) {
		checked, finding = a.lookUp(o.subject, &result)
	} else {
		checked, finding = a.checkFile(o.subject)
	}
	if finding == nil {
		finding = checked.Demand(o.key, files)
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
	p, err := a.findProfile()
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

var errTooLarge = aer1.Malformed("it is larger than %d MiB", receipt.MaxBytes>>20)

func (a *app) read(path string) ([]byte, error) {
	if path == "-" {
		return readBounded(a.in)
	}
	if info, err := os.Stat(path); err == nil && info.Size() > receipt.MaxBytes {
		return nil, errTooLarge
	} else if err == nil && info.Mode().IsRegular() {
		return os.ReadFile(path) // which knows the size, and so never copies
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readBounded(file)
}

func readBounded(stream io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(stream, receipt.MaxBytes+1))
	if len(data) > receipt.MaxBytes {
		return nil, errTooLarge
	}
	return data, err
}

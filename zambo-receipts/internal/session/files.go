package session

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/store"
)

// receiptsDir holds the files that receipt_file names. One is written when a command first names it.
const receiptsDir = "receipts"

func (p *Profile) filePath(r store.Receipt) string {
	return p.Store.Path(receiptsDir, fmt.Sprintf("%s.%.12s.json", r.Seal.JobID, r.Seal.Digest))
}

// file returns the path of the receipt's JSON file, which it writes unless it is there.
func (p *Profile) file(session store.Session, r store.Receipt) (string, error) {
	path := p.filePath(r)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 { // A power cut can leave it empty.
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, disk.Cache(path, func(file io.Writer) error {
		return r.Seal.WriteJSON(file, p.Store.ReceiptCalls(session))
	})
}

// latestFile is file for the latest receipt, if any, in a command that has more to say even if that fails.
func (p *Profile) latestFile(session store.Session, receipts []store.Receipt) Nullable {
	r := latest(receipts)
	if r.Row == 0 {
		return ""
	}
	path, err := p.file(session, r)
	if err != nil {
		p.note(err)
		return ""
	}
	return Nullable(path)
}

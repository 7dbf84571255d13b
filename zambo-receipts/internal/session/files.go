package session

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/checker"
	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/store"
)

// This file writes the files that people get: receipts and the checker.

// receiptsDir holds the files that receipt_file names. Each is written when a command first names it.
const receiptsDir = "receipts"

func (p *Profile) receiptPath(r store.Receipt) string {
	return p.store.Path(receiptsDir, fmt.Sprintf("%s.%.12s.json", r.Seal.JobID, r.Seal.Digest))
}

// receiptFile returns the path of the receipt's file in the data folder, which it writes unless it is there.
func (p *Profile) receiptFile(session store.Session, r store.Receipt) (Nullable, error) {
	path := p.receiptPath(r)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return Nullable(path), nil
	}
	write := func(file io.Writer) error { return r.Seal.WriteJSON(file, p.store.PublicCalls(session)) }
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), disk.ReplaceUnsynced(path, write)); err != nil {
		return "", err
	}
	return Nullable(path), nil
}

// writeOut writes the receipt to the file that the user named, if any.
func (w *wrapping) writeOut() error {
	if w.options.Out == "" {
		return nil
	}
	key, err := w.key()
	if err != nil {
		return err
	}
	r, calls := w.receipt, w.store.PublicCalls(w.session)
	return disk.Replace(w.options.Out, 0o644, func(file io.Writer) error {
		if !hasExtension(w.options.Out, ".html", ".htm") {
			return r.Seal.WriteJSON(file, calls, w.revealed...)
		}
		options := receipt.PageOptions{Link: cmp.Or(r.BoundAt, r.Link), Revealed: w.revealed}
		return r.Seal.WritePage(file, calls, key, options)
	})
}

// warnOfReplacing warns of what will be lost when writeOut replaces an earlier file.
func (w *wrapping) warnOfReplacing() {
	path := w.options.Out
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	if digest, reveals := receipt.Peek(file); digest != "" && digest != w.receipt.Seal.Digest {
		w.result.Replaced = digest
		w.result.warn("%s held a different receipt, which `wrap --receipt %.12s` on its session gives again",
			path, digest)
	} else if reveals && w.revealed == nil {
		w.result.warn("%s revealed some calls and now reveals none; give --reveal again to keep them", path)
	}
}

// WriteChecker writes a checker page that accepts the profile's key and the earlier ones. It returns all those keys.
func WriteChecker(home hermes.Home, path string, earlierKeys []string) ([]string, error) {
	if !hasExtension(path, ".html", ".htm") {
		return nil, errors.New("--out must name a file that ends in .html, such as checker.html")
	}
	if err := checkReplaceable(path, "checker", checker.IsChecker); err != nil {
		return nil, err
	}
	key, err := PublicKey(home)
	if err != nil {
		return nil, err
	}
	keys := append([]string{key}, earlierKeys...)
	return keys, disk.Replace(path, 0o644, func(file io.Writer) error { return checker.Write(file, keys) })
}

// checkOut checks the path, if any, to which a receipt is to be written.
func checkOut(path string) error {
	if path == "" {
		return nil
	}
	if !hasExtension(path, ".html", ".htm", ".json") {
		return fmt.Errorf("--out %s must end in .html or .json", path)
	}
	return checkReplaceable(path, "receipt", receipt.IsReceipt)
}

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// checkReplaceable fails unless path is free, or is an empty file, or is a file whose first bytes isOfKind accepts.
func checkReplaceable(path, kind string, isOfKind func(start []byte) bool) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		if start, err := readStart(path); err == nil && (len(start) == 0 || isOfKind(start)) {
			return nil
		}
	}
	return Hinted{fmt.Errorf("%s exists and is not a %s", path, kind), "pick another name for --out"}
}

func readStart(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, receipt.SniffLength))
}

package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/session"
)

// This file checks the files that a command line names.

// hashFiles hashes delivered files. Their folders stay out of a receipt.
func hashFiles(paths []string) (files []receipt.Attachment, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file", path)
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		hashed, err := receipt.Attach(filepath.Base(path), file)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		files = append(files, hashed)
	}
	return files, nil
}

// attachments is hashFiles for a new receipt, in which a name must stand for one file.
func attachments(paths []string) (distinct []receipt.Attachment, err error) {
	files, err := hashFiles(paths)
	for _, file := range files {
		if i := slices.IndexFunc(distinct, func(a receipt.Attachment) bool { return a.Name == file.Name }); i < 0 {
			distinct = append(distinct, file)
		} else if distinct[i] != file {
			return nil, hinted{fmt.Errorf("two attachments are named %s", file.Name),
				"a receipt holds no folders, so rename one"}
		}
	}
	return distinct, err
}

// checkOut lets a receipt replace only another receipt.
func checkOut(path string) error {
	if path == "" {
		return nil
	}
	if !session.IsPage(path) && !strings.EqualFold(filepath.Ext(path), ".json") {
		return fmt.Errorf("--out %s must end in .html or .json", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("--out %s: %w", path, err)
	}
	if !mayReplace(path, receipt.IsReceipt) {
		return hinted{fmt.Errorf("%s exists and is not a receipt", path), "pick another name for --out"}
	}
	return nil
}

// mayReplace reports whether path is free, or is an empty file, or a file that isOurs knows by its first bytes.
func mayReplace(path string, isOurs func(start []byte) bool) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err != nil // If the path cannot be looked at, writing to it will say why.
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, receipt.SniffLength))
	return err == nil && (len(start) == 0 || isOurs(start))
}

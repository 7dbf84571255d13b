package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/mod/sumdb/note"

	"hermes-tools/zambo-receipts/internal/disk"
)

// KeyName is the name in every key and signature of ours.
const KeyName = "zambo-receipts"

// Key is an install's Ed25519 key pair, in the text forms of golang.org/x/mod/sumdb/note.
type Key struct{ Public, Private string }

// Key returns the install's key, which it makes on first use.
func (s Store) Key() (Key, error) {
	path := s.Path("key.json")
	key, err := readKey(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	unlock, err := disk.Lock(s.Path("key.lock"))
	if err != nil {
		return Key{}, err
	}
	defer unlock()
	if key, err := readKey(path); !errors.Is(err, fs.ErrNotExist) {
		return key, err // another process was first
	}
	if key.Private, key.Public, err = note.GenerateKey(rand.Reader, KeyName); err != nil {
		return Key{}, err
	}
	// The Python plugin leaves the folder, and the caller id in it, open to other users.
	_ = os.Chmod(s.Dir, 0o700)
	return key, disk.Write(path, fmt.Appendf(nil, `{"version":%d,"public":%q,"private":%q}`+"\n", disk.Version, key.Public, key.Private))
}

func readKey(path string) (Key, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Key{}, err
	}
	stored, err := disk.CheckVersion(path, data)
	if err != nil {
		return Key{}, err
	}
	key := Key{stored.Get("public").Text(), stored.Get("private").Text()}
	if _, err := note.NewVerifier(key.Public); err != nil {
		return Key{}, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return key, nil
}

package session

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/receipt"
)

// keyPath returns the file of a profile's key. Hermes takes nothing beside the profiles' folders into an export or
// a clone, while `hermes backup` does save it.
func (p *Profile) keyPath(profile string) string {
	return filepath.Join(p.Home.Root, "profiles", "."+Plugin, filepath.Base(profile)+".json")
}

// keyOwner is what the database knows of its key, so that a copy of it can tell that it is one.
type keyOwner struct{ Profile, Public string }

// Release 0.1.0 kept the key in the data folder. The note that now stands there keeps it from making a new one.
const (
	oldKeyFile = "key.json"
	movedKey   = `{"version":2,"note":"The key is in profiles/.zambo-receipts of the Hermes root."}` + "\n"
)

// Key returns a profile's key, which it makes on first use.
func Key(home hermes.Home) (receipt.Key, error) {
	p := &Profile{Home: home}
	if err := p.open(); err != nil {
		return receipt.Key{}, err
	}
	defer p.closeStore()
	return p.key()
}

// key reads the key afresh, since the user may change it while a hook runs.
func (p *Profile) key() (receipt.Key, error) {
	profile := p.Home.Profile
	if profile == "custom" {
		profile += "." + aer1.Hash([]byte(p.Home.Dir))[:12]
	}
	var known keyOwner
	key, err := readKey(p.keyPath(profile))
	if err = cmp.Or(err, p.Store.Meta("key", &known)); err != nil {
		return key, err
	}
	old, _ := os.ReadFile(p.Store.Path(oldKeyFile))
	if known != (keyOwner{profile, key.Public}) || string(old) != movedKey {
		err = p.Store.Update(func() (err error) { // The transaction is also the lock between processes.
			key, err = p.settleKey(profile)
			return err
		})
	}
	p.signer = cmp.Or(key.Public, p.signer)
	return key, err
}

// settleKey gives the profile its key, and tells the database of it. That is the first there is of: the key of
// release 0.1.0, the key that it had under another name, the key in its own file, and a new one.
func (p *Profile) settleKey(profile string) (receipt.Key, error) {
	var known keyOwner
	current, currentErr := readKey(p.keyPath(profile))
	released, releasedErr := readKey(p.Store.Path(oldKeyFile))
	fresh, freshErr := receipt.NewKey(rand.Reader)
	if err := cmp.Or(currentErr, releasedErr, freshErr, p.Store.Meta("key", &known)); err != nil {
		return receipt.Key{}, err
	}
	former, own := p.keyBeforeRename(known, profile), current
	// If the data folder has never belonged to this name, the file was left by a profile that has been deleted.
	wasReset := known == keyOwner{} && disk.Exists(p.Store.Path(oldKeyFile))
	if isNamed(profile) && known.Profile != profile && known.Public != current.Public && !wasReset {
		own = receipt.Key{}
	}
	key := cmp.Or(released, former, own, fresh)
	if key != current {
		if err := writeKey(p.keyPath(profile), key); err != nil {
			return key, err
		}
	}
	if known.Public != "" && known.Public != key.Public {
		// In a clone or an import, it is for the original profile to send what waits.
		if err := p.Store.CancelOutbox(); err != nil {
			return key, err
		}
	}
	if key == former {
		_ = os.Remove(p.keyPath(known.Profile)) // It has just been written under the new name.
	}
	return key, errors.Join(
		disk.Write(p.Store.Path(oldKeyFile), []byte(movedKey)), p.Store.SetMeta("key", keyOwner{profile, key.Public}))
}

// isNamed reports whether the profile is one that Hermes can rename or delete.
func isNamed(profile string) bool {
	return profile != "default" && !strings.HasPrefix(profile, "custom.")
}

// keyBeforeRename returns the key of the profile that the database belonged to, if that profile is gone.
// If it is still there, the database is a copy.
func (p *Profile) keyBeforeRename(known keyOwner, profile string) receipt.Key {
	isGone := isNamed(known.Profile) && !disk.Exists(filepath.Join(p.Home.Root, "profiles", known.Profile))
	if isGone && known.Profile != profile {
		if key, _ := readKey(p.keyPath(known.Profile)); key.Public == known.Public {
			return key
		}
	}
	return receipt.Key{}
}

// writeKey never overwrites a key, but keeps it under another name.
func writeKey(path string, key receipt.Key) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.Rename(path, path+".replaced-"+rand.Text()[:8]); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return disk.Write(path, fmt.Appendf(nil, `{"version":1,"public":%q,"private":%q}`+"\n", key.Public, key.Private))
}

// readKey returns an empty key if the file is missing or says that the key has moved.
func readKey(path string) (receipt.Key, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || string(data) == movedKey {
		return receipt.Key{}, nil
	} else if err != nil {
		return receipt.Key{}, err
	}
	_ = os.Chmod(path, disk.Private) // `hermes import` restores it open to other users.
	var stored struct {
		Version int
		receipt.Key
	}
	if err = json.Unmarshal(data, &stored, json.MatchCaseInsensitiveNames(true)); stored.Version > 1 {
		return receipt.Key{}, fmt.Errorf("%s has version %d, which needs a newer %s", path, stored.Version, Plugin)
	} else if err != nil || receipt.CheckKey(stored.Public) != nil {
		return receipt.Key{}, fmt.Errorf("%s is damaged; restore it, or remove it to get a new key", path)
	}
	return stored.Key, nil
}

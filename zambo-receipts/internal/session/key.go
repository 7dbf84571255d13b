package session

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/store"
)

// keyPath returns the file of a profile's key. Hermes takes nothing beside the profiles' folders into an export or
// a clone, while `hermes backup` does save it.
func (p *Profile) keyPath(profile string) string {
	return filepath.Join(p.Home.Root, "profiles", "."+Plugin, filepath.Base(profile)+".json")
}

// keyOwner is what the database knows of its key, so that a copy of it can tell that it is one.
type keyOwner struct{ Profile, Public string }

// movedKey stands in key.json, where release 0.1.0 kept the key, and keeps that release from making a new one.
const movedKey = `{"version":2,"note":"The key is in profiles/.zambo-receipts of the Hermes root."}` + "\n"

// Key returns a profile's key, which it makes on first use.
func Key(home hermes.Home) (receipt.Key, error) {
	p := &Profile{Home: home}
	defer p.closeStore()
	var err error
	if p.Store, err = store.Open(home.DataDir(Plugin)); err != nil {
		return receipt.Key{}, err
	}
	return p.key()
}

func (p *Profile) key() (key receipt.Key, err error) {
	owner := keyOwner{Profile: p.Home.Profile}
	if owner.Profile == "custom" {
		owner.Profile += "." + aer1.Hash([]byte(p.Home.Dir))[:12]
	}
	var known keyOwner
	if err := p.Store.Meta("key", &known); err != nil {
		return key, err
	}
	key, err = readKey(p.keyPath(owner.Profile))
	old, _ := os.ReadFile(p.Store.Path("key.json"))
	if owner.Public = key.Public; err == nil && (known != owner || string(old) != movedKey) {
		err = p.Store.Update(func() (err error) { // The transaction is also the lock between processes.
			key, err = p.settleKey(owner)
			return err
		})
	}
	p.signer = cmp.Or(key.Public, p.signer)
	return key, err
}

// settleKey moves or makes the key, and tells the database of it.
func (p *Profile) settleKey(owner keyOwner) (receipt.Key, error) {
	var known keyOwner
	path, oldPath := p.keyPath(owner.Profile), p.Store.Path("key.json")
	err := errors.Join(p.Store.Meta("key", &known), os.MkdirAll(filepath.Dir(path), 0o700))
	current, unreadable := readKey(path)
	key, oldUnreadable := readKey(oldPath)
	if err = cmp.Or(err, unreadable, oldUnreadable); err != nil {
		return key, err
	}
	renamed := known.Profile != owner.Profile && known.Profile != "default" && filepath.Ext(known.Profile) == "" &&
		!disk.Exists(filepath.Join(p.Home.Root, "profiles", known.Profile))
	if former, _ := readKey(p.keyPath(known.Profile)); renamed && former.Public == known.Public {
		key = cmp.Or(key, former)
	}
	if key = cmp.Or(key, current); key.Public == "" {
		key, err = receipt.NewKey(rand.Reader)
	}
	if err == nil && current != key && current.Public != "" { // A key is never overwritten.
		err = os.Rename(path, path+".replaced-"+rand.Text()[:8])
	}
	if err == nil && current != key {
		err = disk.Write(path, fmt.Appendf(nil, `{"version":1,"public":%q,"private":%q}`+"\n", key.Public, key.Private))
	}
	if err == nil && known.Public != "" && known.Public != key.Public {
		err = p.Store.CancelOutbox() // In a clone or an import, the original profile sends what waits.
	}
	if err != nil {
		return key, err
	}
	if renamed && known.Public == key.Public {
		_ = os.Remove(p.keyPath(known.Profile)) // A new profile of the old name must get a key of its own.
	}
	owner.Public = key.Public
	return key, errors.Join(disk.Write(oldPath, []byte(movedKey)), p.Store.SetMeta("key", owner))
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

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

// A profile's key is kept beside the profiles' folders, where `hermes backup` saves it but no export or clone takes
// it. In the data folder, a reference names that profile and its public key. So a data folder that turns up under
// another name can tell whether its profile was renamed or copied.

// referenceFile is where release 0.1.0 kept the key itself. That release refuses the reference's version, and so makes
// no second key.
const referenceFile = "key.json"

// keyFile is the content of a key's file (version 1) or of a reference (version 2).
type keyFile struct {
	Version int    `json:"version"`
	Profile string `json:"profile,omitzero"`
	Public  string `json:"public"`
	Private string `json:"private,omitzero"`
}

func (p *Profile) keyPath(profile string) string {
	return filepath.Join(p.home.Root, "profiles", "."+Plugin, filepath.Base(profile)+".json")
}

// PublicKey returns a profile's public key, and makes the key on first use. A wrong setting does not hinder it.
func PublicKey(home hermes.Home) (string, error) {
	p := newProfile(home, Settings{})
	defer p.Close()
	err := p.open()
	return p.lastKey.Public, err
}

// key returns the profile's key. It reads the file each time, since the user may change the key while a hook runs.
func (p *Profile) key() (receipt.Key, error) {
	profile := p.home.Profile
	if profile == "custom" {
		profile += "." + aer1.Hash([]byte(p.home.Dir))[:12]
	}
	key, keyErr := readKeyFile(p.keyPath(profile))
	reference, referenceErr := readKeyFile(p.store.Path(referenceFile))
	err := cmp.Or(keyErr, referenceErr)
	if err == nil && (reference.Profile != profile || reference.Public != key.Public) {
		err = p.store.Update(func() (err error) { // The transaction is also a lock against other processes.
			key, err = p.assignKey(profile)
			return err
		})
	}
	if err == nil {
		p.lastKey = receipt.Key{Public: key.Public, Private: key.Private}
	}
	return p.lastKey, err
}

// assignKey decides which key the profile has, puts that in the profile's file, and writes the reference.
func (p *Profile) assignKey(profile string) (key keyFile, err error) {
	current, keyErr := readKeyFile(p.keyPath(profile))
	reference, referenceErr := readKeyFile(p.store.Path(referenceFile))
	if err := cmp.Or(keyErr, referenceErr); err != nil {
		return key, err
	}
	former := p.keyBeforeRename(reference, profile)
	switch {
	case reference.Private != "":
		key = reference // It is the key of release 0.1.0.
	case former.Private != "":
		key = former
	case reference.Profile == profile || reference.Public == current.Public || !isNamed(profile):
		key = current // In any other case this file was left by a deleted profile of the same name.
	}
	if key.Private == "" {
		fresh := receipt.NewKey()
		key = keyFile{Version: 1, Public: fresh.Public, Private: fresh.Private}
	}
	if key != current {
		err = p.installKey(profile, key)
	}
	if err == nil && reference.Public != "" && reference.Public != key.Public {
		err = p.store.CancelOutbox() // In a clone, it is for the original profile to send what was waiting.
	}
	if err == nil {
		err = writeKeyFile(p.store.Path(referenceFile), keyFile{Version: 2, Profile: profile, Public: key.Public})
	}
	if err == nil && key == former {
		_ = os.Remove(p.keyPath(reference.Profile))
	}
	return key, err
}

// isNamed reports whether the profile is one that Hermes can rename or delete.
func isNamed(profile string) bool {
	return profile != "default" && !strings.HasPrefix(profile, "custom.")
}

// keyBeforeRename returns the key of the profile that the reference names, if that is another profile and it is gone.
// If it is still there, the data folder is a copy.
func (p *Profile) keyBeforeRename(reference keyFile, profile string) keyFile {
	isGone := isNamed(reference.Profile) && !disk.Exists(filepath.Join(p.home.Root, "profiles", reference.Profile))
	if isGone && reference.Profile != profile {
		if key, _ := readKeyFile(p.keyPath(reference.Profile)); key.Public == reference.Public {
			return key
		}
	}
	return keyFile{}
}

// installKey writes a profile's key. A key that is already there is not overwritten, but kept under another name.
func (p *Profile) installKey(profile string, key keyFile) error {
	path := p.keyPath(profile)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.Rename(path, path+".replaced-"+rand.Text()[:8]); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return writeKeyFile(path, key)
}

func writeKeyFile(path string, content keyFile) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return disk.Write(path, append(data, '\n'))
}

// readKeyFile returns the zero keyFile if the file is missing.
func readKeyFile(path string) (content keyFile, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return content, nil
	} else if err != nil {
		return content, err
	}
	_ = os.Chmod(path, disk.Private) // `hermes import` restores the file open to other users.
	switch err := json.Unmarshal(data, &content); {
	case content.Version > 1 && content.Profile == "":
		return keyFile{}, fmt.Errorf("%s has version %d, which needs a newer %s", path, content.Version, Plugin)
	case err != nil || receipt.CheckKey(content.Public) != nil:
		return keyFile{}, fmt.Errorf("%s is damaged; restore it, or remove it to get a new key", path)
	}
	return content, nil
}

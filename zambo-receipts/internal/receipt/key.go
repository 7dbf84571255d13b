package receipt

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// KeyName is the name in every key and signature of ours.
const KeyName = "zambo-receipts"

// Key is an Ed25519 key pair, in the text forms of golang.org/x/mod/sumdb/note.
type Key struct{ Public, Private string }

// NewKey makes a key pair.
func NewKey() (key Key) {
	key.Private, key.Public, _ = note.GenerateKey(rand.Reader, KeyName) // Reading random bytes never fails.
	return key
}

// CheckKey returns an error unless key is a public key of our kind.
func CheckKey(key string) error {
	if _, err := note.NewVerifier(key); err != nil || !strings.HasPrefix(key, KeyName+"+") ||
		strings.ContainsAny(key, "\r\n") {
		return fmt.Errorf("that is not a public key, which looks like %s+1a2b3c4d+AbCd…", KeyName)
	}
	return nil
}

// sign returns text as a signed note.
func (k Key) sign(text string) (string, error) {
	var signed []byte
	signer, err := note.NewSigner(k.Private)
	if err == nil {
		signed, err = note.Sign(&note.Note{Text: text}, signer)
	}
	if err != nil || !isSigned(string(signed), text, k.Public) {
		return "", errors.New("the signing key is damaged; restore its file, or remove it to get a new key")
	}
	return string(signed), nil
}

// isSigned reports whether message is text, signed by key alone and encoded exactly as we would encode it.
func isSigned(message, text, key string) bool {
	verifier, err := note.NewVerifier(key)
	if err != nil {
		return false
	}
	opened, err := note.Open([]byte(message), note.VerifierList(verifier))
	if err != nil {
		return false
	}
	signature := opened.Sigs[0]
	_, err = base64.StdEncoding.Strict().DecodeString(signature.Base64)
	return err == nil && message == fmt.Sprintf("%s\n— %s %s\n", text, signature.Name, signature.Base64)
}

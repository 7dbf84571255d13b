// Package checker writes the page on which a client checks receipts in a browser, offline. The page runs the receipt
// package, compiled to WebAssembly from the folder wasm, so that the rules exist once.
package checker

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"html/template"
	"io"

	"hermes-tools/zambo-receipts/internal/receipt"
)

// Start is how every checker page begins.
const Start = "<!doctype html>\n<!-- " + receipt.KeyName + " checker -->\n"

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.js
	pageScript string
)

// ErrNotBuilt means that the program was built without the verifier's WebAssembly.
var ErrNotBuilt = errors.New("this build has no checker page, because a plain `go build` cannot compile its verifier")

// Write writes a checker that takes any of the keys for the sender's.
func Write(to io.Writer, keys []string) error {
	if verifierGzip == "" {
		return ErrNotBuilt
	}
	if _, err := io.WriteString(to, Start); err != nil {
		return err
	}
	script := goRuntimeScript + pageScript
	scriptHash := sha256.Sum256([]byte(script))
	return template.Must(template.New("").Parse(pageTemplate)).Execute(to, map[string]any{
		"Keys": keys, "Style": template.CSS(receipt.Style),
		"Script": template.JS(script), "ScriptHash": base64.StdEncoding.EncodeToString(scriptHash[:]),
		"Verifier": template.HTML(base64.StdEncoding.EncodeToString([]byte(verifierGzip))),
	})
}

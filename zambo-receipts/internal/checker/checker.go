// Package checker writes the page on which a client checks receipts in a browser, offline. The page runs the receipt
// package, compiled to WebAssembly from the folder wasm, so that the rules exist once.
package checker

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"html/template"
	"io"

	"hermes-tools/zambo-receipts/internal/receipt"
)

const pageStart = "<!doctype html>\n<!-- " + receipt.KeyName + " checker -->\n"

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.js
	pageScript string
)

// IsChecker reports whether a file starts like a checker page.
func IsChecker(start []byte) bool { return bytes.HasPrefix(start, []byte(pageStart)) }

// Write writes a checker page that accepts any of the keys as the sender's.
func Write(to io.Writer, keys []string) error {
	if verifierGzip == "" {
		return errors.New("this build has no checker page, because a plain `go build` cannot compile its verifier; " +
			"use a released binary, or run `make install` in the source tree")
	}
	if _, err := io.WriteString(to, pageStart); err != nil {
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

//go:build checker

package checker

import _ "embed"

// `make build` puts these files in place and sets the build tag. Without the tag, a stale copy cannot get in.
var (
	//go:embed build/verifier.wasm.gz
	verifierGzip string
	//go:embed build/wasm_exec.js
	goRuntimeScript string
)

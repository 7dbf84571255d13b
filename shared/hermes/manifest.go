package hermes

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// manifestFor returns plugin.yaml with its version, and without the hooks that the user's Hermes lacks.
// An older Hermes fails a manifest that lists a hook which it lacks, and a newer one fails one that omits a hook.
func manifestFor(template []byte, version string) (manifest []byte) {
	readOnce := sync.OnceValue(readHookSource)
	lacks := func(hook string) bool {
		source := readOnce()
		return source != nil && !bytes.Contains(source, []byte(`"`+hook+`"`))
	}
	inHooks := false
	for line := range strings.Lines(string(template)) {
		hook, isItem := strings.CutPrefix(strings.TrimSpace(line), "- ")
		inHooks = line == "provides_hooks:\n" || inHooks && strings.HasPrefix(line, " ")
		if !inHooks || !isItem || !lacks(hook) {
			manifest = append(manifest, line...)
		}
	}
	return fmt.Appendf(manifest, "version: %q\n", version)
}

// readHookSource returns the source file in which the `hermes` on PATH lists its hooks,
// or nil if that cannot be found. No command of Hermes prints them.
func readHookSource() []byte {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	output, _ := exec.CommandContext(ctx, "hermes", "--version").Output()
	_, rest, found := strings.Cut(string(output), "Install directory:")
	dir, _, _ := strings.Cut(rest, "\n")
	source, _ := os.ReadFile(filepath.Join(strings.TrimSpace(dir), "hermes_cli", "plugins.py"))
	_, hooks, _ := bytes.Cut(source, []byte("\nVALID_HOOKS"))
	if !found || !bytes.Contains(hooks, []byte(`"pre_llm_call"`)) {
		return nil
	}
	return source
}

package hermes_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"hermes-tools/shared/hermestest"
)

func TestManifestListsTheHooksThatThisHermesHas(t *testing.T) {
	const (
		before = "name: tool\nprovides_hooks:\n  - pre_llm_call\n"
		newer  = "  - post_compaction\n"
		after  = "provides_tools:\n  - report\n"
	)
	for source, want := range map[string]string{
		"\nVALID_HOOKS = {\"pre_llm_call\",}":                     before + after,
		"\nVALID_HOOKS = {\"pre_llm_call\", \"post_compaction\"}": before + newer + after,
		"from elsewhere import VALID_HOOKS":                       before + newer + after,
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "hermes_cli", "plugins.py"), source)
		script := "#!/bin/sh\necho 'Hermes Agent'; echo 'Install directory: " + dir + "'\n"
		hermestest.Must(t, os.WriteFile(filepath.Join(dir, "hermes"), []byte(script), 0o700))
		t.Setenv("PATH", dir)

		files := fstest.MapFS{"plugin.yaml": {Data: []byte(before + newer + after)}}
		done, err := scratch(t).Install("tool", "1", files, false)
		hermestest.Must(t, err)
		manifest, err := os.ReadFile(filepath.Join(done.Homes[0].Dir, "plugin.yaml"))
		hermestest.Must(t, err)
		expect(t, want+"version: \"1\"\n", string(manifest))
	}
}

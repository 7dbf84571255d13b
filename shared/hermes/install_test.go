package hermes_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermes"
	"hermes-tools/shared/hermestest"
)

var adapter = fstest.MapFS{"plugin.yaml": {Data: []byte("name: tool\n")}, "skills/tool/SKILL.md": {}}

func names(t *testing.T, dir string) []string {
	entries, err := os.ReadDir(dir)
	hermestest.Must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestInstallAgainReplacesOurFolder(t *testing.T) {
	home := scratch(t).NewProfile(t, "work")
	first, err := home.Install("tool", "1", adapter, false)
	hermestest.Must(t, err)
	write(t, filepath.Join(first.Homes[0].Dir, "stale.py"), "")
	write(t, filepath.Join(home.Dir, "cache", "plugin_toolset_keys.json"), "{}")
	done, err := home.Install("tool", "2", adapter, false)
	hermestest.Must(t, err)

	expect(t, []string(nil), names(t, filepath.Join(home.Dir, "cache")))
	dir := done.Homes[0].Dir
	binary, _ := os.Executable()
	recorded, _ := os.ReadFile(filepath.Join(dir, "binary-path"))
	manifest, _ := os.ReadFile(filepath.Join(dir, "plugin.yaml"))
	got := []any{names(t, filepath.Dir(dir)), names(t, dir), string(recorded), string(manifest), done.String()}
	want := []any{
		[]string{"tool"}, []string{"binary-path", "bridge.py", "hook.py", "plugin.yaml", "skills"},
		binary, "name: tool\nversion: \"2\"\n",
		"Installed tool in " + dir + "\nNext: run `hermes -p work plugins enable tool` and restart Hermes\n",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestInstallMovesOtherPluginsOfThatNameAside(t *testing.T) {
	home := scratch(t)
	plugins := filepath.Join(home.Dir, "plugins")
	write(t, filepath.Join(plugins, "hermes-tool", "plugin.yaml"), "name: tool\n")
	write(t, filepath.Join(plugins, "tool", "plugin.yaml"), "name: tool\n")
	write(t, filepath.Join(plugins, "unrelated", "plugin.yaml"), "name: unrelated\n")
	done, err := home.Install("tool", "1", adapter, false)
	hermestest.Must(t, err)
	diff := cmp.Diff([]string{"tool", "unrelated"}, names(t, plugins))
	if diff != "" || len(done.Homes[0].MovedAside) != 2 {
		t.Fatalf("moved %q\n%s", done.Homes[0].MovedAside, diff)
	}
	for _, aside := range done.Homes[0].MovedAside {
		kept, _ := os.ReadFile(filepath.Join(aside, "plugin.yaml"))
		inDataDir, named := strings.HasPrefix(aside, home.DataDir("tool")), strings.Contains(done.String(), aside)
		if string(kept) != "name: tool\n" || !inDataDir || !named {
			t.Errorf("%s holds %q; the user is told:\n%s", aside, kept, done)
		}
	}
}

func TestPluginState(t *testing.T) {
	home := scratch(t)
	check := func(config string, want hermes.PluginState) {
		t.Helper()
		home.WriteConfig(t, config)
		if got, err := home.PluginState("tool"); got != want || err != nil {
			t.Errorf("%q: got %+v, %v; want %+v", config, got, err, want)
		}
	}
	check("", hermes.PluginState{})
	write(t, filepath.Join(home.Dir, "plugins", "tool", "__init__.py"), "")
	check("plugins: {enabled: [tool]}", hermes.PluginState{Foreign: true, Enabled: true})
	_, err := home.Install("tool", "1", adapter, false)
	hermestest.Must(t, err)
	check("plugins: {enabled: [a, tool]}", hermes.PluginState{Installed: true, Enabled: true})
	check("plugins: {enabled: [tool], disabled: [tool]}", hermes.PluginState{Installed: true})
	check("plugins: {enabled: tool}", hermes.PluginState{Installed: true})
}

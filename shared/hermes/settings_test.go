package hermes_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermes"
	"hermes-tools/shared/hermestest"
)

type settings struct {
	Digest  string   `yaml:"digest"`
	Publish bool     `yaml:"publish"`
	Rows    *int     `yaml:"footer_rows"`
	GroupBy []string `yaml:"group_by"`

	Mode  string               `yaml:"mode,nonempty"`
	Where conditions           `yaml:"where"`
	Jobs  map[string]*settings `yaml:"jobs"`
}

type conditions map[string]any

func entry(flow string) string {
	return "model: {default: x}\nplugins:\n  entries:\n    tool:\n      settings: " + flow + "\n"
}

func TestSettings(t *testing.T) {
	digits := "0" + strings.Repeat("1234567", 9)
	for name, c := range map[string]struct {
		config, effective string
		want              settings
	}{
		"empty file":       {want: settings{Publish: true}},
		"empty sections":   {config: "plugins:\n  entries:\n", want: settings{Publish: true}},
		"no value":         {config: entry("{publish: , footer_rows: null}"), want: settings{Publish: true}},
		"YAML 1.1 boolean": {config: entry("{publish: Off}")},
		"quoted boolean":   {config: entry(`{publish: "false"}`)},
		"BOM and CRLF":     {config: "\ufeff" + strings.ReplaceAll(entry("{publish: n}"), "\n", "\r\n")},
		"digest of digits": {config: entry("{publish: no, digest: " + digits + "}"), want: settings{Digest: digits}},
		"digest as float":  {config: entry("{publish: no, digest: 12e34}"), want: settings{Digest: "12e34"}},
		"zero is set":      {config: entry("{publish: no, footer_rows: 0}"), want: settings{Rows: new(0)}},
		"names stay text": {
			config: entry("{publish: no, group_by: [no, 007, null]}"),
			want:   settings{GroupBy: []string{"no", "007", "null"}},
		},
		"variables": {
			config: entry(`{publish: "${SWITCH}", digest: "${env:SWITCH}/${UNSET_NAME}/$SWITCH/${"}`),
			want:   settings{Digest: "off/${UNSET_NAME}/$SWITCH/${"},
		},
		"older key": {
			config: entry("{digest: new}") + "      config: {digest: old, publish: false}\n",
			want:   settings{Digest: "new"},
		},
		"anchors": {
			config: "base: &base {publish: no}\nname: &name abc\n" + entry("{<<: *base, digest: *name}"),
			want:   settings{Digest: "abc"},
		},
		"what Hermes sees wins": {
			config:    entry(`{digest: "${IN_DOTENV}", publish: true}`),
			effective: `{"tool": {"digest": "ä\n", "publish": false, "footer_rows": 2}}`,
			want:      settings{Digest: "ä\n", Rows: new(2)},
		},
		"unless it lost the spelling": {
			config:    entry("{publish: no, digest: 0017, group_by: [no, team]}"),
			effective: `{"tool": {"digest": 15, "group_by": [false, "team"]}}`,
			want:      settings{Digest: "0017", GroupBy: []string{"no", "team"}},
		},
		"nested text": {
			config:    entry("{publish: no, where: {no: {not: [007, null]}, empty: }}"),
			effective: `{"tool": {"where": {"false": {"not": [7, null]}, "empty": null}}}`,
			want:      settings{Where: map[string]any{"no": map[string]any{"not": []any{"007", "null"}}, "empty": nil}},
		},
		"named settings": {
			config:    entry(`{publish: no, jobs: {a: {digest: "${IN_DOTENV}", group_by: [no], footer_rows: 1}}}`),
			effective: `{"tool": {"jobs": {"a": {"digest": "x", "group_by": [false]}, "b": {"digest": "y"}}}}`,
			want: settings{Jobs: map[string]*settings{
				"a": {Digest: "x", GroupBy: []string{"no"}, Rows: new(1)}, "b": {Digest: "y"},
			}},
		},
		"a value that only Hermes sees": {
			config: entry("{publish: no, mode: }"), effective: `{"tool": {"mode": "x"}}`, want: settings{Mode: "x"},
		},
		"or is about another plugin": {config: entry("{publish: no}"), effective: `{"other": {"publish": true}}`},
	} {
		t.Run(name, func(t *testing.T) {
			home := scratch(t)
			home.WriteConfig(t, c.config)
			t.Setenv("SWITCH", "off")
			t.Setenv("HERMES_HOME", home.Dir)
			t.Setenv("HERMES_PLUGIN_SETTINGS", c.effective)
			got := settings{Publish: true}
			hermestest.Must(t, home.Settings("tool", &got))
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEffectiveSettingsBelongToOneHome(t *testing.T) {
	home := scratch(t)
	t.Setenv("HERMES_HOME", home.Dir)
	t.Setenv("HERMES_PLUGIN_SETTINGS", `{"tool": {"publish": true}}`)
	var got settings
	if err := home.NewProfile(t, "work").Settings("tool", &got); err != nil || got.Publish {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestWrongSettings(t *testing.T) {
	for config, want := range map[string]string{
		entry("{publsh: false}"):                `"publsh": unknown setting; did you mean publish?`,
		entry("{Group-By: [a]}"):                "did you mean group_by?",
		entry("{publish: maybe}"):               `publish: must be true or false, not "maybe"`,
		entry("{footer_rows: 1.5}"):             `footer_rows: must be a whole number, not "1.5"`,
		entry(`{publish: ""}`):                  `publish: must be true or false, not ""`,
		entry("{publish: 0}"):                   `publish: must be true or false, not "0"`,
		entry("{group_by: team}"):               "group_by: must be a list",
		entry("{group_by: [[a]]}"):              "group_by: must be a list",
		entry("{digest: [a]}"):                  "digest: must be a single value",
		entry("{publish: no, publish: yes}"):    "already defined",
		entry("{mode: }"):                       "mode: has no value",
		entry("{where: [a]}"):                   "where: must be a map",
		entry("{where: {a: b, a: c}}"):          "each name once",
		entry("{jobs: {a: {digst: x}}}"):        `"jobs.a.digst": unknown setting`,
		entry("{jobs: &j {a: {jobs: *j}}}"):     "jobs.a.jobs: cannot be nested",
		entry("{jobs: [a]}"):                    "jobs: line 5",
		entry("publish"):                        "plugins.entries.tool.settings: line 5",
		entry("{}") + "      publish: false\n":  "publish: belongs under `settings:`",
		entry("{}") + "      setings: {a: b}\n": "did you mean settings?",
		"plugins:\n\tentries:\n":                "line 2",
		"just text":                             "line 1",
	} {
		home := scratch(t)
		home.WriteConfig(t, config)
		wantError(t, home.Settings("tool", &settings{}), home.ConfigPath(), want)
	}
}

func TestReadSettings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "contract.yaml")
	wantError(t, hermes.ReadSettings(path, "tool", &settings{}), path, "no such file")
	for _, text := range []string{"digest: abc\n", entry("{digest: abc}")} {
		write(t, path, text)
		var got settings
		if err := hermes.ReadSettings(path, "tool", &got); err != nil || got.Digest != "abc" {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestTimezone(t *testing.T) {
	home := scratch(t)
	check := func(want string) {
		t.Helper()
		if got, err := home.Timezone(); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	check("")
	home.WriteConfig(t, "timezone: Asia/Kolkata\n")
	check("Asia/Kolkata")
	t.Setenv("HERMES_TIMEZONE", "Europe/Oslo")
	check("Europe/Oslo")
}

func FuzzSettings(f *testing.F) {
	f.Add("{publish: no, group_by: [a, '${B}'], footer_rows: 3}")
	f.Add("where: &a {x: *a}")
	f.Add("&a {<<: *a, digest: *a}")
	path := filepath.Join(f.TempDir(), "contract.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		write(t, path, text)
		if err := hermes.ReadSettings(path, "tool", &settings{}); err != nil {
			wantError(t, err, path)
		}
	})
}

// Package plugin holds the files that Hermes loads.
package plugin

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"testing/fstest"
)

//go:embed *.py plugin.yaml skills dashboard/manifest.json dashboard/plugin_api.py ui
var sources embed.FS

// Files returns the plugin's folder, apart from the shared Python files that hermes.Install adds. Desktop and the web
// dashboard each load one script, which can import no other, so both scripts are put together from the files in ui.
func Files() fs.FS {
	desktop := script(read("pane.css"), "desktop.js")
	// The dashboard runs every plugin's script in one global scope.
	dashboard := "(() => {\n'use strict'\n" + script(read("pane.css", "dashboard.css"), "dashboard.js") + "})()\n"
	files := fstest.MapFS{
		"desktop/plugin.js":  {Data: []byte(desktop)},
		"dashboard/index.js": {Data: []byte(dashboard)},
	}
	// Reading embedded files cannot fail.
	_ = fs.WalkDir(sources, ".", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && !strings.HasPrefix(path, "ui/") {
			data, _ := sources.ReadFile(path)
			files[path] = &fstest.MapFile{Data: data}
		}
		return nil
	})
	return files
}

// script joins a host's own file with those that both hosts share, and gives them the style sheet as STYLE.
func script(style, host string) string {
	code := read(host, "backend.js", "format.js", "parts.js", "charts.js", "controls.js", "pane.js")
	return fmt.Sprintf("%s\nconst STYLE = `\n%s`\n", code, style)
}

// read returns the files of these names in ui, one after another.
func read(names ...string) string {
	texts := make([]string, len(names))
	for i, name := range names {
		data, _ := sources.ReadFile("ui/" + name)
		texts[i] = string(data)
	}
	return strings.Join(texts, "\n")
}

// Package plugin holds the files that Hermes loads.
package plugin

import "embed"

// Files is the plugin folder, less the bridge that hermes.Install adds.
//
//go:embed *.py plugin.yaml skills dashboard/manifest.json dashboard/plugin_api.py desktop/plugin.js
var Files embed.FS

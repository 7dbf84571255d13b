#!/bin/sh
# Tests the Desktop pane, the dashboard tab and their backend over bin/cost-sentinel.
# docs/desktop.md says what it needs.
set -eu
cd "$(dirname "$0")"
npm ci --ignore-scripts --no-audit --no-fund --silent
exec node --test --test-concurrency=1 --test-reporter=spec "$@" ./*.test.js

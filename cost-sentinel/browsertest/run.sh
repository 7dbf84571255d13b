#!/bin/sh
# Tests the Desktop pane, the dashboard tab and their backend over bin/cost-sentinel, or runs the files that are named.
#
# It needs Node.js 20, npm, chromium, and a Python with FastAPI and uvicorn, which PYTHON names (default: python3).
# With hermes on the PATH and its built web pages in HERMES_WEB_DIST, the tab is tested on the real dashboard.
# SCREENSHOTS names a folder, by its absolute path, that gets a picture of each state.
set -eu
cd "$(dirname "$0")"
npm ls >/dev/null 2>&1 || npm ci --ignore-scripts --no-audit --no-fund --silent
exec node --test --test-concurrency=1 --test-reporter=spec "$@"

#!/bin/sh
# Tests the checker and the receipt page in Chromium, over bin/zambo-receipts. It needs npm, python3 and chromium.
# With SCREENSHOTS set to a folder, it saves pictures of the layouts there.
set -eu
cd "$(dirname "$0")"
npm ls >/dev/null 2>&1 || npm ci --ignore-scripts --no-audit --no-fund --silent
exec node --test --test-reporter=spec "$@" checker.test.js

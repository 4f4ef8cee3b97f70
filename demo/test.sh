#!/usr/bin/env bash
# Builds, lints and tests the demo. web/test.sh comes first: it builds the package, and installs Chromium.
# Arguments go to Playwright.
set -euo pipefail
cd "$(dirname "$0")"

[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --no-audit --no-fund
npx vite build --logLevel warn
npm run lint
npx playwright test "$@"

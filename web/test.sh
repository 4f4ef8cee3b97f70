#!/usr/bin/env bash
# Builds, lints and tests the npm package, installing what that needs. Arguments go to vitest.
set -euo pipefail
cd "$(dirname "$0")"
source ../scripts/software-gpu.sh

if [ -z "${CHROMIUM:-}" ] && ! command -v chromium chromium-browser google-chrome >/dev/null; then
    apt_install chromium
fi
[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --no-audit --no-fund

npm run build
npm run lint
npx tsx scripts/check-rust.ts
npx vitest run "$@"

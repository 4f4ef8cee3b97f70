#!/usr/bin/env bash
# Runs every test, installing what they need. With arguments, runs only `cargo test` on those.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/software-gpu.sh

cargo test --workspace --locked "$@"
if [ $# -eq 0 ]; then
    web/test.sh
    demo/test.sh
fi

#!/usr/bin/env bash
# Runs every test, installing what they need. Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/software-gpu.sh

cargo test --workspace --locked "$@"

#!/usr/bin/env bash
# Lints all Python with ruff, and type-checks the scripts that generate source.
set -euo pipefail
cd "$(dirname "$0")/.."

tools="${XDG_CACHE_HOME:-$HOME/.cache}/wefter/python-lint"
if [ ! -x "$tools/bin/mypy" ]; then
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check "ruff==0.17.*" "mypy==2.5.*"
fi
"$tools/bin/ruff" format --check scripts tests
"$tools/bin/ruff" check scripts tests
"$tools/bin/mypy" scripts/*.py

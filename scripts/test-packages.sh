#!/usr/bin/env bash
# Runs the README's first snippet as a user would: from a crate outside the checkout, once with
# wefter as a git dependency and once with the output of `cargo package`.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Runs the snippet with the given dependency, and any further lines of its manifest.
run_snippet() {
    mkdir -p "$work/user/src"
    printf '[package]\nname = "user"\nedition = "2024"\n\n[dependencies]\n%s\n' "$1" >"$work/user/Cargo.toml"
    awk '/^```rust/ { inside = 1; next } inside && /^```/ { exit } inside' README.md >"$work/user/src/main.rs"
    cp Cargo.lock "$work/user/"
    CARGO_TARGET_DIR="$root/target/user" cargo run --quiet --manifest-path "$work/user/Cargo.toml" | tee "$work/printed"
    grep -qF '[16.0, 23.0]]' "$work/printed"
}

run_snippet "wefter = { git = \"file://$root\", rev = \"$(git rev-parse HEAD)\" }"

cargo package --quiet --workspace --no-verify --allow-dirty --target-dir "$work/target"
patches='[patch.crates-io]'
for name in wefter wefter-engine wefter-shaders; do
    mkdir "$work/$name"
    tar -xzf "$work/target/package/$name"-[0-9]*.crate -C "$work/$name" --strip-components 1
    patches+=$'\n'"$name = { path = \"$work/$name\" }"
done
run_snippet "wefter = { version = \"*\", default-features = false }"$'\n\n'"$patches"

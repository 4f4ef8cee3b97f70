//! The user's own ops, and the engine inside another program.

mod custom;
mod embedding;
mod generic;
mod host;
mod language;
#[path = "../../../native/examples/render/renderer.rs"]
mod renderer;
#[path = "../../../native/examples/render/scene.rs"]
mod scene;

/// A shader whose threads, in workgroups of 64, each run `body` with their number as `i`.
fn each_thread(body: &str) -> String {
    format!(
        "@compute @workgroup_size(64)\nfn main(@builtin(global_invocation_id) id: vec3u) {{\nlet i = id.x;\n{body}\n}}"
    )
}

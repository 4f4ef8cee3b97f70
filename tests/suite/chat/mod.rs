//! The chat example: against transformers on the real model, and on small checkpoints made here.

mod checkpoints;
mod counts;
#[path = "../../../native/examples/chat/model/mod.rs"]
mod model;
mod replies;
#[path = "../../../native/src/bin/wefter/bench/smollm2.rs"]
mod smollm2;

use wefter::prelude::*;

use self::model::llama;

/// A device of its own, so that its counters and memory are those of one test.
fn gpu(tier: Tier) -> Device {
    Device::open(DeviceOptions { tier: Some(tier), ..Hardware::Gpu.into() }).unwrap()
}

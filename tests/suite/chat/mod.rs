//! The chat example: against transformers on the real model, and on small checkpoints made here.

mod checkpoints;
mod counts;
#[path = "../../../native/examples/chat/model/mod.rs"]
mod model;
mod replies;
#[path = "../../../native/src/bin/wefter/bench/smollm2.rs"]
mod smollm2;

use self::model::llama;

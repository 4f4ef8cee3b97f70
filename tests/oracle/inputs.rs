//! Prints the inputs of each oracle case of a family as a line of JSON, for `ops.py`.

use serde_json::json;
use wefter::prelude::*;

fn main() -> wefter::Result<()> {
    let family = std::env::args().nth(1).expect("name a file of the op table");
    for (name, _, inputs) in wefter_tests::oracle_cases(&Device::cpu()).filter(|(_, op, _)| op.family == family) {
        let describe =
            |x: &Tensor| Ok(json!({ "dtype": x.dtype().to_string(), "shape": x.shape(), "bytes": x.to_bytes()? }));
        println!(
            "{}",
            json!({ "name": name, "inputs": inputs.iter().map(describe).collect::<wefter::Result<Vec<_>>>()? })
        );
    }
    Ok(())
}

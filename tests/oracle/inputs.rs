//! Prints the inputs of each oracle case as a line of JSON, for `ops.py`.

use serde_json::json;
use wefter::prelude::*;

fn main() -> wefter::Result<()> {
    for (name, _, inputs) in wefter_tests::oracle_cases(&Device::cpu()) {
        let describe =
            |x: &Tensor| Ok(json!({ "dtype": x.dtype().to_string(), "shape": x.shape(), "bytes": x.to_bytes()? }));
        println!(
            "{}",
            json!({ "name": name, "inputs": inputs.iter().map(describe).collect::<wefter::Result<Vec<_>>>()? })
        );
    }
    Ok(())
}

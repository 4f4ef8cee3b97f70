//! Prints the inputs of each oracle case of a family as a line of JSON, for `ops.py`; or, with a
//! second argument, those of each gradient case, for `gradients.py`.

use serde_json::json;
use wefter::prelude::*;

fn main() -> wefter::Result<()> {
    let family = std::env::args().nth(1).expect("name a file of the op table");
    let device = Device::cpu();
    let cases: Vec<_> = if std::env::args().nth(2).is_some() {
        let cases = wefter_tests::gradient_cases().filter(|(_, op, ..)| op.family == family);
        cases
            .map(|(name, op, points, _)| Ok((name, op.gradient_inputs(&device, DType::F32, points)?)))
            .collect::<wefter::Result<_>>()?
    } else {
        wefter_tests::oracle_cases(&device)
            .filter(|(_, op, _)| op.family == family)
            .map(|(name, _, inputs)| (name, inputs))
            .collect()
    };
    for (name, inputs) in cases {
        let describe =
            |x: &Tensor| Ok(json!({ "dtype": x.dtype().to_string(), "shape": x.shape(), "bytes": x.to_bytes()? }));
        println!(
            "{}",
            json!({ "name": name, "inputs": inputs.iter().map(describe).collect::<wefter::Result<Vec<_>>>()? })
        );
    }
    Ok(())
}

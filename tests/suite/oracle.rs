//! Each op on the CPU against NumPy and PyTorch. `tests/oracle/ops.py` makes the fixture.

use safetensors::SafeTensors;
use wefter::{cases, prelude::*};
use wefter_tests::oracle_cases;

use crate::support::assert_all_pass;

#[test]
fn every_op_matches_its_oracle() {
    let bytes = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/ops.safetensors")).unwrap();
    let (fixture, device) = (SafeTensors::deserialize(&bytes).unwrap(), Device::cpu());
    // A result is stored as bytes, under the name `op/dtype/result dtype/sizes...`.
    let expected = |case: &str| {
        let (name, view) =
            fixture.iter().find_map(|(name, view)| Some((name.strip_prefix(case)?.strip_prefix('/')?, view)))?;
        let mut parts = name.split('/');
        let dtype = parts.next()?.parse().ok()?;
        device.from_bytes(view.data(), &parts.map(|size| size.parse().unwrap()).collect::<Vec<_>>(), dtype).ok()
    };
    assert_all_pass(oracle_cases(&device).map(|(name, op, inputs)| {
        let expected = expected(&name).ok_or_else(|| format!("{name}: not in the fixture; run tests/oracle/ops.py"))?;
        let actual = op.run(&inputs).map_err(|error| format!("{name}: {error}"))?;
        pollster::block_on(cases::compare(&actual, &expected, op.tolerance)).map_err(|why| format!("{name}: {why}"))
    }));
}

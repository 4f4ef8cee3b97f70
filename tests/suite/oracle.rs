//! Each op on the CPU against NumPy and PyTorch. `tests/oracle/ops.py` makes the fixtures.

use std::collections::BTreeSet;

use safetensors::SafeTensors;
use wefter::{cases, prelude::*};
use wefter_tests::oracle_cases;

use crate::support::assert_all_pass;

#[test]
fn every_op_matches_its_oracle() {
    let device = Device::cpu();
    let read = |family| std::fs::read(format!("{}/fixtures/ops/{family}.safetensors", env!("CARGO_MANIFEST_DIR")));
    let families: BTreeSet<_> = cases::op_cases().iter().map(|op| op.family).collect();
    let files: Vec<_> = families.into_iter().map(|family| read(family).expect(family)).collect();
    let results: Vec<_> = files.iter().flat_map(|bytes| SafeTensors::deserialize(bytes).unwrap().tensors()).collect();
    // A result is stored as bytes, under the name `op/dtype/result dtype/sizes...`.
    let expected = |case: &str| {
        let (name, view) =
            results.iter().find_map(|(name, view)| Some((name.strip_prefix(case)?.strip_prefix('/')?, view)))?;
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

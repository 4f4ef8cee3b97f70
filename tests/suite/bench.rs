//! The benchmark's cases, untimed.

use std::collections::HashSet;

use pollster::block_on;
use wefter::{
    Result,
    cases::{Bench, benches},
    prelude::*,
};

#[test]
fn names_are_unique() {
    for cases in [benches(false), benches(true)] {
        assert_eq!(cases.iter().map(Bench::name).collect::<HashSet<_>>().len(), cases.len());
    }
}

#[test]
fn verification_notices_one_wrong_element() -> Result<()> {
    for case in benches(true) {
        let operands = case.operands()?;
        let result = case.call(&mut operands.clone())?;
        assert_eq!(block_on(case.verify(&operands, &result)), Ok(()), "{}", case.name());

        let last = result.flatten()?.slice(0, -1..)?;
        let other = if last.dtype() == DType::Bool { last.logical_not()? } else { last.abs()?.mul(2)?.add(1)? };
        let wrong = result.flatten()?.slice_update(0, -1, &other)?.reshape(result.shape())?;
        assert!(block_on(case.verify(&operands, &wrong)).is_err(), "{}", case.name());
    }
    Ok(())
}

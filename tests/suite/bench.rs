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
        // Whichever end of the dtype's range is further away.
        let far = last.real()?.to_dtype(DType::F64)?.gt(0.5)?.where_cond(1e-30, 1e30)?;
        let far = if last.dtype().is_integer() || last.dtype() == DType::Bool { far.floor()? } else { far };
        let other = far.to_dtype(last.dtype())?;
        let wrong = result.flatten()?.slice_update(0, -1, &other)?.reshape(result.shape())?;
        assert!(block_on(case.verify(&operands, &wrong)).is_err(), "{}", case.name());
    }
    Ok(())
}

//! One row for each op, and more for some, in a file for each family of ops. The test suite holds the
//! CPU to NumPy's and PyTorch's result for each row, and the table holds every other device to the
//! CPU. An op's own row lists exactly the dtypes that it takes.

mod basic;
mod gradient;
mod network;
mod random;
mod serving;
mod structured;
mod training;

use super::OpCase;
use crate::DType;

/// Every row.
pub fn op_cases() -> Vec<OpCase> {
    [
        basic::rows(),
        gradient::rows(),
        network::rows(),
        random::rows(),
        serving::rows(),
        structured::rows(),
        training::rows(),
    ]
    .concat()
}

type Takes = fn(DType) -> bool;

const ANY: Takes = |_| true;
const SIZED: Takes = |dtype| dtype.bits() > 0;
const NUMERIC: Takes = DType::is_numeric;
const INTEGER: Takes = DType::is_integer;
const FLOAT: Takes = DType::is_float;
const BITS: Takes = |dtype| dtype == DType::Bool || INTEGER(dtype);
const NUMBER: Takes = |dtype| INTEGER(dtype) || FLOAT(dtype);
const ORDERED: Takes = |dtype| dtype == DType::Bool || NUMBER(dtype);
const INEXACT: Takes = |dtype| FLOAT(dtype) || dtype.is_complex();
const ARITHMETIC: Takes = |dtype| NUMBER(dtype) || dtype.is_complex();
const HAS_ZERO: Takes = |dtype| dtype != DType::Float8E8M0Fnu;
const NUMERIC_ZERO: Takes = |dtype| NUMERIC(dtype) && HAS_ZERO(dtype);
const PART: Takes = |dtype| FLOAT(dtype) && dtype.bits() >= 16;

/// Defines `rows()` from lines of `name: dtypes, tolerance, inputs, call;`.
macro_rules! table {
    ($family:literal; $($name:ident: $takes:expr, $tolerance:expr, $inputs:expr, $run:expr;)*) => {
        pub(super) fn rows() -> Vec<OpCase> {
            vec![$(OpCase {
                name: stringify!($name),
                family: $family,
                takes: $takes,
                tolerance: $tolerance,
                inputs: const { $inputs },
                run: $run,
            }),*]
        }
    };
}
use table;

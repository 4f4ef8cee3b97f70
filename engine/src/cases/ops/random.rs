//! Random numbers, which have to be the same bits everywhere.

use super::*;
use crate::{
    Attention, Result, Tensor,
    cases::{
        Fill::{Unit, Wild},
        Tolerance::{Exact, Relative, Summed},
        op_case::Input::{self, Value},
    },
};

const KEY: Takes = |dtype| dtype == DType::U64;
const SIGNED_FLOAT: Takes = |dtype| FLOAT(dtype) && HAS_ZERO(dtype);
const SINGLE: &[Input] = &[Value(&[], Wild)];
const ONE: &[Input] = &[Value(&[7, 11], Unit)];

fn key(x: &[Tensor]) -> Result<Tensor> {
    x[0].device().random_key(0x0123_4567_89ab_cdef_u64)
}

table! {
    "random";
    random_key: KEY, Exact, SINGLE, |x| key(x)?.bitwise_xor(&x[0]);
    fold_in: INTEGER, Exact, &[Value(&[33], Wild)], |x| key(x)?.fold_in(&x[0]);
    split_key: KEY, Exact, SINGLE, |x| Ok(x[0].split_key(3)?.swap_remove(2));
    uniform: SIGNED_FLOAT, Exact, ONE, |x| key(x)?.uniform(x[0].shape(), 0.0, 1.0, x[0].dtype());
    normal: FLOAT, Exact, ONE, |x| key(x)?.normal(x[0].shape(), 0, 1, x[0].dtype());
    randint: INTEGER, Exact, ONE, |x| key(x)?.randint(x[0].shape(), 0, 2, x[0].dtype());
    bernoulli: FLOAT, Exact, ONE, |x| key(x)?.bernoulli(&[2, 7, 11], &x[0]);
    randperm: KEY, Exact, SINGLE, |x| x[0].randperm(77);
    dropout: FLOAT, Relative, ONE, |x| x[0].dropout(&key(x)?, 0.25);
    attention_dropout: PART, Summed, ONE,
        |x| x[0].attention(&x[0], &x[0], Attention { dropout: 0.25, dropout_key: Some(key(x)?), ..Attention::default() });
}

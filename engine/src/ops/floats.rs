//! Ops on how floats are represented: their signs, special values and neighbours.

use super::args::{FLOAT, NUMBER, NUMERIC, Operand};
use crate::{Result, Tensor};

/// The options of [`Tensor::is_close`].
#[derive(Clone, Copy, Debug)]
pub struct Closeness {
    /// The allowed difference as a share of the second operand; 1e-5 by default.
    pub rtol: f64,
    /// The difference that is allowed on top of that; 1e-8 by default.
    pub atol: f64,
    /// Whether two NaNs are close.
    pub equal_nan: bool,
}

impl Default for Closeness {
    fn default() -> Self {
        Self { rtol: 1e-5, atol: 1e-8, equal_nan: false }
    }
}

impl Tensor {
    /// Whether each element is NaN.
    pub fn is_nan(&self) -> Result<Tensor> {
        self.ensure_dtype("is_nan", NUMERIC)?;
        self.ne(self)
    }

    /// Whether each element is infinite.
    pub fn is_inf(&self) -> Result<Tensor> {
        self.ensure_dtype("is_inf", NUMERIC)?;
        match self.dtype() {
            dtype if dtype.is_complex() => self.cells().is_inf()?.any(-1),
            dtype if dtype.is_float() => self.widen()?.abs()?.eq(f64::INFINITY),
            _ => self.ne(self),
        }
    }

    /// Whether each element is neither infinite nor NaN.
    pub fn is_finite(&self) -> Result<Tensor> {
        self.ensure_dtype("is_finite", NUMERIC)?;
        self.is_inf()?.logical_or(self.is_nan()?)?.logical_not()
    }

    /// Whether `|self - other| <= atol + rtol * |other|`. An infinity is close only to itself.
    pub fn is_close(&self, other: impl Into<Operand>, options: Closeness) -> Result<Tensor> {
        const OP: &str = "is_close";
        self.ensure_dtype(OP, super::args::INEXACT)?;
        let steps = |a: Tensor, b: Tensor| {
            let is_near = a.sub(&b)?.abs()?.le(b.abs()?.mul(options.rtol)?.add(options.atol)?)?;
            let is_close = is_near.logical_and(b.is_finite()?)?.logical_or(a.eq(&b)?)?;
            if options.equal_nan { is_close.logical_or(a.is_nan()?.logical_and(b.is_nan()?)?) } else { Ok(is_close) }
        };
        steps(self.widen()?, self.alike(OP, other)?.widen()?).map_err(|error| error.within(OP))
    }

    /// Replaces NaN with `nan`, and the infinities with the given values or else with the dtype's extremes.
    pub fn nan_to_num(&self, nan: f64, positive: Option<f64>, negative: Option<f64>) -> Result<Tensor> {
        const OP: &str = "nan_to_num";
        self.ensure_dtype(OP, NUMBER)?;
        let Some(info) = self.dtype().float_info() else { return Ok(self.clone()) };
        let mut cleaned = self.is_nan()?.where_cond(self.alike(OP, nan)?, self)?;
        if info.has_infinity {
            for (infinity, replacement) in
                [(f64::INFINITY, positive.unwrap_or(info.max)), (f64::NEG_INFINITY, negative.unwrap_or(-info.max))]
            {
                cleaned = self.eq(infinity)?.where_cond(self.alike(OP, replacement)?, cleaned)?;
            }
        }
        Ok(cleaned)
    }

    /// The size of `self` with the sign of `sign`.
    pub fn copysign(&self, sign: impl Into<Operand>) -> Result<Tensor> {
        self.compound_with("copysign", FLOAT, sign.into(), |x, sign| {
            let sign_bit = 1u64 << (x.dtype().bits() - 1);
            let signed = x.abs()?.codes()?.bitwise_or(sign.codes()?.bitwise_and(sign_bit)?)?.decoded(x.dtype())?;
            signed.with_slope(x, |x, y| x.sign()?.mul(y.sign()?))
        })
    }

    /// The next value of the dtype after `self` in the direction of `toward`.
    pub fn next_after(&self, toward: impl Into<Operand>) -> Result<Tensor> {
        self.compound_with("next_after", FLOAT, toward.into(), |x, toward| {
            let least = self.dtype().float_info().expect("the op takes floats").min_positive;
            // The codes of one sign rise with the size.
            let grows = x.lt(toward)?.eq(x.gt(0)?)?;
            let code = self.codes()?;
            let stepped = grows.where_cond(code.add(1)?, code.sub(1)?)?.decoded(self.dtype())?.widen()?;
            let reaches_zero = x.abs()?.eq(least)?.logical_and(grows.logical_not()?)?;
            let next = reaches_zero.where_cond(x.zeros_like()?.copysign(x)?, stepped)?;
            let next = x.eq(0)?.where_cond(x.full_like(least)?.copysign(toward)?, next)?;
            let next = x.lt(toward)?.logical_or(x.gt(toward)?)?.where_cond(next, x.is_nan()?.where_cond(x, toward)?)?;
            next.with_slope(x, |x, y| x.ne(y)?.to_dtype(x.dtype()))
        })
    }
}

//! Arithmetic. Operands broadcast; integers wrap.

use super::args::{ARITHMETIC, FLOAT, INTEGER, NUMBER, Operand};
use crate::{Result, Tensor, autodiff::remainder_slope, dtype::Kind, graph::Func};

impl Tensor {
    /// `self + rhs`.
    pub fn add(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("add", ARITHMETIC, Func::Add, rhs.into())
    }

    /// `self - rhs`.
    pub fn sub(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("sub", ARITHMETIC, Func::Sub, rhs.into())
    }

    /// `lhs - self`, for a scalar on the left.
    pub fn rsub(&self, lhs: impl Into<Operand>) -> Result<Tensor> {
        self.flipped("sub", ARITHMETIC, Func::Sub, lhs.into())
    }

    /// `self * rhs`.
    pub fn mul(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("mul", ARITHMETIC, Func::Mul, rhs.into())
    }

    /// `self / rhs`. Integer division truncates, and by zero gives 0.
    pub fn div(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("div", ARITHMETIC, Func::Div, rhs.into())
    }

    /// `lhs / self`, for a scalar on the left.
    pub fn rdiv(&self, lhs: impl Into<Operand>) -> Result<Tensor> {
        self.flipped("div", ARITHMETIC, Func::Div, lhs.into())
    }

    /// `self / rhs`, rounded down. Integer division by zero gives 0.
    pub fn floor_divide(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.compound_with("floor_divide", NUMBER, rhs.into(), |a, b| {
            let (rest, overshoots) = a.truncated_rest(b)?;
            // Taking the rest off first makes a float quotient whole, but for its rounding.
            let quotient =
                if a.dtype().is_float() { b.eq(0)?.where_cond(a, a.sub(rest)?)?.div(b)?.round() } else { a.div(b) }?;
            overshoots.where_cond(quotient.sub(1)?, &quotient)
        })
    }

    /// What `floor_divide` leaves, which has the sign of `rhs`, as with Python's `%`.
    pub fn remainder(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.compound_with("remainder", NUMBER, rhs.into(), |a, b| {
            let (rest, overshoots) = a.truncated_rest(b)?;
            let rest = overshoots.where_cond(rest.add(b)?, &rest)?;
            // A zero takes the sign too.
            let rest = if a.dtype().is_float() { rest.copysign(b)? } else { rest };
            rest.with_gradient(&[a, b], |b| match b.wanted {
                0 => Ok(b.grad.clone()),
                _ => b.grad.mul(remainder_slope(&b.inputs[0], &b.inputs[1], b.output)?),
            })
        })
    }

    /// What a truncating division leaves, and whether that division rounded up.
    fn truncated_rest(&self, divisor: &Tensor) -> Result<(Tensor, Tensor)> {
        let rest = self.fmod(divisor)?;
        let overshoots = divisor.lt(0)?.where_cond(rest.gt(0)?, rest.lt(0)?)?;
        Ok((rest, overshoots))
    }

    /// What a truncating division leaves, which has the sign of `self`, as with Rust's `%`. It is
    /// exact. An integer gives 0 for a divisor of 0.
    pub fn fmod(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("fmod", NUMBER, Func::Rem, rhs.into())
    }

    /// The greatest common divisor of the absolute values.
    pub fn gcd(&self, other: impl Into<Operand>) -> Result<Tensor> {
        self.binary("gcd", INTEGER, Func::Gcd, other.into())
    }

    /// `self + scale * a * b`.
    pub fn addcmul(&self, a: &Tensor, b: &Tensor, scale: f64) -> Result<Tensor> {
        self.ensure_alike("addcmul", a)?;
        self.compound_with("addcmul", ARITHMETIC, b.into(), |x, b| x.add(a.widen()?.mul(scale)?.mul(b)?))
    }

    /// `self + scale * a / b`.
    pub fn addcdiv(&self, a: &Tensor, b: &Tensor, scale: f64) -> Result<Tensor> {
        self.ensure_alike("addcdiv", a)?;
        self.compound_with("addcdiv", FLOAT, b.into(), |x, b| x.add(a.widen()?.mul(scale)?.div(b)?))
    }

    /// `self` to the power `exponent`. An integer to a negative power truncates, as division does.
    pub fn pow(&self, exponent: impl Into<Operand>) -> Result<Tensor> {
        self.binary("pow", NUMBER, Func::Pow, exponent.into())
    }

    /// The greater of each pair; NaN if either is.
    pub fn maximum(&self, other: impl Into<Operand>) -> Result<Tensor> {
        self.binary("maximum", NUMBER, Func::Max, other.into())
    }

    /// The lesser of each pair; NaN if either is.
    pub fn minimum(&self, other: impl Into<Operand>) -> Result<Tensor> {
        self.binary("minimum", NUMBER, Func::Min, other.into())
    }

    /// Limits the elements to the range from `low` to `high`. NaN stays NaN.
    pub fn clamp(&self, low: impl Into<Operand>, high: impl Into<Operand>) -> Result<Tensor> {
        const OP: &str = "clamp";
        self.ensure_dtype(OP, NUMBER)?;
        let (low, high) = (self.alike(OP, low)?, self.alike(OP, high)?);
        self.clamp_between(&low, &high).map_err(|error| error.within(OP))
    }

    fn clamp_between(&self, low: &Tensor, high: &Tensor) -> Result<Tensor> {
        // An element on a bound keeps all of its gradient, which `maximum` would share.
        self.maximum(low)?.minimum(high)?.with_gradient(&[self, low, high], |b| {
            let (x, low, high) = (&b.inputs[0], &b.inputs[1], &b.inputs[2]);
            let is_taken = match b.wanted {
                0 => x.ge(low)?.logical_and(x.le(high)?),
                1 => x.lt(low)?.logical_and(low.lt(high)?),
                _ => x.gt(high)?.logical_or(high.lt(low)?),
            };
            is_taken?.where_cond(b.grad, 0)
        })
    }

    /// `-self`.
    pub fn neg(&self) -> Result<Tensor> {
        self.unary("neg", ARITHMETIC, Func::Neg)
    }

    /// The absolute value; of a complex number, its real modulus.
    pub fn abs(&self) -> Result<Tensor> {
        self.unary("abs", ARITHMETIC, Func::Abs)
    }

    /// -1, 0 or 1 by the sign; NaN for NaN.
    pub fn sign(&self) -> Result<Tensor> {
        self.detached().compound("sign", NUMBER, |x| match x.dtype().kind() {
            Kind::Unsigned => x.minimum(1),
            _ => x.gt(0)?.where_cond(1, x.lt(0)?.where_cond(-1, x)?),
        })
    }

    /// `self * self`.
    pub fn square(&self) -> Result<Tensor> {
        self.binary("square", ARITHMETIC, Func::Mul, self.into())
    }

    /// Rounds down.
    pub fn floor(&self) -> Result<Tensor> {
        self.round_with("floor", Func::Floor)
    }

    /// Rounds up.
    pub fn ceil(&self) -> Result<Tensor> {
        self.round_with("ceil", Func::Ceil)
    }

    /// Rounds to the nearest whole number, and halves to the even one.
    pub fn round(&self) -> Result<Tensor> {
        self.round_with("round", Func::Round)
    }

    /// Rounds toward zero.
    pub fn trunc(&self) -> Result<Tensor> {
        self.round_with("trunc", Func::Trunc)
    }

    fn round_with(&self, op: &'static str, func: Func) -> Result<Tensor> {
        if self.dtype().is_integer() { Ok(self.clone()) } else { self.unary(op, NUMBER, func) }
    }
}

//! Complex numbers, as formulas on their parts. No backend knows of them.

use super::args::{INEXACT, NUMERIC, Operand};
use crate::{DType, Result, Tensor, autodiff::Backward, error::error, graph::Func, layout::Shape};

impl Tensor {
    /// The complex numbers with this real part and the imaginary part `imag`.
    pub fn complex(&self, imag: impl Into<Operand>) -> Result<Tensor> {
        const OP: &str = "complex";
        let part = self.dtype();
        let dtype = DType::ALL.iter().find(|dtype| dtype.is_complex() && dtype.part() == part).ok_or_else(|| {
            error!(
                DType,
                OP,
                "there is no complex type of {part}; convert with to_dtype to float16, bfloat16, float32 or float64"
            )
        })?;
        let [real, imag] = Tensor::broadcast(OP, [self.clone(), self.alike(OP, imag)?])?.map(|part| part.cells());
        self.device().iota(2)?.eq(0)?.where_cond(real, imag)?.joined_as(*dtype)
    }

    /// The real part, as a view. A real tensor is its own.
    pub fn real(&self) -> Result<Tensor> {
        self.ensure_dtype("real", NUMERIC)?;
        self.cells().select(-1, 0)
    }

    /// The imaginary part, as a view. That of a real tensor is zero.
    pub fn imag(&self) -> Result<Tensor> {
        self.ensure_dtype("imag", NUMERIC)?;
        if self.dtype().is_complex() { self.cells().select(-1, 1) } else { self.zeros_like() }
    }

    /// The complex conjugate. A real tensor is its own.
    pub fn conj(&self) -> Result<Tensor> {
        self.ensure_dtype("conj", NUMERIC)?;
        if self.dtype().is_complex() { self.real()?.complex(self.imag()?.neg()?) } else { Ok(self.clone()) }
    }

    /// The angle from the positive real axis, between -π and π.
    pub fn angle(&self) -> Result<Tensor> {
        self.ensure_dtype("angle", INEXACT)?;
        let wide = self.widen()?;
        wide.imag()?.atan2(wide.real()?)?.to_dtype(self.dtype().part())
    }

    fn parts(&self) -> Result<[Tensor; 2]> {
        let wide = self.widen()?;
        Ok([wide.real()?, wide.imag()?])
    }
}

/// An arithmetic [`Func`] of complex operands that have one shape.
pub(super) fn apply(func: Func, inputs: &[Tensor]) -> Result<Tensor> {
    let dtype = inputs[0].dtype();
    let ([a, b], other) = (inputs[0].parts()?, || inputs[1].parts());
    let result = match func {
        Func::Add | Func::Sub | Func::Neg => {
            return Tensor::map("complex", func, inputs.iter().map(Tensor::cells), dtype.part())?.joined_as(dtype);
        }
        Func::Abs => modulus(&a, &b),
        Func::Mul => {
            let [c, d] = other()?;
            a.mul(&c)?.sub(b.mul(&d)?)?.complex(a.mul(&d)?.add(b.mul(&c)?)?)
        }
        Func::Div => quotient([a, b], other()?),
        Func::Exp => {
            // On the real axis the sine is zero, which an infinite size must not turn into NaN.
            let size = a.exp()?;
            size.mul(b.cos()?)?.complex(b.eq(0)?.where_cond(&b, size.mul(b.sin()?)?)?)
        }
        Func::Ln => {
            let (larger, ratio) = scaled(&a, &b)?;
            larger.ln()?.add(ratio.square()?.log1p()?.mul(0.5)?)?.complex(b.atan2(&a)?)
        }
        Func::Sqrt => square_root(&a, &b),
        _ => unreachable!("{func:?} takes no complex numbers"),
    };
    let result = result?.to_dtype(if func == Func::Abs { dtype.part() } else { dtype })?;
    result.with_gradient(&inputs.iter().collect::<Vec<_>>(), move |b| gradient(func, b))
}

/// The gradients of the two parts, as one complex number: the output's times the derivative's conjugate.
fn gradient(func: Func, b: Backward) -> Result<Tensor> {
    let (x, other, y) =
        (b.inputs[b.wanted].widen()?, b.inputs[b.inputs.len() - 1 - b.wanted].widen()?, b.output.widen()?);
    let grad = b.grad.to_dtype(x.dtype())?;
    match func {
        Func::Abs => grad.mul(x.div(y.eq(0)?.where_cond(1, &y)?.to_dtype(x.dtype())?)?),
        Func::Mul => grad.mul(other.conj()?),
        Func::Div if b.wanted == 0 => grad.div(other.conj()?),
        Func::Div => grad.mul(y.div(x)?.conj()?)?.neg(),
        Func::Exp => grad.mul(y.conj()?),
        Func::Ln => grad.div(x.conj()?),
        _ => grad.div(y.add(&y)?.conj()?),
    }
}

/// The larger size of the two parts, and the smaller over that, which keeps squares from overflowing.
fn scaled(a: &Tensor, b: &Tensor) -> Result<(Tensor, Tensor)> {
    let (a, b) = (a.abs()?, b.abs()?);
    let is_infinite = a.is_inf()?.logical_or(b.is_inf()?)?;
    let larger = is_infinite.where_cond(f64::INFINITY, a.maximum(&b)?)?;
    let ratio = is_infinite.logical_or(larger.eq(0)?)?.where_cond(0, a.minimum(&b)?.div(&larger)?)?;
    Ok((larger, ratio))
}

fn modulus(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let (larger, ratio) = scaled(a, b)?;
    larger.mul(ratio.square()?.add(1)?.sqrt()?)
}

/// Smith's method: divides through by the divisor's larger part.
fn quotient([a, b]: [Tensor; 2], [c, d]: [Tensor; 2]) -> Result<Tensor> {
    // Where the imaginary part is the larger, multiplying both numbers by -i makes it the real one.
    let is_flat = c.abs()?.ge(d.abs()?)?;
    let turn =
        |x: &Tensor, y: &Tensor| Ok::<_, crate::Error>([is_flat.where_cond(x, y)?, is_flat.where_cond(y, x.neg()?)?]);
    let ([a, b], [c, d]) = (turn(&a, &b)?, turn(&c, &d)?);
    let is_zero = c.eq(0)?;
    let ratio = is_zero.where_cond(0, d.div(&c)?)?;
    let divisor = c.add(d.mul(&ratio)?)?;
    let part = |x: &Tensor, y: Tensor| is_zero.where_cond(x, x.add(y.mul(&ratio)?)?)?.div(&divisor);
    part(&a, b.clone())?.complex(part(&b, a.neg()?)?)
}

/// The root in the right half-plane. Its larger part comes from a sum, which cannot cancel.
fn square_root(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let larger = a.abs()?.mul(0.5)?.add(modulus(&a.mul(0.5)?, &b.mul(0.5)?)?)?.sqrt()?;
    let smaller = larger.eq(0)?.where_cond(0, b.abs()?.div(larger.mul(2)?)?)?;
    let (is_left, is_infinite) = (a.lt(0)?, b.is_inf()?);
    let pick = |left: &Tensor, right: &Tensor| is_infinite.where_cond(f64::INFINITY, is_left.where_cond(left, right)?);
    pick(&smaller, &larger)?.complex(pick(&larger, &smaller)?.copysign(b)?)
}

/// The product of complex matrices as one real product. Each `a + bi` on the left is the row
/// `[a, b]`, and each `z` on the right the two rows `z` and `iz`.
pub(super) fn product(left: &Tensor, right: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let doubled = |tensor: &Tensor, rows: usize| {
        let (batch, &[m, n]) = tensor.shape().split_last_chunk().expect("the operands are matrices");
        batch.iter().copied().chain([rows * m, 2 * n]).collect::<Shape>()
    };
    let (batch, &[k, n]) = right.shape().split_last_chunk().expect("the operands are matrices");
    let rows = right.reshaped(&batch.iter().copied().chain([k, 1, n]).collect::<Shape>())?;
    let turned = rows.imag()?.neg()?.complex(rows.real()?)?;
    let both = left.device().iota(2)?.eq(0)?.reshaped(&[2, 1])?.where_cond(&rows, turned)?;
    let cells = left.cells().reshaped(&doubled(left, 1))?.matmul(&both.cells().reshaped(&doubled(right, 2))?)?;
    cells.reshaped(&shape.iter().copied().chain([2]).collect::<Shape>())?.joined_as(left.dtype())
}

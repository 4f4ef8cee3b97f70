//! Compares a result with the expected one.

use crate::{DType, Scalar, Tensor};

/// How far a float may be from the expected value. Integers and bools are always exact, and
/// infinities and NaNs always have to match. But for the first two, a narrow float may also be one
/// step of its own dtype away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tolerance {
    /// The same value, with the same sign if it is zero.
    Exact,
    /// The same value.
    Equal,
    /// Eight units of the compute type's last place: for one rounded function.
    Relative,
    /// The same, counted from 1 for smaller values: for formulas that cancel.
    Absolute,
    /// Thirty-two such units of the tensor's largest value: for sums, whose order is free.
    Summed,
    /// A 512th of the tensor's largest value: for sums of 8-bit products on NVIDIA's matrix units. They
    /// keep 14 bits of each term, and may drop one unit of the last from each of 32 terms at a time.
    SummedIn14Bits,
}

/// Reads and compares two tensors. The error describes the first difference.
pub async fn compare(actual: &Tensor, expected: &Tensor, tolerance: Tolerance) -> Result<(), String> {
    if (actual.dtype(), actual.shape()) != (expected.dtype(), expected.shape()) {
        return Err(format!("got {actual:?}, expected {expected:?}"));
    }
    let describe = |error: crate::Error| error.to_string();
    if !actual.dtype().is_numeric() {
        let (got, wanted) = (
            actual.read_byte_strings().await.map_err(describe)?,
            expected.read_byte_strings().await.map_err(describe)?,
        );
        return if got == wanted { Ok(()) } else { Err(format!("got {got:?}, expected {wanted:?}")) };
    }
    let (got, wanted) =
        (actual.read_scalars().await.map_err(describe)?, expected.read_scalars().await.map_err(describe)?);
    compare_values(&got, &wanted, actual.dtype(), tolerance)
}

/// Compares the values of a tensor of `dtype`. The parts of a complex number are measured by the larger.
pub fn compare_values(
    actual: &[Scalar],
    expected: &[Scalar],
    dtype: DType,
    tolerance: Tolerance,
) -> Result<(), String> {
    if actual.len() != expected.len() {
        return Err(format!("got {} elements, expected {}", actual.len(), expected.len()));
    }
    let size = |value: &Scalar| {
        value.parts().into_iter().map(|part| part.to_f64().abs()).filter(|size| size.is_finite()).fold(0.0, f64::max)
    };
    let largest = expected.iter().map(size).fold(0.0, f64::max);
    let floats = dtype.float_info().zip(dtype.compute().float_info());
    let agrees = |&(_, (actual, expected)): &(usize, (&Scalar, &Scalar))| {
        let Some((stored, computed)) = floats else { return actual == expected };
        actual.parts().into_iter().zip(expected.parts()).all(|(a, b)| {
            let (a, b) = (a.to_f64(), b.to_f64());
            // This dtype's least value is a subnormal of float32, and if that is flushed, its zero is NaN.
            let may_flush = dtype == DType::Float8E8M0Fnu && b < computed.min_normal;
            let units = match tolerance {
                Tolerance::Relative | Tolerance::Absolute | Tolerance::Summed if may_flush && a.is_nan() => {
                    return true;
                }
                _ if a.is_nan() || b.is_nan() => return a.is_nan() && b.is_nan(),
                Tolerance::Exact => return a.to_bits() == b.to_bits(),
                Tolerance::Equal => return a == b,
                Tolerance::Relative => 8.0 * size(expected),
                Tolerance::Absolute => 8.0 * size(expected).max(1.0),
                Tolerance::Summed => 32.0 * largest,
                Tolerance::SummedIn14Bits => 32.0 * largest / f64::from(1 << 14) / computed.epsilon,
            };
            let rounding = if stored == computed { 0.0 } else { stored.spacing(a.abs().min(b.abs())) };
            // Subnormals may be flushed.
            a == b || b.is_finite() && (a - b).abs() <= units * computed.epsilon + rounding + computed.min_normal
        })
    };
    let mut wrong = actual.iter().zip(expected).enumerate().filter(|pair| !agrees(pair));
    wrong.next().map_or(Ok(()), |(index, (got, wanted))| {
        Err(format!("element {index} is {got}, expected {wanted}; {} of {} differ", 1 + wrong.count(), actual.len()))
    })
}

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
}

/// Reads and compares two tensors. The error describes the first difference.
pub async fn compare(actual: &Tensor, expected: &Tensor, tolerance: Tolerance) -> Result<(), String> {
    if (actual.dtype(), actual.shape()) != (expected.dtype(), expected.shape()) {
        return Err(format!("got {actual:?}, expected {expected:?}"));
    }
    let (got, wanted) = (actual.read_scalars().await, expected.read_scalars().await);
    compare_values(
        &got.map_err(|error| error.to_string())?,
        &wanted.map_err(|error| error.to_string())?,
        actual.dtype(),
        tolerance,
    )
}

/// Compares the values of a tensor of `dtype`.
pub fn compare_values(
    actual: &[Scalar],
    expected: &[Scalar],
    dtype: DType,
    tolerance: Tolerance,
) -> Result<(), String> {
    if actual.len() != expected.len() {
        return Err(format!("got {} elements, expected {}", actual.len(), expected.len()));
    }
    let largest =
        expected.iter().map(|value| value.to_f64().abs()).filter(|value| value.is_finite()).fold(0.0, f64::max);
    let unit = f64::from(f32::EPSILON);
    let agrees = |&(_, (actual, expected)): &(usize, (&Scalar, &Scalar))| {
        let (&Scalar::Float(a), &Scalar::Float(b)) = (actual, expected) else { return actual == expected };
        let allowed = match tolerance {
            _ if a.is_nan() || b.is_nan() => return a.is_nan() && b.is_nan(),
            Tolerance::Exact => return a.to_bits() == b.to_bits(),
            Tolerance::Equal => return a == b,
            Tolerance::Relative => 8.0 * unit * b.abs(),
            Tolerance::Absolute => 8.0 * unit * b.abs().max(1.0),
            Tolerance::Summed => 32.0 * unit * largest,
        };
        a == b || b.is_finite() && (a - b).abs() <= allowed + step(dtype, b)
    };
    let mut wrong = actual.iter().zip(expected).enumerate().filter(|pair| !agrees(pair));
    wrong.next().map_or(Ok(()), |(index, (got, wanted))| {
        Err(format!("element {index} is {got}, expected {wanted}; {} of {} differ", 1 + wrong.count(), actual.len()))
    })
}

/// The rounding of a narrow float near `value`; and subnormals of float32 may be flushed.
fn step(dtype: DType, value: f64) -> f64 {
    match dtype {
        DType::F16 => value.abs().max(2f64.powi(-14)) / 1024.0,
        DType::BF16 => value.abs() / 128.0 + f64::from(f32::MIN_POSITIVE),
        _ => f64::from(f32::MIN_POSITIVE),
    }
}

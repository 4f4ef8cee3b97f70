//! The kinds of argument that ops take, and the checks that they share.

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};

use smallvec::SmallVec;

use crate::{
    DType, Result, Scalar, Tensor,
    dtype::names,
    error::{ensure, error},
};

/// A tensor, or a number that takes the dtype of the tensor beside it.
#[derive(Clone, Debug)]
pub enum Operand {
    /// A tensor.
    Tensor(Tensor),
    /// A number.
    Scalar(Scalar),
}

impl From<Tensor> for Operand {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<&Tensor> for Operand {
    fn from(tensor: &Tensor) -> Self {
        Self::Tensor(tensor.clone())
    }
}

impl<T: Into<Scalar>> From<T> for Operand {
    fn from(value: T) -> Self {
        Self::Scalar(value.into())
    }
}

/// The axes of a reduction: one (`-1`), several (`[0, 2]`) or all (`..`). Wrap them in [`keep`] to
/// leave them in the result with size 1.
#[derive(Clone, Debug, Default)]
pub struct Axes {
    list: Option<SmallVec<[isize; 4]>>,
    pub(crate) keep: bool,
}

/// Reduces `axes` to size 1 instead of removing them.
pub fn keep(axes: impl Into<Axes>) -> Axes {
    Axes { keep: true, ..axes.into() }
}

impl From<isize> for Axes {
    fn from(axis: isize) -> Self {
        [axis].into()
    }
}

impl<const N: usize> From<[isize; N]> for Axes {
    fn from(axes: [isize; N]) -> Self {
        axes[..].into()
    }
}

impl From<&[isize]> for Axes {
    fn from(axes: &[isize]) -> Self {
        Self { list: Some(axes.into()), keep: false }
    }
}

impl From<RangeFull> for Axes {
    fn from(_: RangeFull) -> Self {
        Self::default()
    }
}

impl Axes {
    /// The axes of `tensor` that these name, in rising order.
    pub(crate) fn resolve(&self, op: &'static str, tensor: &Tensor) -> Result<SmallVec<[usize; 4]>> {
        let Some(list) = &self.list else { return Ok((0..tensor.rank()).collect()) };
        let mut axes: SmallVec<_> = list.iter().map(|&axis| tensor.axis(op, axis)).collect::<Result<_>>()?;
        axes.sort_unstable();
        ensure!(axes.is_sorted_by(|a, b| a < b), Shape, op, "the axes {list:?} name one axis twice");
        Ok(axes)
    }
}

/// A Python slice: `2..5`, `..-1` or `Span::from(..).step(2)`. Negative bounds count from the end,
/// and bounds past either end are clipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The first position; by default the end that `step` leads away from.
    pub start: Option<isize>,
    /// The position to stop before; by default past the other end.
    pub end: Option<isize>,
    /// The distance between positions, negative to go backwards.
    pub step: isize,
}

impl Span {
    /// The same bounds with another step.
    pub fn step(self, step: isize) -> Self {
        Self { step, ..self }
    }

    /// The first position and the count on an axis of `size`.
    pub(super) fn resolve(self, op: &'static str, size: usize) -> Result<(usize, usize)> {
        ensure!(self.step != 0, Argument, op, "the step of a slice cannot be 0");
        let size = size as isize;
        let (low, high) = if self.step > 0 { (0, size) } else { (-1, size - 1) };
        let clip = |bound: isize| if bound < 0 { bound + size } else { bound }.clamp(low, high);
        let (first, last) = if self.step > 0 { (low, high) } else { (high, low) };
        let (start, end) = (self.start.map_or(first, clip), self.end.map_or(last, clip));
        let distance = ((end - start) * self.step.signum()).max(0) as usize;
        Ok((start.max(0) as usize, distance.div_ceil(self.step.unsigned_abs())))
    }
}

/// A bound too large for an `isize` is past the end of any axis.
fn bound(value: impl TryInto<isize>) -> Option<isize> {
    Some(value.try_into().unwrap_or(isize::MAX))
}

impl From<RangeFull> for Span {
    fn from(_: RangeFull) -> Self {
        Self { start: None, end: None, step: 1 }
    }
}

impl<T: TryInto<isize>> From<Range<T>> for Span {
    fn from(range: Range<T>) -> Self {
        Self { start: bound(range.start), end: bound(range.end), step: 1 }
    }
}

impl<T: TryInto<isize>> From<RangeFrom<T>> for Span {
    fn from(range: RangeFrom<T>) -> Self {
        Self { start: bound(range.start), end: None, step: 1 }
    }
}

impl<T: TryInto<isize>> From<RangeTo<T>> for Span {
    fn from(range: RangeTo<T>) -> Self {
        Self { start: None, end: bound(range.end), step: 1 }
    }
}

/// A set of dtypes that an op takes.
pub(super) type Domain = fn(DType) -> bool;

pub(super) const ANY: Domain = |_| true;
pub(super) const NUMERIC: Domain = DType::is_numeric;
pub(super) const BOOL: Domain = |dtype| dtype == DType::Bool;
pub(super) const INTEGER: Domain = DType::is_integer;
pub(super) const FLOAT: Domain = DType::is_float;
pub(super) const BITS: Domain = |dtype| BOOL(dtype) || INTEGER(dtype);
pub(super) const NUMBER: Domain = |dtype| INTEGER(dtype) || FLOAT(dtype);
pub(super) const ORDERED: Domain = |dtype| BOOL(dtype) || NUMBER(dtype);
pub(super) const INEXACT: Domain = |dtype| FLOAT(dtype) || dtype.is_complex();
pub(super) const ARITHMETIC: Domain = |dtype| NUMBER(dtype) || dtype.is_complex();

/// Checks a dtype that an op has been asked to give.
pub(super) fn ensure_choice(op: &'static str, domain: Domain, dtype: DType) -> Result<()> {
    ensure!(domain(dtype), DType, op, "{dtype} is not supported; choose one of {}", names(domain));
    Ok(())
}

/// `index` as one of `count` places, counting a negative one from the end.
pub(super) fn wrap(index: isize, count: usize) -> Option<usize> {
    let wrapped = if index < 0 { count.checked_add_signed(index)? } else { index as usize };
    (wrapped < count).then_some(wrapped)
}

impl Tensor {
    /// Resolves a possibly negative axis.
    pub(crate) fn axis(&self, op: &'static str, axis: isize) -> Result<usize> {
        wrap(axis, self.rank()).ok_or_else(|| {
            error!(Shape, op, "there is no axis {axis} in the shape {:?}, which has {} axes", self.shape(), self.rank())
        })
    }

    pub(super) fn ensure_dtype(&self, op: &'static str, domain: Domain) -> Result<()> {
        let dtype = self.dtype();
        ensure!(
            domain(dtype),
            DType,
            op,
            "{dtype} is not supported; convert with to_dtype to one of {}",
            names(domain)
        );
        Ok(())
    }

    /// Checks that `other` has this tensor's device and dtype.
    pub(super) fn ensure_alike(&self, op: &'static str, other: &Tensor) -> Result<()> {
        self.device().ensure_owns(op, other)?;
        let (a, b) = (self.dtype(), other.dtype());
        ensure!(a == b, DType, op, "the operands are {a} and {b}; convert one with to_dtype");
        Ok(())
    }

    /// `operand` as a tensor with this one's device and dtype.
    pub(super) fn alike(&self, op: &'static str, operand: impl Into<Operand>) -> Result<Tensor> {
        match operand.into() {
            Operand::Tensor(tensor) => self.ensure_alike(op, &tensor).map(|()| tensor),
            Operand::Scalar(scalar) => self.device().scalar(op, scalar, self.dtype()),
        }
    }
}

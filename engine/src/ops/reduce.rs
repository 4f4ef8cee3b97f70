//! Reductions. Narrow floats are summed in float32 and rounded once.

use smallvec::SmallVec;

use super::args::{ARITHMETIC, Axes, BOOL, Domain, FLOAT, INEXACT, NUMBER, NUMERIC, ORDERED, keep};
use crate::{
    DType, Result, Tensor,
    error::ensure,
    graph::{Op, Reducer},
    layout::{Layout, Shape},
};

/// The resolved axes of one reduction.
struct Over {
    op: &'static str,
    axes: SmallVec<[usize; 4]>,
    /// How many elements go into each result.
    count: usize,
}

impl Tensor {
    /// The sum. Integers keep their dtype and wrap, so convert narrow ones first. Bools are counted, as int32.
    pub fn sum(&self, axes: impl Into<Axes>) -> Result<Tensor> {
        let x = if self.dtype() == DType::Bool { &self.to_dtype(DType::I32)? } else { self };
        x.reduction("sum", ARITHMETIC, axes.into(), x.dtype(), |x, over| x.fold(Reducer::Sum, over))
    }

    /// The sum of all elements, as `sum(..)` gives it.
    pub fn sum_all(&self) -> Result<Tensor> {
        self.sum(..)
    }

    /// Undoes a broadcast from `shape`: sums the leading axes, and those where `shape` has size 1.
    pub fn sum_to_shape(&self, shape: &[usize]) -> Result<Tensor> {
        const OP: &str = "sum_to_shape";
        let own = self.shape();
        ensure!(Layout::constant(shape).broadcast(own).is_some(), Shape, OP, "{shape:?} does not broadcast to {own:?}");
        let added = own.len() - shape.len();
        let axes: Vec<isize> =
            (0..own.len()).filter(|&axis| axis < added || shape[axis - added] == 1).map(|axis| axis as isize).collect();
        self.sum(keep(&axes[..])).map_err(|error| error.within(OP))?.reshaped(shape)
    }

    /// The product. Integers keep their dtype, and wrap.
    pub fn prod(&self, axes: impl Into<Axes>) -> Result<Tensor> {
        self.reduction("prod", NUMBER, axes.into(), self.dtype(), |x, over| x.fold(Reducer::Prod, over))
    }

    /// The greatest element; NaN if any is.
    pub fn max(&self, axes: impl Into<Axes>) -> Result<Tensor> {
        self.reduction("max", ORDERED, axes.into(), self.dtype(), |x, over| x.fold(Reducer::Max, over))
    }

    /// The least element; NaN if any is.
    pub fn min(&self, axes: impl Into<Axes>) -> Result<Tensor> {
        self.reduction("min", ORDERED, axes.into(), self.dtype(), |x, over| x.fold(Reducer::Min, over))
    }

    /// The mean; NaN of no elements.
    pub fn mean(&self, axes: impl Into<Axes>) -> Result<Tensor> {
        self.reduction("mean", INEXACT, axes.into(), self.dtype(), Tensor::average)
    }

    /// The variance: the squared distances from the mean, over their count less `ddof`. NumPy's
    /// default is 0 and PyTorch's is 1.
    pub fn var(&self, axes: impl Into<Axes>, ddof: usize) -> Result<Tensor> {
        self.reduction("var", FLOAT, axes.into(), self.dtype(), |x, over| x.variance(over, ddof))
    }

    /// The standard deviation: the square root of `var`.
    pub fn std(&self, axes: impl Into<Axes>, ddof: usize) -> Result<Tensor> {
        self.reduction("std", FLOAT, axes.into(), self.dtype(), |x, over| {
            let variance = x.variance(over, ddof)?;
            variance.sqrt()?.with_slope(&variance, |_, y| over_norm(&y.device().full(&[], 0.5, y.dtype())?, y))
        })
    }

    /// The square root of the sum of squares.
    pub fn l2_norm(&self, axes: impl Into<Axes>) -> Result<Tensor> {
        self.vector_norm(2.0, axes).map_err(|error| error.within("l2_norm"))
    }

    /// `sum(|x| ^ order) ^ (1 / order)`. Infinite orders give the greatest and least size, and 0
    /// counts the elements other than zero.
    pub fn vector_norm(&self, order: f64, axes: impl Into<Axes>) -> Result<Tensor> {
        self.reduction("vector_norm", INEXACT, axes.into(), self.dtype().part(), |x, over| {
            // A square is smooth at zero, which it would not be by way of `abs`.
            let size = if order == 2.0 && x.dtype().is_float() { x.clone() } else { x.abs()? };
            match order {
                f64::INFINITY => size.fold(Reducer::Max, over),
                f64::NEG_INFINITY => size.fold(Reducer::Min, over),
                0.0 => size.ne(0)?.to_dtype(size.dtype())?.fold(Reducer::Sum, over),
                1.0 => size.fold(Reducer::Sum, over),
                2.0 => size.square()?.fold(Reducer::Sum, over)?.sqrt()?.with_slope(&size, over_norm),
                _ => size.pow(order)?.fold(Reducer::Sum, over)?.pow(order.recip())?.with_slope(
                    &size,
                    move |size, norm| {
                        let share = over_norm(size, norm)?;
                        let is_zero = share.eq(0)?;
                        is_zero.where_cond(0, is_zero.where_cond(1, share)?.pow(order - 1.0)?)
                    },
                ),
            }
        })
    }

    /// Whether any element is other than zero.
    pub fn any(&self, axes: impl Into<Axes>) -> Result<Tensor> {
        self.ensure_dtype("any", NUMERIC)?;
        self.to_dtype(DType::Bool)?
            .reduction("any", BOOL, axes.into(), DType::Bool, |x, over| x.fold(Reducer::Sum, over))
    }

    /// Whether every element is other than zero.
    pub fn all(&self, axes: impl Into<Axes>) -> Result<Tensor> {
        self.ensure_dtype("all", NUMERIC)?;
        self.to_dtype(DType::Bool)?
            .reduction("all", BOOL, axes.into(), DType::Bool, |x, over| x.fold(Reducer::Prod, over))
    }

    /// The int32 position of the first greatest element, or of the first NaN. Over several axes it
    /// counts through them in row-major order.
    pub fn argmax(&self, axes: impl Into<Axes>) -> Result<Tensor> {
        self.reduction("argmax", ORDERED, axes.into(), DType::I32, |x, over| x.position_of(Reducer::Max, over))
    }

    /// The int32 position of the first least element, or of the first NaN.
    pub fn argmin(&self, axes: impl Into<Axes>) -> Result<Tensor> {
        self.reduction("argmin", ORDERED, axes.into(), DType::I32, |x, over| x.position_of(Reducer::Min, over))
    }

    /// Runs `steps`, which keep the axes, on the tensor in its compute type (bools as uint32).
    fn reduction(
        &self,
        op: &'static str,
        domain: Domain,
        axes: Axes,
        dtype: DType,
        steps: impl FnOnce(&Tensor, &Over) -> Result<Tensor>,
    ) -> Result<Tensor> {
        self.ensure_dtype(op, domain)?;
        let resolved = axes.resolve(op, self)?;
        let over = Over { op, count: resolved.iter().map(|&axis| self.shape()[axis]).product(), axes: resolved };
        let wide = if self.dtype() == DType::Bool { self.to_dtype(DType::U32) } else { self.widen() }?;
        let kept = steps(&wide, &over)?.to_dtype(dtype)?;
        if axes.keep {
            return Ok(kept);
        }
        kept.reshaped(&over.others(self).map(|axis| self.shape()[axis]).collect::<Shape>())
    }

    fn fold(&self, reducer: Reducer, over: &Over) -> Result<Tensor> {
        if self.dtype().is_complex() {
            return self.cells().fold(reducer, over)?.joined_as(self.dtype());
        }
        let mut shape = self.layout.shape.clone();
        over.axes.iter().for_each(|&axis| shape[axis] = 1);
        if over.count == 0 {
            let has_identity = matches!(reducer, Reducer::Sum | Reducer::Prod);
            ensure!(
                has_identity,
                Shape,
                over.op,
                "there are no elements along the axes {:?} of {:?}",
                over.axes,
                self.shape()
            );
            return self.device().full(&shape, reducer == Reducer::Prod, self.dtype());
        }
        if over.count == 1 {
            return Ok(self.clone());
        }
        let order: Shape = over.others(self).chain(over.axes.iter().copied()).collect();
        let input = self.view(self.layout.permute(&order));
        Tensor::primitive(self.device(), Op::Reduce(reducer), [input].into_iter().collect(), &shape, self.dtype())
    }

    fn average(&self, over: &Over) -> Result<Tensor> {
        self.fold(Reducer::Sum, over)?.cells().div(over.count)?.joined_as(self.dtype())
    }

    fn variance(&self, over: &Over, ddof: usize) -> Result<Tensor> {
        // Measured from the first element, the mean is as small as the spread, and rounds as finely.
        let first = over
            .axes
            .iter()
            .fold(self.layout.clone(), |layout, &axis| layout.slice(axis, 0, self.shape()[axis].min(1), 1));
        // Each reduction gets a subtraction of its own to fuse, so that the differences are never stored.
        let shifted = || self.sub(self.view(first.clone()).detached());
        let distances = shifted()?.sub(shifted()?.average(over)?)?;
        distances.square()?.fold(Reducer::Sum, over)?.div(over.count.saturating_sub(ddof))
    }

    fn position_of(&self, extreme: Reducer, over: &Over) -> Result<Tensor> {
        let mut found = self.eq(self.fold(extreme, over)?)?;
        if self.dtype().is_float() {
            found = found.logical_or(self.is_nan()?)?;
        }
        let mut shape = self.layout.shape.clone();
        over.others(self).for_each(|axis| shape[axis] = 1);
        let positions = found.where_cond(self.device().iota(over.count)?.reshaped(&shape)?, i32::MAX)?;
        Ok(positions.fold(Reducer::Min, over)?.without_gradient(over.op, &[self]))
    }
}

/// `x / norm`, and 0 where the norm is: at the tip of its cone, a norm's gradient is taken as zero.
fn over_norm(x: &Tensor, norm: &Tensor) -> Result<Tensor> {
    x.div(norm.eq(0)?.where_cond(f64::INFINITY, norm)?)
}

impl Over {
    /// The axes that are not reduced.
    fn others(&self, tensor: &Tensor) -> impl Iterator<Item = usize> {
        (0..tensor.rank()).filter(|axis| !self.axes.contains(axis))
    }
}

//! Ops that rearrange a tensor without copying it.

use smallvec::SmallVec;

use super::args::{Axes, Span, wrap};
use crate::{
    Result, Tensor,
    error::{ensure, error},
    graph::Func,
    layout::{Layout, Shape},
    tensor::check_shape,
};

impl Tensor {
    /// The same elements under another shape, in which one size may be -1 to be worked out.
    /// This copies only where strides cannot express the result, and that copy fuses.
    pub fn reshape(&self, shape: &[impl Copy + TryInto<isize>]) -> Result<Tensor> {
        let sizes: SmallVec<[isize; 4]> = shape.iter().map(|&size| size.try_into().unwrap_or(isize::MAX)).collect();
        self.reshape_to(&sizes)
    }

    fn reshape_to(&self, sizes: &[isize]) -> Result<Tensor> {
        const OP: &str = "reshape";
        let open = sizes.iter().position(|&size| size == -1);
        let valid = sizes.iter().enumerate().all(|(axis, &size)| size >= 0 || Some(axis) == open);
        ensure!(valid, Shape, OP, "the shape {sizes:?} is invalid: sizes cannot be negative, but for a single -1");
        let mut shape: Shape = sizes.iter().map(|size| size.unsigned_abs()).collect();
        check_shape(OP, &shape)?;
        let (len, given) = (self.len(), shape.iter().product::<usize>());
        if let Some(open) = open {
            ensure!(given > 0, Shape, OP, "the -1 in {sizes:?} could be any size; give the size");
            shape[open] = len / given;
        }
        let fits = shape.iter().product::<usize>() == len;
        ensure!(fits, Shape, OP, "the {len} elements of {:?} do not fit the shape {sizes:?}", self.shape());
        self.reshaped(&shape)
    }

    /// [`reshape`](Self::reshape) to a shape that is known to fit, of any rank.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Result<Tensor> {
        debug_assert_eq!(self.len(), shape.iter().product::<usize>(), "{:?} as {shape:?}", self.shape());
        if self.is_empty() {
            return Ok(self.view(Layout::constant(shape)));
        }
        match self.layout.reshape(shape) {
            Some(layout) => Ok(self.view(layout)),
            None => Ok(self.copy()?.view(Layout::dense(shape))),
        }
    }

    /// The elements along one axis, in row-major order.
    pub fn flatten(&self) -> Result<Tensor> {
        self.reshaped(&[self.len()])
    }

    /// The tensor laid out in row-major order in memory of its own. It is stored that way when it
    /// is evaluated.
    pub fn contiguous(&self) -> Result<Tensor> {
        if self.is_whole() { Ok(self.clone()) } else { self.copy() }
    }

    /// The same values, through which no gradient flows.
    pub fn stop_gradient(&self) -> Result<Tensor> {
        Ok(self.detached())
    }

    pub(crate) fn copy(&self) -> Result<Tensor> {
        Tensor::map("contiguous", Func::Cast, [self.clone()], self.dtype())
    }

    /// Reorders the axes: axis `i` of the result is axis `order[i]` of this tensor.
    pub fn permute(&self, order: &[isize]) -> Result<Tensor> {
        const OP: &str = "permute";
        let named = Axes::from(order).resolve(OP, self)?.len();
        ensure!(named == self.rank(), Shape, OP, "the order {order:?} must name each axis of {:?} once", self.shape());
        let order: Shape = order.iter().map(|&axis| self.axis(OP, axis)).collect::<Result<_>>()?;
        Ok(self.view(self.layout.permute(&order)))
    }

    /// Swaps two axes.
    pub fn transpose(&self, a: isize, b: isize) -> Result<Tensor> {
        let mut order: Shape = (0..self.rank()).collect();
        order.swap(self.axis("transpose", a)?, self.axis("transpose", b)?);
        Ok(self.view(self.layout.permute(&order)))
    }

    /// Swaps the last two axes: the transpose of a matrix, or of each in a batch.
    pub fn t(&self) -> Result<Tensor> {
        self.transpose(-2, -1)
    }

    /// Inserts an axis of size 1, which becomes axis `axis` of the result.
    pub fn unsqueeze(&self, axis: isize) -> Result<Tensor> {
        const OP: &str = "unsqueeze";
        let mut shape = self.layout.shape.clone();
        let place = wrap(axis, self.rank() + 1)
            .ok_or_else(|| error!(Shape, OP, "there is no place {axis} for a new axis in the shape {shape:?}"))?;
        shape.insert(place, 1);
        check_shape(OP, &shape)?;
        self.reshaped(&shape)
    }

    /// Removes an axis of size 1.
    pub fn squeeze(&self, axis: isize) -> Result<Tensor> {
        const OP: &str = "squeeze";
        let mut shape = self.layout.shape.clone();
        let size = shape.remove(self.axis(OP, axis)?);
        ensure!(size == 1, Shape, OP, "axis {axis} of {:?} has size {size}, not 1", self.shape());
        self.reshaped(&shape)
    }

    /// Repeats axes of size 1, and adds leading axes, to reach `shape`.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Tensor> {
        check_shape("broadcast_to", shape)?;
        self.expand("broadcast_to", "the tensor", shape)
    }

    /// Broadcasts an operand, which the error calls `what`. The result may be larger than any tensor.
    pub(crate) fn expand(&self, op: &'static str, what: &str, shape: &[usize]) -> Result<Tensor> {
        let countable = shape.iter().try_fold(1usize, |len, &size| len.checked_mul(size)).is_some();
        ensure!(countable, Limit, op, "{what} is too large once broadcast to {shape:?}");
        let layout = self.layout.broadcast(shape);
        layout.map(|layout| self.view(layout)).ok_or_else(|| {
            error!(Shape, op, "{what} has the shape {:?}, which does not broadcast to {shape:?}", self.shape())
        })
    }

    /// The part of `axis` that a Python slice would take.
    pub fn slice(&self, axis: isize, span: impl Into<Span>) -> Result<Tensor> {
        let (axis, span) = (self.axis("slice", axis)?, span.into());
        let (start, len) = span.resolve("slice", self.shape()[axis])?;
        Ok(self.view(self.layout.slice(axis, start, len, span.step)))
    }

    /// Position `index` of `axis`, without that axis.
    pub fn select(&self, axis: isize, index: isize) -> Result<Tensor> {
        const OP: &str = "select";
        let along = self.axis(OP, axis)?;
        let position = wrap(index, self.shape()[along])
            .ok_or_else(|| error!(Index, OP, "index {index} is out of range for axis {axis} of {:?}", self.shape()))?;
        self.view(self.layout.slice(along, position, 1, 1)).squeeze(axis)
    }

    /// Reverses `axes`.
    pub fn flip(&self, axes: &[isize]) -> Result<Tensor> {
        let reverse = |layout: Layout, axis: usize| {
            let size = layout.shape[axis];
            layout.slice(axis, size.saturating_sub(1), size, -1)
        };
        Ok(self.view(Axes::from(axes).resolve("flip", self)?.into_iter().fold(self.layout.clone(), reverse)))
    }

    /// Cuts `axis` into `count` equal parts; where that is not even, the last is smaller and there may be fewer.
    pub fn chunk(&self, count: usize, axis: isize) -> Result<Vec<Tensor>> {
        const OP: &str = "chunk";
        ensure!(count > 0, Argument, OP, "cannot cut into 0 parts");
        let size = self.shape()[self.axis(OP, axis)?];
        let part = size.div_ceil(count).max(1);
        check_parts(OP, size.div_ceil(part))?;
        (0..size.max(1)).step_by(part).map(|start| self.slice(axis, start..start + part)).collect()
    }

    /// Every position of `axis`, each without that axis.
    pub fn unbind(&self, axis: isize) -> Result<Vec<Tensor>> {
        let size = self.shape()[self.axis("unbind", axis)?];
        check_parts("unbind", size)?;
        (0..size).map(|index| self.select(axis, index as isize)).collect()
    }

    /// Cuts `axis` into consecutive parts of the given sizes.
    pub fn split(&self, sizes: &[usize], axis: isize) -> Result<Vec<Tensor>> {
        const OP: &str = "split";
        let along = self.axis(OP, axis)?;
        let total = sizes.iter().fold(0usize, |total, &size| total.saturating_add(size));
        ensure!(
            total == self.shape()[along],
            Shape,
            OP,
            "the sizes {sizes:?} do not add up to axis {axis} of {:?}",
            self.shape()
        );
        let mut start = 0;
        let part = |&size: &usize| {
            start += size;
            self.view(self.layout.slice(along, start - size, size, 1))
        };
        Ok(sizes.iter().map(part).collect())
    }
}

/// Each part takes a handle on the host, however small it is.
fn check_parts(op: &'static str, count: usize) -> Result<()> {
    const MAX_PARTS: usize = 1 << 22;
    ensure!(count <= MAX_PARTS, Limit, op, "{count} parts are too many; the limit is {MAX_PARTS}");
    Ok(())
}

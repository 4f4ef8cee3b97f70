//! Ops that read at positions held in another tensor.
//!
//! A negative index counts from the end. One that is out of range is found on the device, so it
//! fails the reads that depend on it, and not the call.

use super::args::{INTEGER, Operand, wrap};
use crate::{
    DType, Result, Tensor,
    error::{ensure, error},
    graph::{Func, Op},
    layout::{Layout, Shape},
    tensor::check_shape,
};

/// Where a slice begins along its axis.
pub(super) enum Start {
    Fixed(usize),
    /// A checked, rank-0 int32.
    Computed(Tensor),
}

impl Tensor {
    /// Picks along `axis` by `index`, which has this tensor's rank and is no larger on the other
    /// axes. For axis 1, `out[i][j] = self[i][index[i][j]]`.
    pub fn gather(&self, axis: isize, index: &Tensor) -> Result<Tensor> {
        const OP: &str = "gather";
        let along = self.axis(OP, axis)?;
        let (own, shape) = (self.shape(), index.shape());
        let fits = own.len() == shape.len() && (0..own.len()).all(|other| other == along || shape[other] <= own[other]);
        ensure!(
            fits,
            Shape,
            OP,
            "an index of {shape:?} does not fit {own:?}: it needs the same rank, and no larger sizes off axis {axis}"
        );
        let mut source = Layout { shape: shape.into(), ..self.layout.clone() };
        source.strides[along] = 0;
        self.pick(along, source, &self.positions(OP, along, index)?)
    }

    /// Takes whole slices of `axis`, which is replaced by the axes of `index`. With axis 0 this is
    /// an embedding lookup.
    pub fn index_select(&self, axis: isize, index: &Tensor) -> Result<Tensor> {
        const OP: &str = "index_select";
        let along = self.axis(OP, axis)?;
        let own: Vec<_> = self.layout.axes().collect();
        let picked = index.shape().iter().map(|&size| (size, 0));
        let source = own[..along].iter().copied().chain(picked).chain(own[along + 1..].iter().copied());
        let source = Layout::from_axes(source, self.layout.offset);
        check_shape(OP, &source.shape)?;
        let trailing: Shape = index.shape().iter().copied().chain(own[along + 1..].iter().map(|_| 1)).collect();
        self.pick(along, source, &self.positions(OP, along, index)?.reshaped(&trailing)?)
    }

    /// `len` positions of `axis` from `start`, which is a number or a tensor of one integer.
    pub fn narrow(&self, axis: isize, start: impl Into<Operand>, len: usize) -> Result<Tensor> {
        let along = self.axis("narrow", axis)?;
        match self.start("narrow", along, start.into(), len)? {
            Start::Fixed(start) => Ok(self.view(self.layout.slice(along, start, len, 1))),
            Start::Computed(start) => self.pick(along, self.layout.slice(along, 0, len, 1), &start),
        }
    }

    /// Reads through `source`, moved along `axis` by `positions`.
    fn pick(&self, axis: usize, source: Layout, positions: &Tensor) -> Result<Tensor> {
        let shape = source.shape.clone();
        let inputs = [self.view(source), positions.expand("gather", "the index", &shape)?];
        Tensor::primitive(
            self.device(),
            Op::Gather { stride: self.layout.strides[axis] },
            inputs.into(),
            &shape,
            self.dtype(),
        )
    }

    /// `index` as checked positions on `axis`.
    fn positions(&self, op: &'static str, axis: usize, index: &Tensor) -> Result<Tensor> {
        let size = self.shape()[axis];
        ensure!(
            size > 0 || index.is_empty(),
            Index,
            op,
            "cannot index axis {axis} of {:?}, which is empty",
            self.shape()
        );
        self.checked(op, index, size, size.saturating_sub(1))
    }

    /// `index` as int32s from 0 to `last`, after `size` is added to the negative ones.
    pub(super) fn checked(&self, op: &'static str, index: &Tensor, size: usize, last: usize) -> Result<Tensor> {
        self.device().ensure_owns(op, index)?;
        let dtype = index.dtype();
        ensure!(INTEGER(dtype), DType, op, "indices must be integers, not {dtype}; convert them with to_dtype");
        let bound = |value: usize| self.device().scalar(op, value.into(), DType::I32);
        Tensor::map(op, Func::Index, [index.clone(), bound(size)?, bound(last)?], DType::I32)
    }

    /// Checks that `len` positions from `start` lie on `axis`.
    pub(super) fn start(&self, op: &'static str, axis: usize, start: Operand, len: usize) -> Result<Start> {
        let (shape, size) = (self.shape(), self.shape()[axis]);
        ensure!(len <= size, Shape, op, "{len} positions do not fit on axis {axis} of {shape:?}");
        match start {
            Operand::Scalar(start) => {
                let whole = start.to_integer().and_then(|start| isize::try_from(start).ok());
                let fixed = whole.and_then(|start| if start < 0 { wrap(start, size) } else { Some(start as usize) });
                fixed.filter(|&fixed| fixed <= size - len).map(Start::Fixed).ok_or_else(|| {
                    error!(Index, op, "{len} positions from {start} do not fit on axis {axis} of {shape:?}")
                })
            }
            Operand::Tensor(start) => {
                ensure!(
                    start.len() == 1,
                    Shape,
                    op,
                    "the start must be one integer, not a tensor of {:?}",
                    start.shape()
                );
                self.checked(op, &start.reshaped(&[])?, size, size - len).map(Start::Computed)
            }
        }
    }
}

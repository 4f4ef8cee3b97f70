//! Ops that read at positions held in another tensor.
//!
//! A negative index counts from the end. One that is out of range is found on the device, so it
//! fails the reads that depend on it, and not the call.

use super::args::{INTEGER, Operand, wrap};
use crate::{
    DType, Result, Tensor,
    error::{ensure, error},
    graph::{Func, Inputs, Op},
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
        let along = self.gather_axis(OP, axis, index)?;
        let mut source = Layout { shape: index.layout.shape.clone(), ..self.layout.clone() };
        source.strides[along] = 0;
        let positions = self.positions(OP, along, index)?;
        self.pick(along, source, &positions)?.with_gradient(&[self, &positions], move |b| {
            let (x, positions) = (&b.inputs[0], &b.inputs[1]);
            let size = x.shape()[along];
            // One pick from each row, as a loss takes of its classes, cannot collide and needs no scatter.
            if positions.shape()[along] == 1 && positions.len() * size == x.len() {
                let column: Shape = (along..x.rank()).map(|other| if other == along { size } else { 1 }).collect();
                return x.device().iota(size)?.reshaped(&column)?.eq(positions)?.where_cond(b.grad, 0);
            }
            x.zeros_like()?.scatter_add(axis, positions, b.grad)
        })
    }

    /// Resolves the axis of a gather or scatter, and checks the shape of its index.
    pub(super) fn gather_axis(&self, op: &'static str, axis: isize, index: &Tensor) -> Result<usize> {
        let (along, own, shape) = (self.axis(op, axis)?, self.shape(), index.shape());
        let fits = own.len() == shape.len() && (0..own.len()).all(|other| other == along || shape[other] <= own[other]);
        ensure!(
            fits,
            Shape,
            op,
            "an index of {shape:?} does not fit {own:?}: it needs the same rank, and no larger sizes off axis {axis}"
        );
        Ok(along)
    }

    /// Takes the slices at the coordinates in the last axis of `index`, which are on this tensor's first axes.
    pub fn gather_nd(&self, index: &Tensor) -> Result<Tensor> {
        const OP: &str = "gather_nd";
        let (axes, positions) = self.points(OP, index)?;
        let (leading, rest) = self.shape().split_at(axes);
        self.reshaped(&[&[leading.iter().product()], rest].concat())?.select_checked(OP, 0, &positions)
    }

    /// How many axes the coordinates in `index` are on, and their checked positions through those axes.
    pub(super) fn points(&self, op: &'static str, index: &Tensor) -> Result<(usize, Tensor)> {
        let (last, own, shape) = (index.axis(op, -1)?, self.shape(), index.shape());
        ensure!(
            shape[last] <= own.len(),
            Shape,
            op,
            "an index of {shape:?} has more coordinates than {own:?} has axes"
        );
        let origin = self.device().zeros(&shape[..last], DType::I32)?;
        let step = |flat: Tensor, axis: usize| {
            flat.mul(own[axis])?.add(self.positions(op, axis, &index.select(-1, axis as isize)?)?)
        };
        Ok((shape[last], (0..shape[last]).try_fold(origin, step)?))
    }

    /// Takes whole slices of `axis`, which is replaced by the axes of `index`. With axis 0 this is
    /// an embedding lookup.
    pub fn index_select(&self, axis: isize, index: &Tensor) -> Result<Tensor> {
        const OP: &str = "index_select";
        let along = self.axis(OP, axis)?;
        self.select_checked(OP, along, &self.positions(OP, along, index)?)
    }

    pub(crate) fn select_checked(&self, op: &'static str, along: usize, index: &Tensor) -> Result<Tensor> {
        let own: Vec<_> = self.layout.axes().collect();
        let picked = index.shape().iter().map(|&size| (size, 0));
        let source = own[..along].iter().copied().chain(picked).chain(own[along + 1..].iter().copied());
        let source = Layout::from_axes(source, self.layout.offset);
        check_shape(op, &source.shape)?;
        let trailing: Shape = index.shape().iter().copied().chain(own[along + 1..].iter().map(|_| 1)).collect();
        self.pick(along, source, &index.reshaped(&trailing)?)?.with_gradient(&[self, index], move |b| {
            b.inputs[0].zeros_like()?.index_add(along as isize, &b.inputs[1], b.grad)
        })
    }

    /// `len` positions of `axis` from `start`, which is a number or a tensor of one integer.
    pub fn narrow(&self, axis: isize, start: impl Into<Operand>, len: usize) -> Result<Tensor> {
        let along = self.axis("narrow", axis)?;
        match self.start("narrow", along, start.into(), len)? {
            Start::Fixed(start) => Ok(self.view(self.layout.slice(along, start, len, 1))),
            Start::Computed(start) => self
                .pick(along, self.layout.slice(along, 0, len, 1), &start)?
                .with_gradient(&[self, &start], move |b| {
                    b.inputs[0].zeros_like()?.slice_update(axis, &b.inputs[1], b.grad)
                }),
        }
    }

    /// Replaces some axes with the positions listed for each, which are int32s known to be in range.
    pub(super) fn take(&self, lists: &[(usize, Tensor)]) -> Result<Tensor> {
        if let [(axis, positions)] = lists {
            return self.select_checked("index_select", *axis, positions);
        }
        let (mut source, mut moves) = (self.layout.clone(), self.device().zeros(&[], DType::I32)?);
        for (axis, positions) in lists {
            (source.shape[*axis], source.strides[*axis]) = (positions.len(), 0);
            let column: Shape =
                (*axis..self.rank()).map(|other| if other == *axis { positions.len() } else { 1 }).collect();
            moves = moves.add(positions.reshaped(&column)?.mul(self.layout.strides[*axis])?)?;
        }
        let lists = lists.to_vec();
        self.moved(source, &moves, 1)?.with_gradient(&[self], move |b| {
            lists.iter().try_fold(b.grad.clone(), |grad, (axis, positions)| {
                let mut shape = grad.layout.shape.clone();
                shape[*axis] = b.inputs[0].shape()[*axis];
                grad.device().zeros(&shape, grad.dtype())?.index_add(*axis as isize, positions, grad)
            })
        })
    }

    /// Reads through `source`, moved along `axis` by `positions`.
    fn pick(&self, axis: usize, source: Layout, positions: &Tensor) -> Result<Tensor> {
        match self.pick_quantized(axis, &source, positions)? {
            Some(picked) => Ok(picked),
            None => self.moved(source, positions, self.layout.strides[axis]),
        }
    }

    /// Picks codes and scales, and dequantises those alone. This is not possible where the tensor is
    /// not waiting to be dequantised, or is seen in a way that cuts across its blocks.
    fn pick_quantized(&self, axis: usize, source: &Layout, positions: &Tensor) -> Result<Option<Tensor>> {
        let op = Op::Map(Func::Dequantize);
        // A gradient has to pass through this tensor itself.
        let may_bypass = !self.marks.is_watched() && source.len() > 0;
        let Some(parts) = self.node.pending_inputs(&op).filter(|_| may_bypass) else { return Ok(None) };
        let (size, stride) = (self.shape()[axis], self.layout.strides[axis]);
        let walk = Layout::from_axes([(size, stride)].into_iter().chain(source.axes()), source.offset);
        let mut picked = Inputs::new();
        for part in parts {
            let Some(composed) = walk.compose(&part.layout) else { return Ok(None) };
            let Some(groups) = composed.split(&[size, source.len()]) else { return Ok(None) };
            let (index, stride) = match groups[0].axes().collect::<Vec<_>>()[..] {
                [] | [_] => (positions.clone(), groups[0].inner_stride()),
                // Blocks that span several positions of the axis.
                [(_, stride), (block, 0)] => (positions.div(block)?, stride),
                _ => return Ok(None),
            };
            let inputs = [
                part.view(Layout { offset: composed.offset, ..groups[1].clone() }),
                index.expand("gather", "the index", &source.shape)?,
            ];
            let gather = Op::Gather { stride };
            picked.push(Tensor::primitive(self.device(), gather, inputs.into(), &source.shape, part.dtype())?);
        }
        Tensor::primitive(self.device(), op, picked, &source.shape, self.dtype()).map(Some)
    }

    fn moved(&self, source: Layout, positions: &Tensor, stride: isize) -> Result<Tensor> {
        let shape = source.shape.clone();
        let inputs = [self.view(source), positions.expand("gather", "the index", &shape)?];
        Tensor::primitive(self.device(), Op::Gather { stride }, inputs.into(), &shape, self.dtype())
    }

    /// `index` as checked positions on `axis`.
    pub(super) fn positions(&self, op: &'static str, axis: usize, index: &Tensor) -> Result<Tensor> {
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
        // A 64-bit index that does not fit in 32 bits is out of range either way.
        let index = if dtype.bits() > 32 { index.saturate(DType::I32) } else { index.widen() }?;
        Tensor::map(op, Func::Index, [index, bound(size)?, bound(last)?], DType::I32)
    }

    /// `index` as int32s up to `last`, with -1 for each negative one.
    pub(super) fn checked_unless_negative(&self, op: &'static str, index: &Tensor, last: usize) -> Result<Tensor> {
        // Checking the index as it stands refuses another device or dtype.
        self.checked(op, index, 0, last)?;
        index.lt(0)?.where_cond(-1, self.checked(op, &index.maximum(0)?, 0, last)?)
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

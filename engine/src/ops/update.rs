//! Ops that write parts of a tensor.
//!
//! An update consumes the tensor. If nothing else holds it, it is written in place and the update
//! costs only what it writes; otherwise it is copied first.

use std::sync::Arc;

use super::{
    args::{Operand, Span},
    index::Start,
};
use crate::{
    Result, Tensor,
    error::{ensure, error},
    graph::{Inputs, Op},
    layout::Layout,
    tensor::check_shape,
    text,
};

impl Tensor {
    /// Replaces the positions of `axis` from `start` on with `value`, whose other axes broadcast.
    /// `start` is a number or a tensor of one integer.
    pub fn slice_update(self, axis: isize, start: impl Into<Operand>, value: &Tensor) -> Result<Tensor> {
        const OP: &str = "slice_update";
        let along = self.axis(OP, axis)?;
        self.ensure_alike(OP, value)?;
        let (own, given) = (self.shape(), value.shape());
        ensure!(own.len() == given.len(), Shape, OP, "a value of {given:?} needs the rank of the tensor, {own:?}");
        let (first, moved) = match self.start(OP, along, start.into(), given[along])? {
            Start::Fixed(start) => (start, None),
            Start::Computed(start) => (0, Some((along, start))),
        };
        let region = Layout::dense(own).slice(along, first, given[along], 1);
        self.write(OP, region, value, moved)
    }

    /// Replaces the part that `spans` take from the leading axes with `value`, which broadcasts:
    /// Python's `x[a:b, c:d] = value`.
    pub fn assign(self, spans: &[Span], value: impl Into<Operand>) -> Result<Tensor> {
        const OP: &str = "assign";
        let (count, shape) = (spans.len(), self.shape());
        ensure!(count <= shape.len(), Shape, OP, "{count} spans are too many for the shape {shape:?}");
        let mut region = Layout::dense(shape);
        for (axis, span) in spans.iter().enumerate() {
            let (start, len) = span.resolve(OP, shape[axis])?;
            region = region.slice(axis, start, len, span.step);
        }
        let value = self.alike(OP, value)?;
        self.write(OP, region, &value, None)
    }

    /// Joins tensors along an axis that they have. Their other sizes must be equal.
    pub fn concat(tensors: &[&Tensor], axis: isize) -> Result<Tensor> {
        const OP: &str = "concat";
        let first = tensors.first().ok_or_else(|| error!(Argument, OP, "there are no tensors to join"))?;
        let along = first.axis(OP, axis)?;
        let mut shape = first.layout.shape.clone();
        for tensor in &tensors[1..] {
            first.ensure_alike(OP, tensor)?;
            let (a, b) = (first.shape(), tensor.shape());
            let fits = a.len() == b.len() && (0..a.len()).all(|other| other == along || a[other] == b[other]);
            ensure!(fits, Shape, OP, "cannot join {a:?} and {b:?} along axis {axis}: their other sizes must be equal");
            shape[along] = shape[along].saturating_add(b[along]);
        }
        check_shape(OP, &shape)?;
        let mut joined = Tensor::primitive(first.device(), Op::Uninit, Inputs::new(), &shape, first.dtype())?;
        let (mut start, mut starts) = (0, Vec::new());
        let mut parts: Vec<Tensor> = tensors.iter().copied().cloned().collect();
        text::share_dictionary(&mut parts)?;
        for tensor in &parts {
            let len = tensor.shape()[along];
            joined = joined.write(OP, Layout::dense(&shape).slice(along, start, len, 1), tensor, None)?;
            starts.push(start);
            start += len;
        }
        joined.with_gradient(tensors, move |b| b.grad.narrow(axis, starts[b.wanted], b.inputs[b.wanted].shape()[along]))
    }

    /// Joins tensors of one shape along a new axis.
    pub fn stack(tensors: &[&Tensor], axis: isize) -> Result<Tensor> {
        let stacked = || {
            let parts: Vec<Tensor> = tensors.iter().map(|tensor| tensor.unsqueeze(axis)).collect::<Result<_>>()?;
            Tensor::concat(&parts.iter().collect::<Vec<_>>(), axis)
        };
        stacked().map_err(|error| error.within("stack"))
    }

    /// Writes `value` to `region` of the tensor's row-major form, `moved` along an axis.
    fn write(self, op: &'static str, region: Layout, value: &Tensor, moved: Option<(usize, Tensor)>) -> Result<Tensor> {
        let value = value.expand(op, "the value", &region.shape)?;
        if value.is_empty() {
            return Ok(self);
        }
        let target = self.contiguous()?;
        if value.len() == target.len() && region.is_dense() && moved.is_none() {
            return Ok(value);
        }
        let stride = moved.as_ref().map_or(0, |(axis, _)| self.shape()[axis + 1..].iter().product::<usize>() as isize);
        let start = moved.map(|(_, start)| start.view(Layout::constant(&region.shape)));
        target.updated(Op::Update { region: Box::new(region.coalesce()), stride }, value, start)
    }

    /// Adds an update or scatter of this tensor, which is the whole of its node.
    pub(crate) fn updated(&self, op: Op, value: Tensor, index: Option<Tensor>) -> Result<Tensor> {
        // One kernel cannot read and write a buffer, so a part of the target is copied out first.
        let value = if Arc::ptr_eq(&value.node, &self.node) { value.copy()? } else { value };
        Tensor::primitive(
            self.device(),
            op,
            [self.clone(), value].into_iter().chain(index).collect(),
            self.shape(),
            self.dtype(),
        )
    }
}

//! The gradient of one node, gathered from every view through which it was read.
//!
//! A view is undone by its layout alone. Broadcast axes are summed, and the others are flipped and
//! sorted into the order of memory. What is then left of a permutation is a view, and of a slice or
//! a diagonal an update. Only axes that overlap take a scatter.

use crate::{
    Result, Tensor,
    graph::{Inputs, Op},
    keep,
    layout::{Layout, Shape},
};

#[derive(Default)]
pub(super) struct Cotangent {
    /// The sum of the terms that cover the node, in its order and of any shape.
    whole: Option<Tensor>,
    /// The others: addresses with falling, positive strides, and what is added at them.
    parts: Vec<(Layout, Tensor)>,
}

impl Cotangent {
    /// Adds the gradient of `view`, which has its shape.
    pub fn add(&mut self, view: &Tensor, grad: &Tensor) -> Result<()> {
        let (view, grad) = (view.cells(), grad.cells());
        let repeated: Vec<isize> = (0..)
            .zip(view.layout.axes())
            .filter(|&(_, (size, stride))| size > 1 && stride == 0)
            .map(|(axis, _)| axis)
            .collect();
        let grad = if repeated.is_empty() { grad } else { grad.sum(keep(&repeated[..]))? };
        let [region, walk] =
            in_memory_order(Layout { shape: grad.layout.shape.clone(), ..view.layout.clone() }, &grad.layout);
        let term = grad.view(walk);
        if region.is_dense() && region.len() == view.node.len {
            self.whole = Some(plus(self.whole.take(), term)?);
        } else if let Some((_, sum)) = self.parts.last_mut().filter(|(last, _)| *last == region) {
            *sum = sum.add(term)?;
        } else {
            self.parts.push((region, term));
        }
        Ok(())
    }

    pub fn terms(&self) -> impl Iterator<Item = &Tensor> {
        self.whole.iter().chain(self.parts.iter().map(|(_, term)| term))
    }

    /// The gradient of `tensor`, which is the whole node in some order; `None` if nothing was added.
    pub fn total(self, tensor: &Tensor) -> Result<Option<Tensor>> {
        let total = match (self.whole, self.parts) {
            (None, parts) if parts.is_empty() => return Ok(None),
            (Some(whole), parts) if parts.is_empty() => whole,
            (whole, parts) => plus(whole, assembled(tensor.node.len, parts)?)?,
        };
        let layout = tensor.cells().layout.clone();
        let cells = match layout.compose(&total.layout).and_then(|direct| direct.reshape(&layout.shape)) {
            Some(direct) => total.view(direct),
            None => total.contiguous()?.view(layout),
        };
        cells.joined_as(tensor.dtype()).map(Some)
    }
}

impl Tensor {
    /// The tensor, or a copy unless it holds each element of its node exactly once.
    pub(super) fn unaliased(&self) -> Result<Tensor> {
        let [sorted, _] = in_memory_order(self.layout.clone(), &self.layout);
        if self.view(sorted).is_whole() { Ok(self.clone()) } else { self.copy() }
    }
}

fn plus(sum: Option<Tensor>, term: Tensor) -> Result<Tensor> {
    match sum {
        Some(sum) => sum.add(term.reshaped(sum.shape())?),
        None => Ok(term),
    }
}

/// Flips and sorts the axes of two layouts of one shape until the strides of the first are positive
/// and fall. Axes of size 1 are dropped.
fn in_memory_order(region: Layout, other: &Layout) -> [Layout; 2] {
    let mut order = Shape::new();
    for axis in (0..region.rank()).filter(|&axis| region.shape[axis] > 1) {
        let place = order.partition_point(|&outer| region.strides[outer].abs() >= region.strides[axis].abs());
        order.insert(place, axis);
    }
    [&region, other].map(|layout| {
        let backwards = order.iter().filter(|&&axis| region.strides[axis] < 0);
        let flip = |layout: Layout, &axis: &usize| layout.slice(axis, layout.shape[axis] - 1, layout.shape[axis], -1);
        backwards.fold(layout.clone(), flip).permute(&order)
    })
}

/// A flat array of `len` that is the sum of `parts`, and zero where there is none.
fn assembled(len: usize, parts: Vec<(Layout, Tensor)>) -> Result<Tensor> {
    let (device, dtype) = (parts[0].1.device().clone(), parts[0].1.dtype());
    let regions = || parts.iter().map(|(region, _)| region);
    let are_apart = regions().all(is_injective) && are_disjoint(regions().cloned().collect());
    let mut total = if are_apart && regions().map(Layout::len).sum::<usize>() == len {
        Tensor::primitive(&device, Op::Uninit, Inputs::new(), &[len], dtype)?
    } else {
        device.zeros(&[len], dtype)?.contiguous()?
    };
    for (index, (region, term)) in parts.into_iter().enumerate() {
        total = if is_injective(&region) {
            let term = if are_apart || index == 0 { term } else { total.view(region.clone()).add(term)? };
            total.updated(Op::Update { region: Box::new(region.coalesce()), stride: 0 }, term, None)?
        } else {
            total.index_add(0, &device.iota(len)?.view(region), term)?.contiguous()?
        };
    }
    Ok(total)
}

/// How far the last address of a layout in memory order lies from its first, counting from axis `first`.
fn span(region: &Layout, first: usize) -> usize {
    region.axes().skip(first).map(|(size, stride)| (size - 1) * stride as usize).sum()
}

/// Whether a layout in memory order is sure to reach no address twice.
fn is_injective(region: &Layout) -> bool {
    (0..region.rank()).all(|axis| region.strides[axis] as usize > span(region, axis + 1))
}

/// Whether layouts in memory order are sure to share no address: their ranges are apart, or are so
/// modulo the largest stride, as those of a matrix's columns are.
fn are_disjoint(mut regions: Vec<Layout>) -> bool {
    loop {
        let mut ranges: Vec<_> =
            regions.iter().map(|region| (region.offset, region.offset + span(region, 0))).collect();
        ranges.sort_unstable();
        if ranges.is_sorted_by(|a, b| a.1 < b.0) {
            return true;
        }
        let Some(&period) = regions.iter().filter_map(|region| region.strides.first()).max() else { return false };
        for region in &mut regions {
            let inner = region.axes().filter(|&(_, stride)| stride != period);
            *region = Layout::from_axes(inner, region.offset % period as usize);
            if region.offset + span(region, 0) >= period as usize {
                return false;
            }
        }
    }
}

//! The dtypes that no backend knows, each of whose elements is a few *cells* of one that they do.
//!
//! | dtype | cells |
//! |---|---|
//! | complex | its two parts |
//! | raw | its bytes, as uint8 |
//! | string, bytes | one uint32, which numbers an entry of a [`Dictionary`](crate::text::Dictionary) |
//!
//! A tensor of these counts its layout in elements, over a node of cells. Moving elements is moving
//! cells along one more axis, so every view, gather and update serves them as it is.

use crate::{
    DType, Device, MAX_LEN, Result, Tensor,
    dtype::Kind,
    error::ensure,
    graph::{Inputs, Op, WindowAxis},
    layout::{Layout, Shape},
    text,
};

impl DType {
    /// The dtype of an element's cells, and their number.
    pub(crate) fn cells(self) -> (DType, usize) {
        match self.kind() {
            Kind::Complex(part) => (part, 2),
            Kind::Raw => (DType::U8, self.bits() / 8),
            Kind::Text => (DType::U32, 1),
            Kind::Bool | Kind::Signed | Kind::Unsigned | Kind::Float(_) => (self, 1),
        }
    }

    pub(crate) fn has_cells(self) -> bool {
        self.cells().0 != self
    }

    /// The cells of `len` elements.
    pub(crate) fn count_cells(self, op: &'static str, len: usize) -> Result<usize> {
        let count = len.saturating_mul(self.cells().1);
        ensure!(self != DType::Raw(0), DType, op, "a raw dtype needs at least one byte");
        ensure!(
            count <= MAX_LEN,
            Limit,
            op,
            "{len} elements of {self} are too many; the limit is {}",
            MAX_LEN / self.cells().1
        );
        Ok(count)
    }
}

/// `layout` with a last axis through `count` cells, which lie `step` apart: 1 for the cells of its
/// elements, and 0 to repeat an element for each cell of another tensor.
fn extended(layout: &Layout, count: usize, step: isize) -> Layout {
    let scale = if step == 0 { 1 } else { count };
    Layout::from_axes(
        layout.axes().map(|(size, stride)| (size, stride * scale as isize)).chain([(count, step)]),
        layout.offset * scale,
    )
}

impl Tensor {
    /// The cells, along a new last axis.
    pub(crate) fn cells(&self) -> Tensor {
        let mut cells = self.view(extended(&self.layout, self.dtype.cells().1, 1)).labelled(self.node.dtype);
        cells.dictionary = None;
        cells
    }

    /// Takes the last axis as the cells of one element of `dtype`.
    pub(crate) fn joined_as(&self, dtype: DType) -> Result<Tensor> {
        let (count, rank) = (dtype.cells().1 as isize, self.rank() - 1);
        let mut starts = self
            .layout
            .axes()
            .take(rank)
            .map(|(_, stride)| stride)
            .chain([self.layout.offset as isize, self.node.len as isize]);
        let lie_together = (count == 1 || self.layout.inner_stride() == 1) && starts.all(|start| start % count == 0);
        let cells = if lie_together || self.is_empty() { self.clone() } else { self.copy()? };
        let axes = cells.layout.axes().take(rank).map(|(size, stride)| (size, stride / count));
        Ok(cells.view(Layout::from_axes(axes, cells.layout.offset / count as usize)).labelled(dtype))
    }
}

/// Adds a primitive that moves, converts or sums the elements of a dtype with cells.
pub(crate) fn primitive(
    device: &Device,
    mut op: Op,
    mut inputs: Inputs,
    shape: &[usize],
    dtype: DType,
) -> Result<Tensor> {
    let (cell, count) = dtype.cells();
    dtype.count_cells("tensor", shape.iter().product())?;
    let dictionary = text::share_dictionary(&mut inputs)?;
    for input in &mut inputs {
        *input = if input.dtype.has_cells() { input.cells() } else { input.view(extended(&input.layout, count, 0)) };
    }
    match &mut op {
        Op::Gather { stride } => *stride *= count as isize,
        Op::Update { region, stride } | Op::Scatter { region, stride, .. } => {
            (**region, *stride) = (extended(region, count, 1).coalesce(), *stride * count as isize);
        }
        Op::Window(axes) => {
            for WindowAxis { coordinate, stride, .. } in axes {
                (*coordinate, *stride) = (extended(coordinate, count, 0).coalesce(), *stride * count as isize);
            }
        }
        _ => {}
    }
    let shape: Shape = shape.iter().copied().chain([count]).collect();
    let mut joined = Tensor::primitive(device, op, inputs, &shape, cell)?.joined_as(dtype)?;
    joined.dictionary = dictionary;
    Ok(joined)
}

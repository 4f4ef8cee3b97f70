//! Ops that pack elements: into tiles, or to the front.

use super::{
    args::{Axes, BOOL, Operand},
    scatter::sorted_with_turns,
};
use crate::{
    DType::I32,
    Result, Tensor,
    error::ensure,
    layout::{Layout, Shape},
    tensor::check_shape,
};

impl Tensor {
    /// Cuts each of `axes` into tiles of its size, and fills the last with `padding`. The axis then numbers the
    /// tiles, and the positions within them are new last axes. Without padding this is a view.
    pub fn pack_tiles(&self, axes: &[isize], sizes: &[usize], padding: impl Into<Operand>) -> Result<Tensor> {
        self.packed(axes, sizes, padding.into())
    }

    fn packed(&self, axes: &[isize], sizes: &[usize], padding: Operand) -> Result<Tensor> {
        const OP: &str = "pack_tiles";
        let tiled = self.tiled_axes(OP, axes, sizes)?;
        let (mut amounts, mut shape) = (vec![[0; 2]; self.rank()], self.layout.shape.clone());
        for (&axis, &size) in tiled.iter().zip(sizes) {
            ensure!(size > 0, Shape, OP, "the tile {sizes:?} is empty");
            amounts[axis][1] = ((size - shape[axis] % size) % size) as isize;
            shape[axis] = shape[axis].div_ceil(size);
            shape.push(size);
        }
        check_shape(OP, &shape)?;
        let padded = self.pad(&amounts, padding).map_err(|error| error.within(OP))?;
        let mut layout = Layout { shape, ..padded.layout.clone() };
        for (&axis, &size) in tiled.iter().zip(sizes) {
            layout.strides.push(layout.strides[axis]);
            layout.strides[axis] = layout.strides[axis].wrapping_mul(size as isize);
        }
        Ok(padded.view(layout))
    }

    /// The inverse of `pack_tiles`: joins the last axes to `axes`, and cuts those back to `lengths`.
    pub fn unpack_tiles(&self, axes: &[isize], lengths: &[usize]) -> Result<Tensor> {
        const OP: &str = "unpack_tiles";
        let (own, rank) = (self.shape(), self.rank().saturating_sub(axes.len()));
        let mut shape = Shape::from_slice(&own[..rank]);
        let tiled = self.view(Layout::constant(&shape)).tiled_axes(OP, axes, lengths)?;
        let mut order = Shape::new();
        for axis in 0..rank {
            order.push(axis);
            if let Some(tile) = tiled.iter().position(|&tiled| tiled == axis) {
                order.push(rank + tile);
                shape[axis] *= own[rank + tile];
            }
        }
        let joined = self.view(self.layout.permute(&order)).reshaped(&shape)?;
        let mut layout = joined.layout.clone();
        for (&axis, &length) in tiled.iter().zip(lengths) {
            ensure!(length <= shape[axis], Shape, OP, "the tiles of {own:?} do not hold the lengths {lengths:?}");
            layout.shape[axis] = length;
        }
        Ok(joined.view(layout))
    }

    /// Resolves `axes`, which have a size each, in their own order.
    fn tiled_axes(&self, op: &'static str, axes: &[isize], sizes: &[usize]) -> Result<Shape> {
        ensure!(axes.len() == sizes.len(), Shape, op, "the sizes {sizes:?} and the axes {axes:?} must be equally many");
        Axes::from(axes).resolve(op, self)?;
        axes.iter().map(|&axis| self.axis(op, axis)).collect()
    }

    /// A flat list of the elements where the bool `mask` is true, in order, and after them those of `fill`. It is
    /// as long as the tensor, so nothing is read back; `mask.sum(..)` is how many were kept.
    pub fn compact(&self, mask: &Tensor, fill: impl Into<Operand>) -> Result<Tensor> {
        self.compacted(mask, fill.into()).map_err(|error| error.within("compact"))
    }

    fn compacted(&self, mask: &Tensor, fill: Operand) -> Result<Tensor> {
        const OP: &str = "compact";
        mask.ensure_dtype(OP, BOOL)?;
        self.device().ensure_owns(OP, mask)?;
        let fill = self.alike(OP, fill)?.expand(OP, "the fill", &[self.len()])?;
        let is_dropped = mask.expand(OP, "the mask", self.shape())?.logical_not()?.flatten()?;
        let keys = sorted_with_turns(&is_dropped)?;
        keys.right_shift(32)?.eq(0)?.where_cond(self.flatten()?.take(&[(0, keys.to_dtype(I32)?)])?, fill)
    }
}

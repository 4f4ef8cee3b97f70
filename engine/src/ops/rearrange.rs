//! Ops that repeat, shift, mask and pad a tensor. Each is one kernel, and fuses with what follows.

use super::{
    args::{Operand, Span},
    window::Slide,
};
use crate::{
    DType, Result, Tensor,
    error::ensure,
    layout::{Layout, Shape},
    tensor::check_shape,
};

/// Where [`Tensor::pad_with`] takes the new elements from, shown for `abcd` padded by two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PadMode {
    /// `aa|abcd|dd`.
    Edge,
    /// `cb|abcd|cb`.
    Reflect,
    /// `cd|abcd|ab`.
    Wrap,
}

impl Tensor {
    /// Repeats the whole tensor along its last axes, each the given number of times. More counts
    /// than axes add leading axes.
    pub fn tile(&self, counts: &[usize]) -> Result<Tensor> {
        let rank = self.rank().max(counts.len());
        let padded = |sizes: &[usize]| {
            std::iter::repeat_n(1, rank - sizes.len()).chain(sizes.iter().copied()).collect::<Shape>()
        };
        let (own, counts) = (self.reshaped(&padded(self.shape()))?, padded(counts));
        let shape: Shape = own.shape().iter().zip(&counts).map(|(&size, &count)| size.saturating_mul(count)).collect();
        check_shape("tile", &shape)?;
        let axes = own
            .layout
            .axes()
            .zip(counts)
            .flat_map(|(axis, count)| [(if shape.contains(&0) { 0 } else { count }, 0), axis]);
        own.view(Layout::from_axes(axes, own.layout.offset)).reshaped(&shape)
    }

    /// Repeats each position of `axis`: all the same number of times, or each by its own count.
    pub fn repeat_interleave(&self, counts: &[usize], axis: isize) -> Result<Tensor> {
        const OP: &str = "repeat_interleave";
        let (along, mut shape) = (self.axis(OP, axis)?, self.layout.shape.clone());
        let (given, size) = (counts.len(), shape[along]);
        ensure!(
            given == 1 || given == size,
            Shape,
            OP,
            "axis {axis} of {shape:?} needs 1 count or {size}, not {given}"
        );
        shape[along] = if given == 1 {
            size.saturating_mul(counts[0])
        } else {
            counts.iter().fold(0, |total, &count| count.saturating_add(total))
        };
        check_shape(OP, &shape)?;
        let positions = match counts {
            [count] => self.device().iota(shape[along])?.div((*count).clamp(1, shape[along].max(1)))?,
            _ => self.device().tensor(
                (0i32..)
                    .zip(counts)
                    .flat_map(|(position, &count)| std::iter::repeat_n(position, count))
                    .collect::<Vec<_>>(),
            )?,
        };
        self.take(&[(along, positions)])
    }

    /// Shifts each of `axes` by its amount. What leaves at one end comes in at the other.
    pub fn roll(&self, shifts: &[isize], axes: &[isize]) -> Result<Tensor> {
        const OP: &str = "roll";
        ensure!(
            shifts.len() == axes.len(),
            Shape,
            OP,
            "the shifts {shifts:?} and the axes {axes:?} must be equally many"
        );
        super::Axes::from(axes).resolve(OP, self)?;
        let rolled = |(&shift, &axis): (&isize, &isize)| {
            let along = self.axis(OP, axis)?;
            let size = self.shape()[along];
            Ok((along, self.device().iota(size)?.sub(shift.rem_euclid(size.max(1) as isize))?.remainder(size)?))
        };
        self.take(&shifts.iter().zip(axes).map(rolled).collect::<Result<Vec<_>>>()?)
    }

    /// Adds `[before, after]` positions of `value` to each of the last axes. A negative amount cuts.
    pub fn pad(&self, amounts: &[[isize; 2]], value: impl Into<Operand>) -> Result<Tensor> {
        const OP: &str = "pad";
        let (first, shape) = self.padded_shape(OP, amounts)?;
        let value = self.alike(OP, value)?;
        ensure!(value.len() == 1, Shape, OP, "the value must be one element, not a tensor of {:?}", value.shape());
        let slides: Vec<Slide> =
            (first..).zip(amounts).map(|(axis, &padding)| Slide { padding, ..Slide::new(axis, 1) }).collect();
        if shape.contains(&0) {
            return value.reshaped(&[])?.broadcast_to(&shape);
        }
        self.windows(OP, &slides, &value, None)?.reshaped(&shape)
    }

    /// Like `pad`, with elements of the tensor itself.
    pub fn pad_with(&self, amounts: &[[isize; 2]], mode: PadMode) -> Result<Tensor> {
        const OP: &str = "pad_with";
        let (first, shape) = self.padded_shape(OP, amounts)?;
        ensure!(!self.is_empty() || shape.contains(&0), Shape, OP, "{:?} has no elements to pad with", self.shape());
        let sources = |(axis, &[before, _]): (usize, &[isize; 2])| {
            let (position, last) =
                (self.device().iota(shape[axis])?.sub(before)?, self.shape()[axis].saturating_sub(1));
            let source = match mode {
                PadMode::Edge => position.clamp(0, last),
                PadMode::Reflect => position.remainder(2 * last)?.sub(last)?.abs()?.rsub(last),
                PadMode::Wrap => position.remainder(last + 1),
            };
            Ok((axis, source?))
        };
        self.take(&(first..).zip(amounts).map(sources).collect::<Result<Vec<_>>>()?)
    }

    /// The first axis that `amounts` pad, and the shape that they give.
    fn padded_shape(&self, op: &'static str, amounts: &[[isize; 2]]) -> Result<(usize, Shape)> {
        let mut shape = self.layout.shape.clone();
        ensure!(
            amounts.len() <= shape.len(),
            Shape,
            op,
            "{} amounts are too many for the shape {shape:?}",
            amounts.len()
        );
        let first = shape.len() - amounts.len();
        for (size, &[before, after]) in shape[first..].iter_mut().zip(amounts) {
            let padded = (*size as isize).saturating_add(before).saturating_add(after);
            ensure!(
                padded >= 0 && before.min(after) >= -(*size as isize),
                Shape,
                op,
                "{amounts:?} cuts more than there is of {:?}",
                self.shape()
            );
            *size = padded as usize;
        }
        check_shape(op, &shape).map(|()| (first, shape))
    }

    /// Keeps what lies on and above a diagonal of the last two axes, and zeroes the rest. Diagonal 0
    /// is the main one, and positive ones are above it.
    pub fn triu(&self, diagonal: isize) -> Result<Tensor> {
        self.diagonals("triu")?.ge(nearest_i32(diagonal))?.where_cond(self, self.alike("triu", 0)?)
    }

    /// Keeps what lies on and below a diagonal of the last two axes, and zeroes the rest.
    pub fn tril(&self, diagonal: isize) -> Result<Tensor> {
        self.diagonals("tril")?.le(nearest_i32(diagonal))?.where_cond(self, self.alike("tril", 0)?)
    }

    /// The diagonal that each position of the last two axes is on.
    fn diagonals(&self, op: &'static str) -> Result<Tensor> {
        let (rows, columns) = (self.shape()[self.axis(op, -2)?], self.shape()[self.rank() - 1]);
        self.device().iota(columns)?.sub(self.device().iota(rows)?.reshaped(&[rows, 1])?)
    }

    /// A diagonal of the last two axes, as a view with one axis in their place.
    pub fn diagonal(&self, diagonal: isize) -> Result<Tensor> {
        let rows = self.axis("diagonal", -2)?;
        let corner = self.slice(if diagonal < 0 { -2 } else { -1 }, Span::from(diagonal.unsigned_abs()..))?;
        let axes: Vec<_> = corner.layout.axes().collect();
        let along = (axes[rows].0.min(axes[rows + 1].0), axes[rows].1 + axes[rows + 1].1);
        Ok(self.view(Layout::from_axes(axes[..rows].iter().copied().chain([along]), corner.layout.offset)))
    }

    /// Square matrices with the last axis as their diagonal, and zeros elsewhere.
    pub fn diag_embed(&self) -> Result<Tensor> {
        const OP: &str = "diag_embed";
        let size = self.shape()[self.axis(OP, -1)?];
        let embedded = || self.device().eye(size, size, DType::Bool)?.where_cond(self.unsqueeze(-1)?, 0);
        embedded().map_err(|error| error.within(OP))
    }
}

fn nearest_i32(value: isize) -> i64 {
    (value as i64).clamp(i32::MIN.into(), i32::MAX.into())
}

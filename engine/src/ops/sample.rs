//! Reads an image between its elements, at coordinates that a tensor holds.

use super::resize::cubic;
use crate::{DType, Result, Tensor, error::ensure, layout::Shape, tensor::check_shape};

/// How [`Tensor::grid_sample`] makes a value from those around it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    /// The nearest element.
    Nearest,
    /// Linear along each axis.
    #[default]
    Linear,
    /// Cubic along each axis.
    Cubic,
}

/// What [`Tensor::grid_sample`] finds outside the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outside {
    /// Zeros.
    #[default]
    Zeros,
    /// The nearest element of the edge.
    Border,
    /// The image, mirrored at its edges.
    Reflection,
}

/// The options of [`Tensor::grid_sample`].
#[derive(Clone, Copy, Debug, Default)]
pub struct GridSample {
    /// How a value is made.
    pub mode: Filter,
    /// What lies outside the image.
    pub padding: Outside,
    /// Puts -1 and 1 at the centres of the corner elements, and not at their outer edges.
    pub align_corners: bool,
}

impl GridSample {
    /// The positions that each coordinate reads on an axis of `len`, as floats, and their weights.
    /// `coordinates` are `[batch, 1, points]`, and both results `[batch, taps, points]`.
    fn taps(self, coordinates: &Tensor, len: usize) -> Result<(Tensor, Tensor)> {
        let span = if self.align_corners { len - 1 } else { len };
        let mut centre = coordinates.mul(span as f64 / 2.0)?.add((len - 1) as f64 / 2.0)?;
        if self.mode != Filter::Cubic {
            centre = self.brought_inside(&centre, len)?;
        }
        let radius = match self.mode {
            Filter::Nearest => return Ok((centre.round()?, centre.is_nan()?.where_cond(&centre, 1)?)),
            Filter::Linear => 1,
            Filter::Cubic => 2,
        };
        let offsets = centre.device().arange(1 - radius, 1 + radius, 1, centre.dtype())?.unsqueeze(-1)?;
        let positions = centre.floor()?.add(&offsets)?;
        // Not `abs`, whose gradient would be 0 for a point that lies on an element.
        let distance = centre.sub(&positions)?.mul(offsets.le(0)?.where_cond(centre.alike("grid_sample", 1)?, -1)?)?;
        if self.mode == Filter::Linear {
            return Ok((positions, distance.rsub(1)?));
        }
        let [near, far] = cubic(-0.75).map(|terms| {
            terms[1..].iter().try_fold(distance.full_like(terms[0])?, |sum, &term| sum.mul(&distance)?.add(term))
        });
        Ok((self.brought_inside(&positions, len)?, offsets.sub(0.5)?.abs()?.lt(1)?.where_cond(near?, far?)?))
    }

    fn brought_inside(self, position: &Tensor, len: usize) -> Result<Tensor> {
        let (edge, span) = if self.align_corners { (0.0, len - 1) } else { (-0.5, len) };
        let position = match self.padding {
            Outside::Zeros => return Ok(position.clone()),
            Outside::Reflection if len > 1 => {
                let phase = position.sub(edge)?.abs()?.fmod(2 * span)?;
                phase.lt(span)?.where_cond(&phase, phase.rsub(2 * span)?)?.add(edge)?
            }
            _ => position.clone(),
        };
        position.le(0)?.where_cond(0, position.ge(len - 1)?.where_cond(len - 1, &position)?)
    }
}

impl Tensor {
    /// Samples `[batch, channels, ...]` at the points of `grid`, which is `[batch, ..., coordinates]`.
    /// Coordinates run from -1 to 1, and start with that of the last axis: x, then y, then z.
    pub fn grid_sample(&self, grid: &Tensor, options: GridSample) -> Result<Tensor> {
        const OP: &str = "grid_sample";
        let (own, given, dims) = (self.shape(), grid.shape(), self.rank().saturating_sub(2));
        ensure!(
            dims > 0 && given.len() >= 2 && given[0] == own[0] && given[given.len() - 1] == dims,
            Shape,
            OP,
            "the grid {given:?} does not fit {own:?}: it needs the same batch, and a coordinate for each axis after the channels"
        );
        ensure!(!own[2..].contains(&0), Shape, OP, "{own:?} has no elements to sample");
        let (batch, channels, places) = (own[0], own[1], &given[1..given.len() - 1]);
        let (shape, points) = (own[..2].iter().chain(places).copied().collect::<Shape>(), places.iter().product());
        check_shape(OP, &shape)?;
        self.float_op(OP, |image| {
            let (device, grid) = (self.device(), self.in_compute_type(OP, grid)?.reshaped(&[batch, 1, points, dims])?);
            let start = |dtype: DType, value: i32| device.full(&[batch, 1, points], value, dtype);
            let (mut index, mut weights, mut exists) =
                (start(DType::I32, 0)?, start(image.dtype(), 1)?, start(DType::Bool, 1)?);
            for (axis, &len) in own[2..].iter().enumerate() {
                let (positions, own_weights) = options.taps(&grid.select(-1, -1 - axis as isize)?, len)?;
                // Every tap so far goes with every tap of this axis.
                let shape = [batch, index.shape()[1] * positions.shape()[1], points];
                let join = |all: &Tensor, own: &Tensor, how: fn(&Tensor, Tensor) -> Result<Tensor>| {
                    how(&all.unsqueeze(2)?, own.unsqueeze(1)?)?.reshaped(&shape)
                };
                let whole = positions.to_dtype(DType::I32)?;
                let inside = whole.clamp(0, len - 1)?;
                exists = join(&exists, &inside.eq(whole)?, |a, b| a.logical_and(b))?;
                weights = join(&weights, &own_weights, |a, b| a.mul(b))?;
                index = join(&index.mul(len)?, &inside, |a, b| a.add(b))?;
            }
            // With the channels apart from the batch, one index serves them all.
            let plane = own[2..].iter().product::<usize>();
            let index = index.add(device.iota(batch)?.mul(plane)?.reshaped(&[batch, 1, 1])?)?;
            let values = image.transpose(0, 1)?.reshaped(&[channels, batch * plane])?.take(&[(1, index)])?;
            exists.where_cond(values, 0)?.mul(weights)?.sum_of_taps(2)?.transpose(0, 1)?.reshaped(&shape)
        })
    }
}

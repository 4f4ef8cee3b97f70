//! Resizes the last axes of a tensor, one after another. The host works out, in float64, which
//! positions each result reads and their weights.

use super::{args::FLOAT, pool::first_of};
use crate::{DType, Result, Tensor, error::ensure, layout::Shape, tensor::check_shape};

const OP: &str = "interpolate";

/// The longest axis that the host makes a table for.
const MAX_AXIS: usize = 1 << 24;

/// How [`Tensor::interpolate`] makes a value from those around it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interpolation {
    /// The element under the result's first corner, as PyTorch's `nearest` has it.
    #[default]
    Nearest,
    /// The element under the result's centre.
    NearestExact,
    /// Linear along each axis: bilinear over two, and trilinear over three.
    Linear,
    /// Cubic along each axis.
    Cubic,
    /// The mean of the elements that the result overlaps.
    Area,
}

/// The options of [`Tensor::interpolate`].
#[derive(Clone, Debug, Default)]
pub struct Resize {
    /// How a value is made.
    pub mode: Interpolation,
    /// A factor for each of the last axes, in place of their sizes.
    pub scale: Vec<f64>,
    /// Lines up the centres of the corner elements, and not their outer edges.
    pub align_corners: bool,
    /// Widens a linear or cubic filter when shrinking, as Pillow does, so that no element is passed over.
    pub antialias: bool,
}

/// Keys' cubic filter with the parameter `a`, for distances up to 1 and from 1 to 2. The highest power is first.
pub(super) fn cubic(a: f64) -> [[f64; 4]; 2] {
    [[a + 2.0, -a - 3.0, 0.0, 1.0], [a, -5.0 * a, 8.0 * a, -4.0 * a]]
}

/// One axis that goes from `from` positions to `to`.
struct Axis<'a> {
    from: usize,
    to: usize,
    /// The old positions for each new one.
    step: f64,
    options: &'a Resize,
}

impl Axis<'_> {
    /// The first position that result `index` reads, and the weights from there on.
    fn taps(&self, index: usize) -> (f64, Vec<f64>) {
        let Resize { mode, align_corners, antialias, .. } = *self.options;
        let (at, step) = (index as f64, self.step);
        let centre = if align_corners { at * step } else { (at + 0.5) * step - 0.5 };
        let radius = match mode {
            Interpolation::Nearest | Interpolation::NearestExact if align_corners => {
                return (centre.round(), vec![1.0]);
            }
            // In float32, to pick the elements that PyTorch picks.
            Interpolation::Nearest => return ((at as f32 * step as f32).floor().into(), vec![1.0]),
            Interpolation::NearestExact => return (((at as f32 + 0.5) * step as f32).floor().into(), vec![1.0]),
            Interpolation::Area => {
                let edge = |at: f64| at * self.from as f64 / self.to as f64;
                let count = edge(at + 1.0).ceil() - edge(at).floor();
                return (edge(at).floor(), vec![count.recip(); count as usize]);
            }
            Interpolation::Linear => 1.0,
            Interpolation::Cubic => 2.0,
        };
        let pieces = cubic(if antialias { -0.5 } else { -0.75 });
        let filter = |distance: f64| match mode {
            Interpolation::Linear => 1.0 - distance,
            _ => pieces[usize::from(distance > 1.0)].iter().fold(0.0, |sum, term| sum * distance + term),
        };
        let stretch = if antialias { step.max(1.0) } else { 1.0 };
        let [mut first, mut end] = [-radius, radius].map(|reach| (centre + reach * stretch + 1.0).floor());
        // Pillow leaves out what lies beyond the edges, and PyTorch otherwise repeats the edges.
        if antialias {
            (first, end) = (first.max(0.0), end.min(self.from as f64));
        }
        let weight = |tap: usize| filter((first + tap as f64 - centre).abs() / stretch);
        let count = (end - first) as usize;
        let total: f64 = (0..count).map(weight).sum();
        (first, (0..count).map(|tap| weight(tap) / total).collect())
    }

    fn resize(&self, x: &Tensor, axis: usize) -> Result<Tensor> {
        let taps: Vec<_> = (0..self.to).map(|index| self.taps(index)).collect();
        let width = taps.iter().map(|(_, weights)| weights.len()).max().unwrap_or(1);
        let (mut positions, mut weights) = (Vec::new(), Vec::new());
        for tap in 0..width {
            for (first, own) in &taps {
                positions.push((*first as i32 + tap as i32).clamp(0, self.from as i32 - 1));
                weights.push(own.get(tap).copied().unwrap_or(0.0));
            }
        }
        let values = x.take(&[(axis, x.device().from_slice(&positions, &[positions.len()])?)])?;
        if width == 1 {
            return Ok(values);
        }
        let (before, after) = (&x.shape()[..axis], &x.shape()[axis + 1..]);
        let column = [&[width, self.to], &vec![1; after.len()][..]].concat();
        let weights = match x.dtype() {
            DType::F64 => x.device().from_slice(&weights, &[weights.len()]),
            _ => x
                .device()
                .from_slice(&weights.iter().map(|&weight| weight as f32).collect::<Vec<_>>(), &[weights.len()]),
        };
        let (values, weights) =
            (values.reshaped(&[before, &[width, self.to], after].concat())?, weights?.reshaped(&column)?);
        // An infinity beside the taps that count must not turn the sum into NaN.
        weights.eq(0)?.where_cond(0, values)?.mul(weights)?.sum_of_taps(axis)
    }
}

impl Tensor {
    /// Resizes the last axes to `size`, or by `options.scale` if `size` is empty. Only the nearest
    /// modes take other dtypes than floats.
    pub fn interpolate(&self, size: &[usize], options: Resize) -> Result<Tensor> {
        let (own, scale) = (self.shape(), &options.scale);
        ensure!(size.is_empty() != scale.is_empty(), Argument, OP, "give either a size or a scale");
        ensure!(scale.iter().all(|&factor| factor > 0.0), Argument, OP, "each factor of the scale must be above 0");
        let is_filter = matches!(options.mode, Interpolation::Linear | Interpolation::Cubic);
        ensure!(
            !options.antialias || is_filter && !options.align_corners,
            Argument,
            OP,
            "antialias is for the linear and cubic modes, without align_corners"
        );
        let mut shape: Shape = own.into();
        let first = first_of(OP, own, &if size.is_empty() { vec![1; scale.len()] } else { size.to_vec() })?;
        for (index, len) in shape[first..].iter_mut().enumerate() {
            *len = scale.get(index).map_or_else(|| size[index], |factor| (*len as f64 * factor) as usize);
        }
        check_shape(OP, &shape)?;
        ensure!(
            own[first..].iter().chain(&shape[first..]).all(|len| (1..=MAX_AXIS).contains(len)),
            Shape,
            OP,
            "cannot resize {own:?} to {shape:?}: each resized axis needs from 1 to {MAX_AXIS} positions"
        );
        let resize = |x: Tensor, axis: usize| {
            let (from, to) = (own[axis], shape[axis]);
            let step = match scale.get(axis - first) {
                _ if options.align_corners => (from - 1) as f64 / (to - 1).max(1) as f64,
                Some(factor) => factor.recip(),
                None => from as f64 / to as f64,
            };
            if from == to && step == 1.0 { Ok(x) } else { Axis { from, to, step, options: &options }.resize(&x, axis) }
        };
        let steps = |x: &Tensor| (first..own.len()).rev().try_fold(x.clone(), resize);
        if is_filter || options.mode == Interpolation::Area {
            return self.compound(OP, FLOAT, steps);
        }
        steps(self).map_err(|error| error.within(OP))
    }

    /// The sum along `axis`. A few terms are added as a map, which fuses with whatever follows.
    pub(super) fn sum_of_taps(&self, axis: usize) -> Result<Tensor> {
        let (count, axis) = (self.shape()[axis] as isize, axis as isize);
        if count > 4 {
            return self.sum(axis);
        }
        (1..count).try_fold(self.select(axis, 0)?, |sum, tap| sum.add(self.select(axis, tap)?))
    }
}

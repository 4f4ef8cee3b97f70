//! Pooling as PyTorch has it, over as many of the last axes as the window has sizes.

use super::{
    args::{FLOAT, NUMBER},
    resize::{Interpolation, Resize},
    window::{Slide, Window},
};
use crate::{
    DType::{I32, U32},
    Result, Tensor,
    error::ensure,
    layout::Shape,
};

/// The place of padding, which is after every other.
const NOWHERE: u32 = u32::MAX;

/// The options of pooling. In each list, one value stands for every axis, and none for the default.
#[derive(Clone, Debug)]
pub struct Pool {
    /// The step between windows; by default their size, so that they do not overlap.
    pub stride: Vec<usize>,
    /// The positions added at both ends of each axis; or two values for each, before and after.
    pub padding: Vec<usize>,
    /// The step between the elements of one window; 1 by default.
    pub dilation: Vec<usize>,
    /// Adds a last window where one starts within the tensor but would not fit.
    pub ceil_mode: bool,
    /// Whether an average counts the padding, as zeros; true by default.
    pub count_include_pad: bool,
    /// What an average divides by, in place of the count.
    pub divisor: Option<usize>,
}

impl Default for Pool {
    fn default() -> Self {
        let [stride, padding, dilation] = Default::default();
        Self { stride, padding, dilation, ceil_mode: false, count_include_pad: true, divisor: None }
    }
}

impl Pool {
    /// The slides as they were asked for, and the window with the padding that `ceil_mode` adds.
    fn resolve(&self, op: &'static str, shape: &[usize], size: &[usize]) -> Result<(Vec<Slide>, Window)> {
        let stride = if self.stride.is_empty() { size } else { &self.stride };
        let slides = Slide::from_lists(op, first_of(op, shape, size)?, size, [stride, &self.padding, &self.dilation])?;
        let mut padding = Vec::new();
        for slide in &slides {
            let ([before, after], reach) = (slide.padding.map(|amount| amount as i64), slide.reach());
            ensure!(
                before.max(after) < reach,
                Argument,
                op,
                "the padding {:?} must be less than the window {size:?}",
                self.padding
            );
            let (end, stride) = (before + shape[slide.axis] as i64, slide.stride as i64);
            let extra = (reach - end - after).rem_euclid(stride);
            let adds_window = self.ceil_mode && end + after + extra - reach < end;
            padding.extend([before, if adds_window { after + extra } else { after }].map(|amount| amount as usize));
        }
        Ok((slides, Window { stride: stride.to_vec(), padding, dilation: self.dilation.clone() }))
    }
}

/// The first of the last axes of `shape` that `size` is for.
pub(super) fn first_of(op: &'static str, shape: &[usize], size: &[usize]) -> Result<usize> {
    let fits = (1..=shape.len()).contains(&size.len());
    ensure!(fits, Shape, op, "the size {size:?} needs one value for each of some last axes of {shape:?}");
    Ok(shape.len() - size.len())
}

fn tap_axes(slides: &[Slide]) -> Vec<isize> {
    (0..slides.len() as isize).collect()
}

impl Tensor {
    /// The greatest element of each window of the given size over the last axes.
    pub fn max_pool(&self, size: &[usize], options: Pool) -> Result<Tensor> {
        Ok(self.greatest("max_pool", size, &options)?.0)
    }

    /// `max_pool`, and the int32 position of each window's first greatest element, counted through the pooled axes.
    pub fn max_pool_with_indices(&self, size: &[usize], options: Pool) -> Result<(Tensor, Tensor)> {
        const OP: &str = "max_pool_with_indices";
        let (greatest, slides) = self.greatest(OP, size, &options)?;
        let winners = self.winners(OP, &slides, &greatest)?.to_dtype(I32)?;
        Ok((greatest, winners))
    }

    /// The greatest elements, and how their windows move. Among ties the first takes the whole gradient.
    fn greatest(&self, op: &'static str, size: &[usize], options: &Pool) -> Result<(Tensor, Vec<Slide>)> {
        self.ensure_dtype(op, NUMBER)?;
        let (asked, window) = options.resolve(op, self.shape(), size)?;
        let slides = Slide::from_lists(op, asked[0].axis, size, [&window.stride, &window.padding, &window.dilation])?;
        let (greatest, kept) =
            (self.detached().reduce_window_max(size, window).map_err(|error| error.within(op))?, slides.clone());
        let greatest = greatest.with_gradient(&[self], move |b| {
            // Each element looks up the windows that hold it, so nothing is scattered.
            let (x, winners) = (&b.inputs[0], b.inputs[0].winners(op, &kept, b.output)?);
            let reversed = |slide: &Slide| {
                let last_start = (b.output.shape()[slide.axis] - 1) * slide.stride;
                let after = x.shape()[slide.axis] as isize - 1 + slide.padding[0] - last_start as isize;
                let padding = [slide.reach() as isize - 1 - slide.padding[0], after];
                Slide { stride: 1, spread: slide.stride, padding, ..*slide }
            };
            let slides: Vec<Slide> = kept.iter().map(reversed).collect();
            let has_won = winners.taps(op, &slides, NOWHERE)?.eq(x.places(&slides)?)?;
            has_won.where_cond(b.grad.taps(op, &slides, 0)?, 0)?.sum(&tap_axes(&slides)[..])
        })?;
        Ok((greatest, slides))
    }

    /// The place of the first element of each window that equals its `greatest`.
    fn winners(&self, op: &'static str, slides: &[Slide], greatest: &Tensor) -> Result<Tensor> {
        let values = self.detached().taps(op, slides, 0)?;
        let wins = values.eq(greatest.widen()?)?.logical_or(values.is_nan()?)?;
        wins.where_cond(self.places(slides)?.taps(op, slides, NOWHERE)?, NOWHERE)?.min(&tap_axes(slides)[..])
    }

    /// Uint32s that count through the pooled axes, with this tensor's rank.
    fn places(&self, slides: &[Slide]) -> Result<Tensor> {
        let mut plane: Shape = self.shape().into();
        plane[..slides[0].axis].fill(1);
        self.device().iota(plane.iter().product())?.to_dtype(U32)?.reshaped(&plane)
    }

    /// The windows, with their own axes first.
    fn taps(&self, op: &'static str, slides: &[Slide], fill: u32) -> Result<Tensor> {
        let order: Shape = (self.rank()..self.rank() + slides.len()).chain(0..self.rank()).collect();
        self.padded_windows(op, slides, fill.into(), &order)
    }

    /// The mean of each window of the given size over the last axes.
    pub fn avg_pool(&self, size: &[usize], options: Pool) -> Result<Tensor> {
        const OP: &str = "avg_pool";
        ensure!(options.divisor != Some(0), Argument, OP, "the divisor cannot be 0");
        let (slides, window) = options.resolve(OP, self.shape(), size)?;
        self.float_op(OP, |x| {
            let sums = x.reduce_window_sum(size, window)?;
            let is_even = !options.ceil_mode && (options.count_include_pad || options.padding.is_empty());
            if is_even || options.divisor.is_some() {
                return sums.div(options.divisor.unwrap_or(size.iter().product()));
            }
            let mut counts = x.device().ones(&[], I32)?;
            for slide in &slides {
                let ([before, after], len) = (slide.padding, x.shape()[slide.axis] as isize);
                let starts = x.device().iota(sums.shape()[slide.axis])?.mul(slide.stride)?.sub(before)?;
                let taps_below =
                    |bound: isize| starts.rsub(bound - 1)?.floor_divide(slide.dilation)?.add(1)?.clamp(0, slide.size);
                let [low, high] = if options.count_include_pad { [-before, len + after] } else { [0, len] };
                counts = counts.unsqueeze(-1)?.mul(taps_below(high)?.sub(taps_below(low)?)?)?;
            }
            sums.div(counts.to_dtype(x.dtype())?)
        })
    }

    /// Means over windows that are chosen to give the last axes the sizes `size`.
    pub fn adaptive_avg_pool(&self, size: &[usize]) -> Result<Tensor> {
        const OP: &str = "adaptive_avg_pool";
        self.ensure_dtype(OP, FLOAT)?;
        let own = &self.shape()[first_of(OP, self.shape(), size)?..];
        let exact = |(&own, &size): (&usize, &usize)| (own > 0 && own.is_multiple_of(size)).then(|| own / size);
        match own.iter().zip(size).map(exact).collect::<Option<Vec<_>>>() {
            Some(window) => self.reduce_window_mean(&window, Window::default()),
            None => self.interpolate(size, Resize { mode: Interpolation::Area, ..Resize::default() }),
        }
        .map_err(|error| error.within(OP))
    }
}

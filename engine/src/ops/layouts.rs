//! Convolution and pooling in any layout, which letters such as `"nhwc"` give. `d`, `h` and `w` are the axes
//! that a window slides along.

use super::{
    accumulator::Accumulator,
    args::NUMBER,
    conv::{Conv, Multiplier},
    labelled::{Labelled, Labels, Set, among, are_distinct, parse, set_of},
    scaled::ZeroPoints,
    window::{Slide, Window, extremes},
};
use crate::{DType, Result, Tensor, error::ensure, graph::Func, layout::Shape, tensor::check_len};

const SPATIAL: &[u8] = b"dhw";

/// What pooling makes of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pooling {
    /// The sum. Padding counts as zero.
    Sum,
    /// The greatest element. Padding never wins.
    Max,
    /// The least element. Padding never wins.
    Min,
}

impl Tensor {
    /// A convolution in the layouts of the input, the weight and the result, such as `"nhwc,hwcf->nhwf"`, added
    /// onto an initial value.
    ///
    /// The weight slides along `d`, `h` and `w`, for which `options` lists its values in the input's order. Any
    /// other letter works as in `einsum`: one that the result lacks is summed over, and one that all three
    /// have is a group, so that `"nhwc,hwc->nhwc"` is depthwise.
    pub fn convolve(&self, layouts: &str, weight: &Tensor, options: Conv, accumulator: Accumulator) -> Result<Tensor> {
        const OP: &str = "convolve";
        let steps = || {
            let (mut terms, output) = parse(OP, layouts, &[self, weight])?;
            let dtype = accumulator.convert(OP, NUMBER, &mut terms)?;
            let total = in_layouts(OP, layouts, &terms, &output, options, &|x, weight, options| {
                if let Some(total) = x.depthwise_channels_last(OP, weight, &options)? {
                    return Ok(total);
                }
                let (x, plain) = Multiplier::plain(OP, x)?;
                x.conv_with(OP, x.rank() - 2, weight, &options, Multiplier { dtype: dtype.compute(), ..plain })
            })?;
            accumulator.finish(OP, Func::Add, &total, dtype, &output)
        };
        steps().map_err(|error| error.within(OP))
    }

    /// A depthwise convolution of channels that lie together, as one sum that leaves them so. As matrix products,
    /// it would read and write one channel at a time.
    fn depthwise_channels_last(&self, op: &'static str, weight: &Tensor, options: &Conv) -> Result<Option<Tensor>> {
        let (groups, dims) = (options.groups, self.rank() - 2);
        let (&[filters, channels], kernel) = weight.shape().split_first_chunk().expect("the weight has been merged");
        if channels != 1
            || groups < 2
            || self.shape()[1] != groups
            || self.layout.strides[1] != 1
            || filters % groups != 0
        {
            return Ok(None);
        }
        let (places, taps) = (3..3 + dims, 3 + dims..3 + 2 * dims);
        let order: Shape = taps.chain([0]).chain(places).chain([1, 2]).collect();
        let windows = self.unsqueeze(2)?.padded_windows(op, &options.slides(op, kernel, false)?.0, 0.into(), &order)?;
        if check_len(op, &[windows.shape(), &[filters / groups]].concat()).is_err() {
            return Ok(None);
        }
        let by_tap = weight.reshaped(&[filters, kernel.iter().product()])?.t()?;
        let factors = by_tap.reshaped(&[kernel, &[1; 4][..=dims], &[groups, filters / groups]].concat())?;
        let sums = windows.mul(factors.widen()?)?.sum(&[0, 1, 2][..dims])?;
        let total = sums.reshaped(&[&sums.shape()[..=dims], &[filters]].concat())?;
        Ok(Some(total.view(total.layout.permute(&[&[0, dims + 1], &[1, 2, 3][..dims]].concat()))))
    }

    /// `conv_integer` in the layouts that `convolve` takes. A weight's zero points are listed group by group.
    pub fn convolve_integer(
        &self,
        layouts: &str,
        weight: &Tensor,
        zero_points: ZeroPoints,
        options: Conv,
    ) -> Result<Tensor> {
        const OP: &str = "convolve_integer";
        let (terms, output) = parse(OP, layouts, &[self, weight])?;
        let total = in_layouts(OP, layouts, &terms, &output, options, &|x, weight, options| {
            x.conv_integer(weight, zero_points.clone(), options).map_err(|error| error.within(OP))
        })?;
        Accumulator::default().finish(OP, Func::Add, &total, DType::I32, &output)
    }

    /// Reduces each window of the given size over the axes `d`, `h` and `w` of a layout such as `"nhwc"`,
    /// starting from an initial value.
    pub fn pool(
        &self,
        layout: &str,
        pooling: Pooling,
        size: &[usize],
        options: Window,
        accumulator: Accumulator,
    ) -> Result<Tensor> {
        const OP: &str = "pool";
        let steps = || {
            let (shape, rank) = (self.shape(), self.rank());
            let axes: Shape = (0..layout.len()).filter(|&axis| SPATIAL.contains(&layout.as_bytes()[axis])).collect();
            ensure!(
                layout.len() == rank && axes.len() == size.len(),
                Shape,
                OP,
                "{layout:?} must have a letter for each axis of {shape:?}, and d, h or w for each of the window {size:?}"
            );
            let stride = if options.stride.is_empty() { size } else { &options.stride };
            let mut slides = Slide::from_lists(OP, 0, size, [stride, &options.padding, &options.dilation])?;
            slides.iter_mut().zip(axes).for_each(|(slide, axis)| slide.axis = axis);

            let output: Labels = (0..rank as u8).collect();
            let mut terms = [Labelled { tensor: self.clone(), labels: output.clone() }];
            let dtype = accumulator.convert(OP, NUMBER, &mut terms)?;
            let [x] = terms;
            // With the window's own axes first, the CPU reduces whole rows at a time.
            let order: Shape = (rank..rank + size.len()).chain(0..rank).collect();
            let taps: Vec<isize> = (0..size.len() as isize).collect();
            let windows = |fill| x.tensor.padded_windows(OP, &slides, fill, &order);
            let [least, greatest] = extremes(dtype);
            let (tensor, func) = match pooling {
                Pooling::Sum => (windows(0.into())?.sum(&taps[..])?, Func::Add),
                Pooling::Max => (windows(least)?.max(&taps[..])?, Func::Max),
                Pooling::Min => (windows(greatest)?.min(&taps[..])?, Func::Min),
            };
            accumulator.finish(OP, func, &Labelled { tensor, ..x }, dtype, &output)
        };
        steps().map_err(|error| error.within(OP))
    }
}

/// Runs `conv` on views of an input and a weight in the layouts that `conv2d` takes.
fn in_layouts(
    op: &'static str,
    layouts: &str,
    terms: &[Labelled],
    output: &[u8],
    options: Conv,
    conv: &dyn Fn(&Tensor, &Tensor, Conv) -> Result<Tensor>,
) -> Result<Labelled> {
    let (x, weight, kept) = (&terms[0], &terms[1], set_of(output));
    let (own, other) = (x.set(), weight.set());
    let sliding: Set = own & other & kept & set_of(SPATIAL);
    ensure!(
        sliding != 0 && (own ^ other) & !kept == 0 && are_distinct(&x.labels) && are_distinct(&weight.labels),
        Argument,
        op,
        "{layouts:?} must have d, h or w in all three layouts, and each other letter once in two or three"
    );
    let [batch, groups, channels, spatial] =
        [!other, other & kept & !sliding, !kept, sliding].map(|set| among(&x.labels, set));
    let filters = among(&weight.labels, !own);
    let [inner, outer] = [&channels, &filters].map(|labels| [&groups[..], labels].concat());
    for label in &inner {
        let parts = if channels.first() == Some(label) { options.groups } else { 1 };
        let (a, b, letter) = (x.tensor.shape(), weight.tensor.shape(), char::from(*label));
        let fits = weight.size(*label).checked_mul(parts) == Some(x.size(*label));
        ensure!(fits, Shape, op, "the weight {b:?} does not fit the input {a:?} along {letter} of {layouts:?}");
    }
    let merged = |term: &Labelled, first: &[u8], second: &[u8]| {
        term.merged(&[first, second].into_iter().chain(spatial.chunks(1)).collect::<Vec<_>>())
    };
    let options = Conv { groups: x.sizes(&groups).iter().fold(options.groups, |a, &b| a.saturating_mul(b)), ..options };
    let total = conv(&merged(x, &batch, &inner)?, &merged(weight, &outer, &channels)?, options)?;
    let shape = [&x.sizes(&batch)[..], &weight.sizes(&outer), &total.shape()[2..]].concat();
    Ok(Labelled { tensor: total.reshaped(&shape)?, labels: [batch, outer, spatial].concat() })
}

//! Convolutions, as matrix products with the input's windows.
//!
//! On a GPU the windows are never stored: the product's own tiles, matrix units included, load them
//! from the input. A depthwise convolution is a batch of tiny products, which become one direct sum.

use super::{
    args::NUMBER,
    window::{Slide, per_axis},
};
use crate::{
    DType, Result, Tensor,
    error::ensure,
    layout::{Layout, Shape},
    tensor::check_shape,
};

/// The options of the convolutions. In each list, one value stands for every axis, and none for the default.
#[derive(Clone, Debug)]
pub struct Conv {
    /// The step between windows; 1 by default.
    pub stride: Vec<usize>,
    /// The zeros added at both ends of each axis; or two values for each, before and after.
    pub padding: Vec<usize>,
    /// The step between the elements of one window; 1 by default.
    pub dilation: Vec<usize>,
    /// How many sets the channels are cut into, each with weights of its own; 1 by default.
    pub groups: usize,
    /// Positions added at the end of a transposed convolution's axes.
    pub output_padding: Vec<usize>,
}

impl Default for Conv {
    fn default() -> Self {
        Self { stride: Vec::new(), padding: Vec::new(), dilation: Vec::new(), groups: 1, output_padding: Vec::new() }
    }
}

impl Conv {
    /// The slides over a tensor of `[batch, groups, channels, ...]`, and the output padding.
    pub(super) fn slides(&self, op: &'static str, kernel: &[usize], transposed: bool) -> Result<(Vec<Slide>, Shape)> {
        let extra = per_axis(op, "output padding", &self.output_padding, kernel.len(), 0)?;
        ensure!(
            transposed || extra.iter().all(|&extra| extra == 0),
            Argument,
            op,
            "only a transposed convolution has output padding"
        );
        Ok((Slide::from_lists(op, 3, kernel, [&self.stride, &self.padding, &self.dilation])?, extra))
    }
}

fn joined(parts: &[&[usize]]) -> Shape {
    parts.iter().copied().flatten().copied().collect()
}

impl Tensor {
    /// `conv2d` over `[batch, channels, length]`.
    pub fn conv1d(&self, weight: &Tensor, options: Conv) -> Result<Tensor> {
        self.conv("conv1d", 1, weight, &options)
    }

    /// Slides `weight`, which is `[out_channels, channels / groups, rows, columns]`, over this
    /// `[batch, channels, height, width]`, without flipping it. Any view works as either operand:
    /// permute a channels-last tensor, and the result is laid out channels-last too.
    pub fn conv2d(&self, weight: &Tensor, options: Conv) -> Result<Tensor> {
        self.conv("conv2d", 2, weight, &options)
    }

    /// `conv2d` over `[batch, channels, depth, height, width]`.
    pub fn conv3d(&self, weight: &Tensor, options: Conv) -> Result<Tensor> {
        self.conv("conv3d", 3, weight, &options)
    }

    /// `conv_transpose2d` over `[batch, channels, length]`.
    pub fn conv_transpose1d(&self, weight: &Tensor, options: Conv) -> Result<Tensor> {
        self.conv_transpose("conv_transpose1d", 1, weight, &options)
    }

    /// The gradient of `conv2d` for its input, which scales a tensor up. `weight` is
    /// `[channels, out_channels / groups, rows, columns]`.
    pub fn conv_transpose2d(&self, weight: &Tensor, options: Conv) -> Result<Tensor> {
        self.conv_transpose("conv_transpose2d", 2, weight, &options)
    }

    /// `conv_transpose2d` over `[batch, channels, depth, height, width]`.
    pub fn conv_transpose3d(&self, weight: &Tensor, options: Conv) -> Result<Tensor> {
        self.conv_transpose("conv_transpose3d", 3, weight, &options)
    }

    /// `conv2d_grad_weight` over `[batch, channels, length]`.
    pub fn conv1d_grad_weight(&self, grad: &Tensor, kernel: &[usize], options: Conv) -> Result<Tensor> {
        self.grad_weight("conv1d_grad_weight", 1, grad, kernel, &options, false)
    }

    /// The gradient of `conv2d` for a weight whose last sizes are `kernel`, given this input and the
    /// gradient `grad` of the output.
    pub fn conv2d_grad_weight(&self, grad: &Tensor, kernel: &[usize], options: Conv) -> Result<Tensor> {
        self.grad_weight("conv2d_grad_weight", 2, grad, kernel, &options, false)
    }

    /// `conv2d_grad_weight` over `[batch, channels, depth, height, width]`.
    pub fn conv3d_grad_weight(&self, grad: &Tensor, kernel: &[usize], options: Conv) -> Result<Tensor> {
        self.grad_weight("conv3d_grad_weight", 3, grad, kernel, &options, false)
    }

    /// `conv_transpose2d_grad_weight` over `[batch, channels, length]`.
    pub fn conv_transpose1d_grad_weight(&self, grad: &Tensor, kernel: &[usize], options: Conv) -> Result<Tensor> {
        grad.grad_weight("conv_transpose1d_grad_weight", 1, self, kernel, &options, true)
    }

    /// The gradient of `conv_transpose2d` for a weight whose last sizes are `kernel`, given this
    /// input and the gradient `grad` of the output.
    pub fn conv_transpose2d_grad_weight(&self, grad: &Tensor, kernel: &[usize], options: Conv) -> Result<Tensor> {
        grad.grad_weight("conv_transpose2d_grad_weight", 2, self, kernel, &options, true)
    }

    /// `conv_transpose2d_grad_weight` over `[batch, channels, depth, height, width]`.
    pub fn conv_transpose3d_grad_weight(&self, grad: &Tensor, kernel: &[usize], options: Conv) -> Result<Tensor> {
        grad.grad_weight("conv_transpose3d_grad_weight", 3, self, kernel, &options, true)
    }

    /// Checks two operands of `dims` spatial axes, and splits `axis` of `other` into groups.
    fn grouped(
        &self,
        op: &'static str,
        dims: usize,
        other: &Tensor,
        axis: usize,
        groups: usize,
    ) -> Result<[Tensor; 2]> {
        let (a, b) = (self.shape(), other.shape());
        ensure!(
            a.len() == dims + 2 && b.len() == dims + 2,
            Shape,
            op,
            "the operands {a:?} and {b:?} must have {} axes",
            dims + 2
        );
        let split = |tensor: &Tensor, axis: usize| {
            let (shape, channels) = (tensor.shape(), tensor.shape()[axis]);
            let divides = (1..=channels.max(1)).contains(&groups) && channels % groups == 0;
            ensure!(divides, Shape, op, "the {channels} channels of {shape:?} do not divide into {groups} groups");
            tensor.reshaped(&joined(&[&shape[..axis], &[groups, channels / groups], &shape[axis + 1..]]))
        };
        Ok([split(self, 1)?, split(other, axis)?])
    }

    fn ensure_numbers(&self, op: &'static str, other: &Tensor) -> Result<()> {
        self.ensure_dtype(op, NUMBER)?;
        self.ensure_alike(op, other)
    }

    fn conv(&self, op: &'static str, dims: usize, weight: &Tensor, options: &Conv) -> Result<Tensor> {
        self.ensure_numbers(op, weight)?;
        let (x, multiplier) = Multiplier::plain(op, self)?;
        x.conv_with(op, dims, weight, options, multiplier)
    }

    pub(super) fn conv_with(
        &self,
        op: &'static str,
        dims: usize,
        weight: &Tensor,
        options: &Conv,
        multiplier: Multiplier<'_>,
    ) -> Result<Tensor> {
        let [x, grouped] = self.grouped(op, dims, weight, 0, options.groups)?;
        let (own, given, needed) = (self.shape(), weight.shape(), x.shape()[2]);
        ensure!(
            given[1] == needed,
            Shape,
            op,
            "the weight {given:?} does not fit the input {own:?}: its second size must be {needed}"
        );
        let (slides, options) = (options.slides(op, &given[2..], false)?.0, options.clone());
        convolve(op, &x, &grouped, &slides, multiplier)?.with_gradient(&[self, weight], move |b| {
            let (x, weight) = (&b.inputs[0].to_dtype(b.grad.dtype())?, &b.inputs[1].to_dtype(b.grad.dtype())?);
            if b.wanted == 1 {
                return x.grad_weight(op, dims, b.grad, &weight.shape()[2..], &options, false);
            }
            // What a stride leaves over at the end of an axis has a gradient too.
            let left_over = |(slide, &len): (&Slide, &usize)| {
                (len as i64 + (slide.padding[0] + slide.padding[1]) as i64 - slide.reach()) as usize % slide.stride
            };
            let output_padding = slides.iter().zip(&x.shape()[2..]).map(left_over).collect();
            b.grad.conv_transpose(op, dims, weight, &Conv { output_padding, ..options.clone() })
        })
    }

    /// An ordinary convolution, with the weight flipped, of the input spread out by the stride.
    fn conv_transpose(&self, op: &'static str, dims: usize, weight: &Tensor, options: &Conv) -> Result<Tensor> {
        self.ensure_numbers(op, weight)?;
        let (x, multiplier) = Multiplier::plain(op, self)?;
        let [x, grouped] = x.grouped(op, dims, weight, 0, options.groups)?;
        let (own, given) = (self.shape(), weight.shape());
        ensure!(
            given[0] == own[1],
            Shape,
            op,
            "the weight {given:?} does not fit the input {own:?}: its first size must be {}",
            own[1]
        );
        let (mut slides, extra) = options.slides(op, &given[2..], true)?;
        for (slide, extra) in slides.iter_mut().zip(extra) {
            let full = slide.reach().min(crate::MAX_LEN as i64) as isize - 1;
            let padding = [full - slide.padding[0], (full - slide.padding[1]).saturating_add(extra as isize)];
            *slide = Slide { stride: 1, spread: slide.stride, padding, ..*slide };
        }
        let (turned, options) = (grouped.transpose(1, 2)?.flip(&[3, 4, 5][..dims])?, options.clone());
        convolve(op, &x, &turned, &slides, multiplier)?.with_gradient(&[self, weight], move |b| {
            let (x, weight) = (&b.inputs[0], &b.inputs[1]);
            if b.wanted == 1 {
                return b.grad.grad_weight(op, dims, x, &weight.shape()[2..], &options, true);
            }
            // Output padding of a whole stride makes room for windows that the input does not have.
            let all = b.grad.conv(op, dims, weight, &Conv { output_padding: Vec::new(), ..options.clone() })?;
            Ok(all.view(Layout { shape: x.layout.shape.clone(), ..all.layout.clone() }))
        })
    }

    /// The weight's gradient for the convolution that slides over `self` and gives `grad`'s shape.
    /// A transposed convolution has that of the ordinary one that it undoes.
    fn grad_weight(
        &self,
        op: &'static str,
        dims: usize,
        grad: &Tensor,
        kernel: &[usize],
        options: &Conv,
        transposed: bool,
    ) -> Result<Tensor> {
        self.ensure_numbers(op, grad)?;
        let [x, by_group] = self.grouped(op, dims, grad, 1, options.groups)?;
        ensure!(kernel.len() == dims, Shape, op, "the kernel {kernel:?} must have {dims} sizes");
        let (mut slides, extra) = options.slides(op, kernel, transposed)?;
        slides.iter_mut().zip(extra).for_each(|(slide, extra)| slide.padding[1] -= extra as isize);
        let (&[batch, groups, channels], _) = x.shape().split_first_chunk().expect("the input is grouped");
        let shape = joined(&[&[grad.shape()[1], channels], kernel]);
        check_shape(op, &shape)?;

        let (places, taps) = window_axes(dims);
        let windows = x.padded_windows(op, &slides, 0.into(), &joined(&[&[1, 2], &taps, &[0], &places]))?;
        let fits = windows.shape()[2 + dims..] == joined(&[&grad.shape()[..1], &grad.shape()[2..]])[..];
        let [input, output] = if transposed { [grad.shape(), self.shape()] } else { [self.shape(), grad.shape()] };
        ensure!(
            fits,
            Shape,
            op,
            "a gradient of {output:?} is not the output's shape for the input {input:?} and the kernel {kernel:?}"
        );
        let terms = batch * grad.shape()[2..].iter().product::<usize>();
        let rows =
            by_group.widen()?.transpose(0, 1)?.transpose(1, 2)?.reshaped(&[groups, by_group.shape()[2], terms])?;
        let columns = windows.reshaped(&[groups, shape[1..].iter().product(), terms])?.t()?;
        rows.matmul(&columns).map_err(|error| error.within(op))?.reshaped(&shape)?.to_dtype(self.dtype())
    }
}

/// In the windows of a grouped input: the axes that number the windows, and those within one.
fn window_axes(dims: usize) -> (Shape, Shape) {
    ((3..3 + dims).collect(), (3 + dims..3 + 2 * dims).collect())
}

/// How a convolution multiplies.
pub(super) struct Multiplier<'a> {
    /// What the input is padded with.
    pub fill: Tensor,
    /// The dtype of the result.
    pub dtype: DType,
    /// Takes the windows and the weights as matrices, and whether the weights go on the left.
    pub multiply: &'a dyn Fn(&Tensor, &Tensor, bool) -> Result<Tensor>,
}

impl Multiplier<'_> {
    /// An ordinary product in the compute type, and `x` in a dtype that has the zero to pad it with.
    pub fn plain(op: &'static str, x: &Tensor) -> Result<(Tensor, Self)> {
        let (dtype, x) = (x.dtype(), x.holding(0.into())?);
        let multiply = &|windows: &Tensor, weights: &Tensor, weights_first: bool| match weights_first {
            true => weights.widen()?.matmul(&windows.widen()?),
            false => windows.widen()?.matmul(&weights.widen()?),
        };
        let fill = x.alike(op, 0)?;
        Ok((x, Self { fill, dtype, multiply }))
    }
}

/// Slides `[groups, outputs, channels, ...]` over `[batch, groups, channels, ...]`.
fn convolve(
    op: &'static str,
    x: &Tensor,
    weight: &Tensor,
    slides: &[Slide],
    Multiplier { fill, dtype, multiply }: Multiplier<'_>,
) -> Result<Tensor> {
    let (batch, dims) = (x.shape()[0], slides.len());
    let (&[groups, outputs, channels], kernel) = weight.shape().split_first_chunk().expect("the weight is grouped");
    let (terms, (places, taps)) = (channels * kernel.iter().product::<usize>(), window_axes(dims));
    let steps = || {
        // The sum runs fastest along whatever lies together in the input.
        if groups == 1 && channels > 1 && x.layout.strides[2] == 1 && x.layout.inner_stride() != 1 {
            let windows = x.windows(op, slides, &fill, Some(&joined(&[&[0], &places, &[1], &taps, &[2]])))?;
            let leading = &windows.shape()[..1 + dims];
            let columns =
                weight.view(weight.layout.permute(&joined(&[&[0], &places, &[2, 1]]))).reshaped(&[terms, outputs])?;
            let product =
                multiply(&windows.reshaped(&joined(&[leading, &[terms]]))?, &columns, false)?.to_dtype(dtype)?;
            return Ok(product.view(product.layout.permute(&joined(&[&[0, dims + 1], &[1, 2, 3][..dims]]))));
        }
        let windows = x.windows(op, slides, &fill, Some(&joined(&[&[0, 1, 2], &taps, &places])))?;
        let sizes = &windows.shape()[3 + dims..];
        let columns = windows.reshaped(&[batch, groups, terms, sizes.iter().product()])?;
        let product = multiply(&columns, &weight.reshaped(&[groups, outputs, terms])?, true)?;
        product.reshaped(&joined(&[&[batch, groups * outputs], sizes]))?.to_dtype(dtype)
    };
    steps().map_err(|error: crate::Error| error.within(op))
}

//! Sliding windows, and reductions over them.

use super::args::{Axes, Domain, FLOAT, NUMBER};
use crate::{
    DType, MAX_LEN, Result, Scalar, Tensor,
    error::{ensure, error},
    graph::{Op, WindowAxis},
    layout::{Layout, Shape},
    tensor::{check_len, check_shape},
};

/// How a window moves over the last axes of a tensor. In each list, one value stands for every
/// axis, and none for the default.
#[derive(Clone, Debug, Default)]
pub struct Window {
    /// The step between windows; by default their size, so that they do not overlap.
    pub stride: Vec<usize>,
    /// The positions added at both ends of each axis; or two values for each, before and after.
    pub padding: Vec<usize>,
    /// The step between the elements of one window; 1 by default.
    pub dilation: Vec<usize>,
}

/// How a window moves along one axis.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slide {
    pub axis: usize,
    pub size: usize,
    pub stride: usize,
    pub dilation: usize,
    /// Negative to cut.
    pub padding: [isize; 2],
    /// The step between the tensor's own elements, with padding in the gaps.
    pub spread: usize,
}

impl Slide {
    pub fn new(axis: usize, size: usize) -> Self {
        Self { axis, size, stride: 1, dilation: 1, padding: [0, 0], spread: 1 }
    }

    /// Slides of the given sizes over the axes from `first` on, with the lists of an op's options.
    pub fn from_lists(
        op: &'static str,
        first: usize,
        sizes: &[usize],
        [stride, padding, dilation]: [&[usize]; 3],
    ) -> Result<Vec<Self>> {
        let count = sizes.len();
        let (stride, dilation) =
            (per_axis(op, "stride", stride, count, 1)?, per_axis(op, "dilation", dilation, count, 1)?);
        let padding = match padding.len() {
            len if len == 2 * count => per_axis(op, "padding", padding, len, 0)?,
            _ => per_axis(op, "padding", padding, count, 0)?.iter().flat_map(|&both| [both; 2]).collect(),
        };
        ensure!(!sizes.contains(&0), Shape, op, "the window {sizes:?} is empty");
        check_len(op, sizes)?;
        let slide = |index: usize| Self {
            stride: stride[index],
            dilation: dilation[index],
            padding: [padding[2 * index] as isize, padding[2 * index + 1] as isize],
            ..Self::new(first + index, sizes[index])
        };
        Ok((0..count).map(slide).collect())
    }

    /// The positions from a window's first element to its last.
    pub fn reach(&self) -> i64 {
        (self.size as i64 - 1).saturating_mul(self.dilation as i64).saturating_add(1)
    }

    /// How many windows fit on an axis of `len`.
    fn count(&self, op: &'static str, len: usize) -> Result<usize> {
        let spread = if len == 0 { 0 } else { (len as i64 - 1) * self.spread as i64 + 1 };
        let (padded, reach) = (spread + self.padding[0] as i64 + self.padding[1] as i64, self.reach());
        ensure!(padded.max(spread) <= MAX_LEN as i64, Limit, op, "an axis of {len} is too long once padded");
        ensure!(
            reach <= padded,
            Shape,
            op,
            "a window that spans {reach} does not fit on an axis of {len}, padded to {padded}"
        );
        Ok((padded - reach) as usize / self.stride + 1)
    }
}

/// An option as `count` values, each at least `least`, which is also the default.
pub(super) fn per_axis(op: &'static str, name: &str, values: &[usize], count: usize, least: usize) -> Result<Shape> {
    let is_valid = values.iter().all(|value| (least..=MAX_LEN).contains(value));
    ensure!(is_valid, Argument, op, "the {name} {values:?} must lie between {least} and {MAX_LEN}");
    match values {
        [] | [_] => Ok(Shape::from_elem(values.first().copied().unwrap_or(least), count)),
        _ if values.len() == count => Ok(values.into()),
        _ => Err(error!(Shape, op, "the {name} {values:?} needs one value, or one for each of {count} axes")),
    }
}

impl Tensor {
    /// The sum of each window of the given size over the last axes. Padding counts as zero.
    pub fn reduce_window_sum(&self, size: &[usize], options: Window) -> Result<Tensor> {
        self.reduce_window("reduce_window_sum", NUMBER, size, options, |_| 0.into(), Tensor::sum)
    }

    /// The mean of each window. Padding counts, as zero.
    pub fn reduce_window_mean(&self, size: &[usize], options: Window) -> Result<Tensor> {
        self.reduce_window("reduce_window_mean", FLOAT, size, options, |_| 0.into(), Tensor::mean)
    }

    /// The greatest element of each window. Padding never wins.
    pub fn reduce_window_max(&self, size: &[usize], options: Window) -> Result<Tensor> {
        self.reduce_window("reduce_window_max", NUMBER, size, options, |dtype| extremes(dtype)[0], Tensor::max)
    }

    /// The least element of each window. Padding never wins.
    pub fn reduce_window_min(&self, size: &[usize], options: Window) -> Result<Tensor> {
        self.reduce_window("reduce_window_min", NUMBER, size, options, |dtype| extremes(dtype)[1], Tensor::min)
    }

    fn reduce_window(
        &self,
        op: &'static str,
        domain: Domain,
        size: &[usize],
        Window { stride, padding, dilation }: Window,
        fill: fn(DType) -> Scalar,
        reduce: fn(&Tensor, Axes) -> Result<Tensor>,
    ) -> Result<Tensor> {
        self.ensure_dtype(op, domain)?;
        let (rank, count) = (self.rank(), size.len());
        ensure!(count <= rank, Shape, op, "the window {size:?} has more axes than the shape {:?}", self.shape());
        let slides = Slide::from_lists(
            op,
            rank - count,
            size,
            [if stride.is_empty() { size } else { &stride }, &padding, &dilation],
        )?;
        // With the window's own axes first, the CPU reduces whole rows at a time.
        let order: Shape = (rank..rank + count).chain(0..rank).collect();
        let windows = self.padded_windows(op, &slides, fill(self.dtype()), &order)?;
        reduce(&windows, (0..count as isize).collect::<Vec<_>>()[..].into())?.to_dtype(self.dtype())
    }

    /// [`windows`](Self::windows), padded with a number and in the compute type.
    pub(super) fn padded_windows(
        &self,
        op: &'static str,
        slides: &[Slide],
        fill: Scalar,
        order: &[usize],
    ) -> Result<Tensor> {
        let source = self.holding(fill)?;
        source.windows(op, slides, &source.alike(op, fill)?, Some(order))?.widen()
    }

    /// The tensor in a dtype that has `fill`. It is widened only if need be, so that a kernel can read it as it lies.
    pub(super) fn holding(&self, fill: Scalar) -> Result<Tensor> {
        if fill.bits(self.dtype()).is_some() { Ok(self.clone()) } else { self.widen() }
    }

    /// Every window. Each slide's axis becomes the number of the window, and the positions within a
    /// window are new last axes; then the axes are put in `order`. On a GPU nothing is stored: the
    /// kernel that reads the windows finds their elements in the tensor.
    pub(super) fn windows(
        &self,
        op: &'static str,
        slides: &[Slide],
        fill: &Tensor,
        order: Option<&[usize]>,
    ) -> Result<Tensor> {
        let (rank, mut shape) = (self.rank(), self.layout.shape.clone());
        for slide in slides {
            shape[slide.axis] = slide.count(op, shape[slide.axis])?;
            shape.push(slide.size);
        }
        check_shape(op, &shape[..rank])?;
        let value = fill.reshaped(&[])?;
        let fill = value.expand(op, "the set of windows", &shape)?;
        let arranged = |layout: Layout| order.map_or(layout.clone(), |order| layout.permute(order));
        if self.is_empty() {
            return Ok(fill.view(arranged(fill.layout.clone())));
        }

        let mut source = Layout { offset: self.layout.offset, ..Layout::constant(&shape) };
        source.strides[..rank].copy_from_slice(&self.layout.strides);
        let mut guarded = Vec::new();
        for (within, slide) in (rank..).zip(slides) {
            let (size, stride) = (self.shape()[slide.axis], self.layout.strides[slide.axis]);
            let steps = |unit: isize, layout: &mut Layout| {
                layout.strides[slide.axis] = unit.wrapping_mul(slide.stride as isize);
                layout.strides[within] = unit.wrapping_mul(slide.dilation as isize);
            };
            // Without padding, windows are only a view whose axes overlap.
            if slide.padding == [0, 0] && slide.spread == 1 {
                steps(stride, &mut source);
                continue;
            }
            let mut coordinate = Layout::constant(&shape);
            steps(0, &mut source);
            steps(1, &mut coordinate);
            guarded.push(WindowAxis {
                coordinate: arranged(coordinate).coalesce(),
                padding: slide.padding[0],
                dilation: slide.spread,
                size,
                stride,
            });
        }
        let source = self.view(arranged(source));
        let windows = match guarded[..] {
            [] if slides.iter().all(|slide| slide.reach() <= slide.stride as i64) => return Ok(source),
            [] => source,
            _ => source.guarded(guarded, &value)?,
        };
        let (slides, order) = (slides.to_vec(), order.map_or_else(|| (0..shape.len()).collect(), Shape::from_slice));
        windows.with_gradient(&[self, &value], move |b| {
            let x = &b.inputs[0];
            if b.wanted == 1 {
                let mask = |value: bool, shape: &[usize]| x.device().full(shape, value, DType::Bool);
                let is_inside = mask(true, x.shape())?.windows(op, &slides, &mask(false, &[])?, Some(&order))?;
                return is_inside.where_cond(0, b.grad);
            }
            let mut inverse = order.clone();
            order.iter().enumerate().for_each(|(place, &axis)| inverse[axis] = place);
            b.grad.view(b.grad.layout.permute(&inverse)).overlap_add(op, &slides, x.shape())
        })
    }

    /// Moves each address of this view along `axes`, and gives the one element of `fill` in their padding.
    fn guarded(&self, axes: Vec<WindowAxis>, fill: &Tensor) -> Result<Tensor> {
        let inputs = [self.clone(), fill.expand("windows", "the fill", self.shape())?];
        Tensor::primitive(self.device(), Op::Window(axes.into()), inputs.into(), self.shape(), self.dtype())
    }

    /// The transpose of [`windows`](Self::windows): adds these windows, whose own axes come last, into
    /// a tensor of `shape`. Each element looks up the windows that hold it, so nothing is scattered.
    pub(super) fn overlap_add(&self, op: &'static str, slides: &[Slide], shape: &[usize]) -> Result<Tensor> {
        let (rank, count) = (shape.len(), slides.len());
        let taps: Vec<isize> = (rank as isize..(rank + count) as isize).collect();
        let mut source = self.flip(&taps)?.layout.clone();
        source.shape[..rank].copy_from_slice(shape);
        // With the window's own axes first, the CPU reduces whole rows at a time.
        let order: Shape = (rank..rank + count).chain(0..rank).collect();
        let mut axes = Vec::new();
        for (within, slide) in (rank..).zip(slides) {
            let mut coordinate = Layout::constant(&source.shape);
            coordinate.strides[slide.axis] = slide.spread as isize;
            coordinate.strides[within] = slide.dilation as isize;
            axes.push(WindowAxis {
                coordinate: coordinate.permute(&order).coalesce(),
                padding: slide.reach() as isize - 1 - slide.padding[0],
                dilation: slide.stride,
                size: self.shape()[slide.axis],
                stride: std::mem::take(&mut source.strides[slide.axis]),
            });
        }
        let zero = self.alike(op, 0)?;
        let terms = if self.is_empty() {
            zero.expand(op, "zero", &source.permute(&order).shape)
        } else {
            self.view(source.permute(&order)).guarded(axes, &zero)
        }?;
        let slides = slides.to_vec();
        terms
            .sum(&(0..count as isize).collect::<Vec<_>>()[..])?
            .with_gradient(&[self], move |b| b.grad.windows(op, &slides, &zero, None))
    }
}

/// The least and greatest value of a real dtype, counting infinities.
pub(super) fn extremes(dtype: DType) -> [Scalar; 2] {
    dtype.integer_range().map_or([f64::NEG_INFINITY, f64::INFINITY].map(Scalar::Float), |range| range.map(Scalar::Int))
}

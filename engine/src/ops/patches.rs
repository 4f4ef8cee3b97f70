//! Between an image and the columns of its patches: PyTorch's `unfold` and `fold`, for any number of axes.

use super::{args::NUMBER, conv::Conv, window::Slide};
use crate::{
    DType, Result, Tensor,
    error::ensure,
    layout::Shape,
    tensor::{check_len, check_shape},
};

/// How the patches move over the axes that follow the batch and the channels.
fn slides(op: &'static str, kernel: &[usize], options: &Conv) -> Result<Vec<Slide>> {
    let is_plain = options.groups == 1 && options.output_padding.is_empty();
    ensure!(is_plain, Argument, op, "patches have neither groups nor output padding");
    Slide::from_lists(op, 2, kernel, [&options.stride, &options.padding, &options.dilation])
}

impl Tensor {
    /// Makes each patch of `[batch, channels, ...]` a column of `[batch, channels * patch elements, patches]`.
    pub fn im2col(&self, kernel: &[usize], options: Conv) -> Result<Tensor> {
        const OP: &str = "im2col";
        let (shape, rank) = (self.shape(), kernel.len() + 2);
        ensure!(shape.len() == rank, Shape, OP, "with the kernel {kernel:?}, {shape:?} must have {rank} axes");
        let order: Shape = (0..2).chain(rank..rank + kernel.len()).chain(2..rank).collect();
        let patches = self.windows(OP, &slides(OP, kernel, &options)?, &self.alike(OP, 0)?, Some(&order))?;
        check_len(OP, patches.shape())?;
        let (column, places) = patches.shape()[1..].split_at(1 + kernel.len());
        patches.reshaped(&[shape[0], column.iter().product(), places.iter().product()])
    }

    /// Puts the columns that `im2col` gives back into an image whose last sizes are `size`. Overlaps add up.
    pub fn col2im(&self, size: &[usize], kernel: &[usize], options: Conv) -> Result<Tensor> {
        const OP: &str = "col2im";
        let (own, slides) = (self.shape(), slides(OP, kernel, &options)?);
        ensure!(
            size.len() == kernel.len(),
            Shape,
            OP,
            "the size {size:?} and the kernel {kernel:?} must be equally long"
        );
        self.compound(OP, NUMBER, |columns| {
            let (dims, blank) = (size.len(), self.device().zeros(&[&[1, 1], size].concat(), DType::I32)?);
            let grid = blank.windows(OP, &slides, &blank.alike(OP, 0)?, None)?;
            let counts = &grid.shape()[2..2 + dims];
            let (taps, patches) = (kernel.iter().product::<usize>(), counts.iter().product::<usize>());
            ensure!(
                own.len() == 3 && own[1] % taps == 0 && own[2] == patches,
                Shape,
                OP,
                "for the size {size:?} and kernel {kernel:?}, {own:?} must be [batch, channels * {taps}, {patches}]"
            );
            let leading = [own[0], own[1] / taps];
            let shape = [&leading, size].concat();
            check_shape(OP, &shape)?;
            let windows = columns.reshaped(&[&leading, kernel, counts].concat())?;
            let order: Shape = (0..2).chain(2 + dims..2 + 2 * dims).chain(2..2 + dims).collect();
            windows.view(windows.layout.permute(&order)).overlap_add(OP, &slides, &shape)
        })
    }
}

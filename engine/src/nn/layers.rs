//! The layers. Each takes the size of its input from the input, and works in the input's dtype
//! whatever that of the weights is. So float16 input trains float32 weights in mixed precision.

use super::scope::{
    Init::{self, Constant, Normal, Uniform},
    Layers,
};
use crate::{
    Attention, Conv, DType, Norm, Result, Tensor,
    error::{ensure, error},
};

/// What the norms add to the variance where they take no argument for it, as in PyTorch.
const EPS: f64 = 1e-5;
const MOMENTUM: f64 = 0.1;

type Convolution = fn(&Tensor, &Tensor, Conv) -> Result<Tensor>;

/// PyTorch's first weights for a layer each of whose results sums `terms` products.
fn for_sum_of(terms: usize) -> Init {
    Uniform((terms.max(1) as f64).sqrt().recip())
}

/// The size of the axis of a layer's input that holds its features: 1, or -1 for the last.
fn features(op: &'static str, x: &Tensor, axis: isize) -> Result<usize> {
    let (dtype, shape) = (x.dtype(), x.shape());
    ensure!(dtype.is_float(), DType, op, "the input is {dtype}; convert it to a float with to_dtype");
    let size = if axis < 0 { shape.last() } else { shape.get(1) };
    size.copied().ok_or_else(|| error!(Shape, op, "the input {shape:?} has no axis {axis}"))
}

impl Layers {
    /// `nn.Linear`, from the last axis to one of `outputs`.
    pub fn linear(&self, name: &str, x: &Tensor, outputs: usize) -> Result<Tensor> {
        let init = for_sum_of(features("linear", x, -1)?);
        self.at(name).project(x, outputs, init, init)
    }

    fn project(&self, x: &Tensor, outputs: usize, init: Init, bias: Init) -> Result<Tensor> {
        let weight = self.weight("weight", &[outputs, features("linear", x, -1)?], init)?.to_dtype(x.dtype())?;
        x.linear(&weight, self.bias("bias", outputs, bias, x.dtype())?.as_ref())
    }

    /// `nn.Conv1d`, `Conv2d` or `Conv3d`, by the number of sizes in `kernel`.
    pub fn conv(&self, name: &str, x: &Tensor, outputs: usize, kernel: &[usize], options: Conv) -> Result<Tensor> {
        let leading = [outputs, features("conv", x, 1)? / options.groups.max(1)];
        self.at(name).convolve([Tensor::conv1d, Tensor::conv2d, Tensor::conv3d], x, leading, kernel, options)
    }

    /// `nn.ConvTranspose1d`, `ConvTranspose2d` or `ConvTranspose3d`, by the number of sizes in `kernel`.
    pub fn conv_transpose(
        &self,
        name: &str,
        x: &Tensor,
        outputs: usize,
        kernel: &[usize],
        options: Conv,
    ) -> Result<Tensor> {
        let (op, groups) = ("conv_transpose", options.groups.max(1));
        ensure!(outputs.is_multiple_of(groups), Shape, op, "{outputs} outputs do not divide into {groups} groups");
        let ops = [Tensor::conv_transpose1d, Tensor::conv_transpose2d, Tensor::conv_transpose3d];
        self.at(name).convolve(ops, x, [features(op, x, 1)?, outputs / groups], kernel, options)
    }

    fn convolve(
        &self,
        ops: [Convolution; 3],
        x: &Tensor,
        leading: [usize; 2],
        kernel: &[usize],
        options: Conv,
    ) -> Result<Tensor> {
        ensure!((1..=3).contains(&kernel.len()), Shape, "conv", "the kernel {kernel:?} must have 1, 2 or 3 sizes");
        let shape = [&leading, kernel].concat();
        let init = for_sum_of(shape[1..].iter().fold(1, |terms, &size| size.saturating_mul(terms)));
        let y = ops[kernel.len() - 1](x, &self.weight("weight", &shape, init)?.to_dtype(x.dtype())?, options)?;
        match self.bias("bias", y.shape()[1], init, x.dtype())? {
            Some(bias) => y.add(bias.reshape(&[y.shape()[1], 1, 1, 1][..=kernel.len()])?),
            None => Ok(y),
        }
    }

    /// `nn.Embedding`: a row of `size` for each of the integer `ids`, from a table of `count`.
    pub fn embedding(&self, name: &str, ids: &Tensor, count: usize, size: usize) -> Result<Tensor> {
        self.at(name).weight("weight", &[count, size], Normal(1.0))?.index_select(0, ids)
    }

    /// `nn.LayerNorm` over the last axis.
    pub fn layer_norm(&self, name: &str, x: &Tensor, eps: f64) -> Result<Tensor> {
        let Norm { weight, bias, .. } = self.at(name).affine(features("layer_norm", x, -1)?, x.dtype())?;
        x.widen()?.layer_norm(weight.as_ref(), bias.as_ref(), eps)?.to_dtype(x.dtype())
    }

    /// `nn.RMSNorm` over the last axis.
    pub fn rms_norm(&self, name: &str, x: &Tensor, eps: f64) -> Result<Tensor> {
        let norm = self.at(name).without_bias().affine(features("rms_norm", x, -1)?, x.dtype())?;
        x.widen()?.rms_norm(norm.weight.as_ref(), eps)?.to_dtype(x.dtype())
    }

    /// `nn.GroupNorm`.
    pub fn group_norm(&self, name: &str, x: &Tensor, groups: usize, eps: f64) -> Result<Tensor> {
        x.group_norm(groups, Norm { eps, ..self.at(name).affine(features("group_norm", x, 1)?, x.dtype())? })
    }

    /// `nn.BatchNorm1d`, `BatchNorm2d` or `BatchNorm3d` with their defaults. Training moves the running
    /// statistics, which [`updates`](Self::updates) gives.
    pub fn batch_norm(&self, name: &str, x: &Tensor) -> Result<Tensor> {
        let (layer, channels) = (self.at(name), features("batch_norm", x, 1)?);
        let running = |name, start| layer.weight(name, &[channels], Constant(start))?.to_dtype(x.dtype().compute());
        let (mean, variance) = (running("running_mean", 0.0)?, running("running_var", 1.0)?);
        let norm = layer.affine(channels, x.dtype())?;
        if !self.is_training() {
            return x.batch_norm(&mean, &variance, norm);
        }
        let (normed, mean, variance) = x.batch_norm_training(&mean, &variance, MOMENTUM, norm)?;
        layer.update("running_mean", &mean);
        layer.update("running_var", &variance);
        Ok(normed)
    }

    /// A norm's weight and bias, in the compute type of `dtype`.
    fn affine(&self, len: usize, dtype: DType) -> Result<Norm> {
        let weight = self.weight("weight", &[len], Constant(1.0))?.to_dtype(dtype.compute())?;
        Ok(Norm { weight: Some(weight), bias: self.bias("bias", len, Constant(0.0), dtype.compute())?, eps: EPS })
    }

    /// `nn.MultiheadAttention` from `x` to `source`, both `[..., tokens, features]`. For
    /// self-attention they are the same.
    pub fn attention(
        &self,
        name: &str,
        x: &Tensor,
        source: &Tensor,
        heads: usize,
        options: Attention,
    ) -> Result<Tensor> {
        let (layer, size) = (self.at(name), features("attention", x, -1)?);
        let xavier = Uniform((1.5 / size.max(1) as f64).sqrt());
        let weight = layer.weight("in_proj_weight", &[size.saturating_mul(3), size], xavier)?.to_dtype(x.dtype())?;
        let bias = layer.bias("in_proj_bias", 3 * size, Constant(0.0), x.dtype())?;
        let project = |input: &Tensor, part: usize| {
            let third = |whole: &Tensor| whole.narrow(0, part * size, size);
            input.linear(&third(&weight)?, bias.as_ref().map(third).transpose()?.as_ref())
        };
        let mixed = project(x, 0)?.multi_head_attention(&project(source, 1)?, &project(source, 2)?, heads, options)?;
        layer.at("out_proj").project(&mixed, size, for_sum_of(size), Constant(0.0))
    }
}

//! Products of quantised operands.

use super::{
    args::{Domain, FLOAT, keep},
    conv::Multiplier,
    quantize::{Blocks, CODES, SMALL_INTEGER},
};
use crate::{Conv, DType, Quantization, Result, Tensor, error::ensure};

/// The options of [`Tensor::scaled_matmul`].
#[derive(Clone, Debug, Default)]
pub struct ScaledMatmul {
    /// The blocks of the left operand that share a scale, as in [`Quantization`]: such as `[1, 32]`.
    pub block: Vec<usize>,
    /// The same for the right operand: such as `[32, 1]` or `[128, 128]`.
    pub rhs_block: Vec<usize>,
    /// Floats that are added to the scaled product, and broadcast to it.
    pub bias: Option<Tensor>,
    /// The float dtype of the result; float32 by default.
    pub dtype: Option<DType>,
}

/// The codes that stand for 0 in the operands of an integer product. Each has its operand's dtype.
#[derive(Clone, Debug, Default)]
pub struct ZeroPoints {
    /// One for the left operand, or in a matrix product one for each of its rows, as `[..., rows, 1]`.
    pub lhs: Option<Tensor>,
    /// One for the right operand, or for each of its columns or output channels.
    pub rhs: Option<Tensor>,
}

impl Tensor {
    /// `(self * scale) @ (rhs * rhs_scale) + bias` for matrices of codes, such as 8-bit floats, whose
    /// two dtypes may differ. Each scale broadcasts to its operand, or to the grid of its blocks.
    ///
    /// Sums are in float32, and the result is rounded once. Integer codes of up to 8 bits, with scales
    /// that do not change along a sum of up to 32,768 terms, are summed exactly.
    pub fn scaled_matmul(
        &self,
        rhs: &Tensor,
        scale: &Tensor,
        rhs_scale: &Tensor,
        options: ScaledMatmul,
    ) -> Result<Tensor> {
        const OP: &str = "scaled_matmul";
        self.ensure_matrices(OP, CODES, rhs)?;
        let dtype = options.dtype.unwrap_or(DType::F32);
        ensure!(dtype.is_float(), DType, OP, "the result must be a float, not {dtype}; quantize it afterwards");
        let sides = [self.outer_scale(scale, &options.block, 1)?, rhs.outer_scale(rhs_scale, &options.rhs_block, 2)?];
        // No sum of this many products of bytes can overflow.
        let is_exact = [self, rhs].iter().all(|codes| codes.dtype().is_integer() && codes.dtype().bits() <= 8)
            && sides.iter().all(Option::is_some)
            && self.shape()[self.rank() - 1] <= 1 << 15;
        let operand = |codes: &Tensor, outer: &Option<Tensor>, scale: &Tensor, block: &[usize]| match outer {
            Some(_) if codes.dtype().is_float() => codes.widen(),
            Some(_) => codes.dequantized(OP, &codes.device().ones(&[], DType::F32)?, &Quantization::default()),
            None => codes.dequantized(OP, scale, &Quantization { block: block.into(), zero_point: None }),
        };
        let steps = || {
            let mut product = if is_exact {
                integer_product(self, rhs, [None, None])?.to_dtype(DType::F32)?
            } else {
                operand(self, &sides[0], scale, &options.block)?.matmul(&operand(
                    rhs,
                    &sides[1],
                    rhs_scale,
                    &options.rhs_block,
                )?)?
            };
            for scale in sides.iter().flatten() {
                product = product.mul(scale)?;
            }
            if let Some(bias) = &options.bias {
                bias.ensure_dtype(OP, FLOAT)?;
                product = product.add(bias.to_dtype(DType::F32)?.expand(OP, "the bias", product.shape())?)?;
            }
            product.to_dtype(dtype)
        };
        steps().map_err(|error: crate::Error| error.within(OP))
    }

    /// The scale of this matrix as a factor of the product, if it does not change along the axis
    /// that is summed over, which is `summed` from the end.
    fn outer_scale(&self, scale: &Tensor, block: &[usize], summed: usize) -> Result<Option<Tensor>> {
        const OP: &str = "scaled_matmul";
        self.ensure_scale(OP, scale)?;
        let (blocks, axis) = (Blocks::new(OP, self.shape(), block)?, self.rank() - summed);
        blocks.spread("a scale", scale)?;
        if scale.rank() >= summed && scale.shape()[scale.rank() - summed] != 1 {
            return Ok(None);
        }
        let mut shape = self.layout.shape.clone();
        shape[axis] = 1;
        Blocks::new(OP, &shape, block)?.spread("a scale", &scale.widen()?)?.reshaped(&shape).map(Some)
    }

    /// `linear` with a weight of `[outputs, inputs]` codes, which are decoded inside the product and
    /// never expanded. The result has this tensor's dtype, and the bias that dtype or float32.
    pub fn quantized_linear(
        &self,
        codes: &Tensor,
        scale: &Tensor,
        bias: Option<&Tensor>,
        options: Quantization,
    ) -> Result<Tensor> {
        const OP: &str = "quantized_linear";
        self.float_op(OP, |x| {
            let bias = bias.map(|bias| self.widened(OP, bias)).transpose()?;
            x.linear(&codes.dequantized(OP, scale, &options)?.to_dtype(x.dtype())?, bias.as_ref())
        })
    }

    /// `(self - zero_points.lhs) @ (rhs - zero_points.rhs)` for matrices of small integers, whose two
    /// dtypes may differ. The result is int32: exact, and wrapping.
    pub fn matmul_integer(&self, rhs: &Tensor, zero_points: ZeroPoints) -> Result<Tensor> {
        const OP: &str = "matmul_integer";
        self.ensure_matrices(OP, SMALL_INTEGER, rhs)?;
        let check = |codes: &Tensor, zero: &Option<Tensor>, summed: usize| {
            let mut shape = codes.layout.shape.clone();
            shape[codes.rank() - summed] = 1;
            zero.iter().try_for_each(|zero| codes.alike(OP, zero)?.expand(OP, "a zero point", &shape).map(drop))
        };
        check(self, &zero_points.lhs, 1)?;
        check(rhs, &zero_points.rhs, 2)?;
        integer_product(self, rhs, [zero_points.lhs.as_ref(), zero_points.rhs.as_ref()])
            .map_err(|error| error.within(OP))
    }

    /// `conv1d`, `conv2d` or `conv3d`, by the rank, of small integers less their zero points. Padding
    /// counts as the zero point. The result is int32: exact, and wrapping.
    pub fn conv_integer(&self, weight: &Tensor, zero_points: ZeroPoints, options: Conv) -> Result<Tensor> {
        const OP: &str = "conv_integer";
        self.ensure_matrices(OP, SMALL_INTEGER, weight)?;
        let shape = self.shape();
        ensure!((3..=5).contains(&shape.len()), Shape, OP, "the input {shape:?} must have 3, 4 or 5 axes");
        let zero = |codes: &Tensor, zero: &Option<Tensor>, shape: &[usize]| {
            let Some(zero) = zero else { return Ok(None) };
            let zero = codes.alike(OP, zero)?;
            if zero.len() == 1 { zero.reshaped(&[])? } else { zero }.expand(OP, "a zero point", shape).map(Some)
        };
        let (own, by_channel) =
            (zero(self, &zero_points.lhs, &[])?, zero(weight, &zero_points.rhs, &weight.shape()[..1])?);
        // The operands agree on their sign before the windows are taken, which are never stored.
        let [(x, own), (weight, by_channel)] = of_one_sign([(self, own.as_ref()), (weight, by_channel.as_ref())])?;
        let multiply = |windows: &Tensor, weights: &Tensor, weights_first: bool| {
            let shape =
                if weights_first { [options.groups, weights.shape()[1], 1] } else { [1, 1, weights.shape()[1]] };
            let arranged = |zero: &Tensor| zero.expand(OP, "a zero point", &weight.shape()[..1])?.reshaped(&shape);
            let by_channel = by_channel.as_ref().map(arranged).transpose()?;
            match weights_first {
                true => integer_product(weights, windows, [by_channel.as_ref(), own.as_ref()]),
                false => integer_product(windows, weights, [own.as_ref(), by_channel.as_ref()]),
            }
        };
        let fill = own.clone().map_or_else(|| x.alike(OP, 0), Ok)?;
        x.conv_with(OP, shape.len() - 2, &weight, &options, Multiplier { fill, dtype: DType::I32, multiply: &multiply })
    }

    fn ensure_matrices(&self, op: &'static str, domain: Domain, rhs: &Tensor) -> Result<()> {
        self.ensure_dtype(op, domain)?;
        rhs.ensure_dtype(op, domain)?;
        let (a, b) = (self.shape(), rhs.shape());
        ensure!(a.len() >= 2 && b.len() >= 2, Shape, op, "{a:?} and {b:?} must each have at least two axes");
        self.device().ensure_owns(op, rhs)
    }
}

/// Codes, and the one among them that stands for 0.
type Coded<T> = (T, Option<T>);

/// The same differences from codes that are both signed or both unsigned, as packed dot products need.
fn of_one_sign(operands: [Coded<&Tensor>; 2]) -> Result<[Coded<Tensor>; 2]> {
    let is_mixed = operands[0].0.dtype().compute() != operands[1].0.dtype().compute();
    let signed = |(codes, zero): Coded<&Tensor>| {
        if !is_mixed || codes.dtype().compute() == DType::I32 {
            return Ok((codes.clone(), zero.cloned()));
        }
        let (dtype, half) = if codes.dtype().bits() <= 8 { (DType::I8, 1 << 7) } else { (DType::I16, 1 << 15) };
        let shifted = |codes: &Tensor| codes.to_dtype(DType::I32)?.sub(half)?.to_dtype(dtype);
        Ok((shifted(codes)?, Some(shifted(&zero.cloned().map_or_else(|| codes.alike("matmul_integer", 0), Ok)?)?)))
    };
    Ok([signed(operands[0])?, signed(operands[1])?])
}

/// Multiplies the codes as they are, and takes the zero points off the result: with `k` terms,
/// `(a - x) @ (b - y)` is `a @ b - sum(a) y - x (sum(b) - k y)`.
fn integer_product(lhs: &Tensor, rhs: &Tensor, [own, other]: [Option<&Tensor>; 2]) -> Result<Tensor> {
    let [(lhs, own), (rhs, other)] = of_one_sign([(lhs, own), (rhs, other)])?;
    let (lhs, rhs, other) = (lhs.widen()?, rhs.widen()?, other.map(|zero| zero.widen()).transpose()?);
    let (mut product, mut columns) = (lhs.matmul(&rhs)?, rhs.sum(keep(-2))?);
    if let Some(other) = other {
        product = product.sub(lhs.sum(keep(-1))?.mul(&other)?)?;
        columns = columns.sub(other.mul(lhs.shape()[lhs.rank() - 1])?)?;
    }
    if let Some(own) = own {
        product = product.sub(own.widen()?.mul(columns)?)?;
    }
    product.to_dtype(DType::I32)
}

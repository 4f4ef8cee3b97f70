//! Quantisation: floats as narrow codes, with a scale for the whole tensor, each channel or each block.

use super::args::{Domain, FLOAT, INTEGER, keep};
use crate::{
    DType, Overflow, Result, Tensor,
    error::{ensure, error},
    graph::{Func, Inputs, Op},
    layout::{Layout, Shape, gcd},
};

/// The dtypes of codes: those that are computed in 32 bits, and have a zero.
pub(super) const CODES: Domain =
    |dtype| (INTEGER(dtype) || FLOAT(dtype)) && dtype.bits() <= 32 && dtype != DType::Float8E8M0Fnu;
/// The codes that may have zero points. Float32 holds their differences exactly.
pub(super) const SMALL_INTEGER: Domain = |dtype| INTEGER(dtype) && dtype.bits() <= 16;
const SCALES: Domain = |dtype| FLOAT(dtype) && dtype.bits() <= 32;

/// How scales apply to a tensor.
#[derive(Clone, Debug, Default)]
pub struct Quantization {
    /// The sizes of the blocks that share a scale, on the last axes; 0 is a whole axis, and the last
    /// block of an axis may be short. The scale broadcasts to the grid of these blocks, or by
    /// default to the tensor itself.
    pub block: Vec<usize>,
    /// The integer code that stands for 0, which has the codes' dtype and broadcasts as the scale does.
    pub zero_point: Option<Tensor>,
}

/// How [`Tensor::quantize_dynamic`] chooses scales.
#[derive(Clone, Debug, Default)]
pub struct Calibration {
    /// The sizes of the blocks that share a scale, as in [`Quantization`]: `[0]` gives each row one.
    /// By default the whole tensor has one, of rank 0.
    pub block: Vec<usize>,
    /// The dtype of the scales; float32 by default. They are rounded up, so that nothing is clipped.
    pub scale_dtype: Option<DType>,
}

/// A shape cut into blocks.
pub(super) struct Blocks<'a> {
    op: &'static str,
    shape: &'a [usize],
    /// By axis: the size of a block, and how many there are.
    sizes: Shape,
    pub grid: Shape,
}

impl<'a> Blocks<'a> {
    pub fn new(op: &'static str, shape: &'a [usize], block: &[usize]) -> Result<Self> {
        let leading = shape.len().checked_sub(block.len());
        let leading = leading.ok_or_else(|| error!(Shape, op, "the block {block:?} has more axes than {shape:?}"))?;
        let size = |(axis, &len): (usize, &usize)| match axis.checked_sub(leading).map_or(1, |axis| block[axis]) {
            0 => len.max(1),
            size => size.min(len.max(1)),
        };
        let sizes: Shape = shape.iter().enumerate().map(size).collect();
        Ok(Self { op, shape, grid: shape.iter().zip(&sizes).map(|(len, &size)| len.div_ceil(size)).collect(), sizes })
    }

    /// Repeats a value for each block over that block's elements. The result has them in the order
    /// of the shape, with each axis split in two.
    pub fn spread(&self, what: &str, values: &Tensor) -> Result<Tensor> {
        let Self { op, shape, sizes, grid } = self;
        let mut values = values.expand(op, what, grid).map_err(|_| {
            let given = values.shape();
            error!(Shape, op, "{what} has the shape {given:?}, but {shape:?} in blocks of {sizes:?} needs one that broadcasts to {grid:?}")
        })?;
        if shape.contains(&0) {
            return Ok(values.view(Layout::constant(shape)));
        }
        // Strides cannot express a short block, so there the values are repeated for smaller ones that fit.
        let mut even = sizes.clone();
        for (axis, (&len, size)) in
            shape.iter().zip(&mut even).enumerate().filter(|(_, (len, size))| *len % **size != 0)
        {
            let part = gcd(len, *size);
            values = values.take(&[(axis, values.device().iota(len / part)?.div(*size / part)?)])?;
            *size = part;
        }
        let axes = values.layout.axes().zip(even).flat_map(|(blocks, size)| [blocks, (size, 0)]);
        Ok(values.view(Layout::from_axes(axes, values.layout.offset)))
    }

    /// `x` with each axis split into its blocks and their elements, which are the odd axes. Zeros fill short blocks.
    fn split(&self, x: &Tensor) -> Result<Tensor> {
        let axes = || self.grid.iter().zip(&self.sizes);
        let short: Vec<_> =
            axes().zip(self.shape).map(|((count, size), len)| [0, (count * size - len) as isize]).collect();
        let padded = if short.iter().all(|amounts| *amounts == [0, 0]) { x } else { &x.pad(&short, 0)? };
        padded.reshaped(&axes().flat_map(|(&count, &size)| [count, size]).collect::<Shape>())
    }
}

impl Tensor {
    /// The codes of `dtype` for these floats: `self / scale + zero_point`, rounded to the nearest even
    /// code, and clipped to the finite ones. An integer code of NaN is 0.
    pub fn quantize(&self, scale: &Tensor, dtype: DType, options: Quantization) -> Result<Tensor> {
        self.quantized("quantize", scale, dtype, &options)
    }

    /// The float32s that these codes stand for: `(self - zero_point) * scale`.
    ///
    /// The result is like a view. Products, convolutions, attention and gathers decode it as they go,
    /// so it takes no memory unless it is itself read or evaluated.
    pub fn dequantize(&self, scale: &Tensor, options: Quantization) -> Result<Tensor> {
        self.dequantized("dequantize", scale, &options)
    }

    /// Codes of a float or signed `dtype`, and the scales that take each block's greatest size to the
    /// greatest code. A block with a NaN or an infinity gets a scale that is not finite.
    pub fn quantize_dynamic(&self, dtype: DType, options: Calibration) -> Result<(Tensor, Tensor)> {
        const OP: &str = "quantize_dynamic";
        let greatest = match (dtype.integer_range(), dtype.float_info()) {
            (Some([0, _]), _) => Err(error!(DType, OP, "{dtype} has no negative codes; use quantize_dynamic_affine"))?,
            (Some([_, greatest]), _) => greatest as f64,
            (_, info) => info.map_or(1.0, |info| info.max),
        };
        let scale = self.per_block(OP, &options, |x, axes| x.abs()?.max(keep(axes)))?.div(greatest)?;
        let scale = scale.rounded_up(OP, options.scale_dtype)?;
        Ok((self.quantized(OP, &scale, dtype, &Quantization { block: options.block, zero_point: None })?, scale))
    }

    /// Codes of an integer `dtype`, with the scales and zero points that spread each block's range,
    /// and 0, over all the codes.
    pub fn quantize_dynamic_affine(&self, dtype: DType, options: Calibration) -> Result<(Tensor, Tensor, Tensor)> {
        const OP: &str = "quantize_dynamic_affine";
        let [least, greatest] = dtype.integer_range().ok_or_else(|| {
            error!(DType, OP, "only integer codes have zero points; use quantize_dynamic for {dtype}")
        })?;
        let steps = (greatest - least) as f64;
        let low = self.per_block(OP, &options, |x, axes| x.min(keep(axes))?.minimum(0))?;
        let high = self.per_block(OP, &options, |x, axes| x.max(keep(axes))?.maximum(0))?;
        // The halves are exact, and their difference cannot overflow.
        let scale = high.mul(0.5)?.sub(low.mul(0.5)?)?.div(steps / 2.0)?.rounded_up(OP, options.scale_dtype)?;
        let zero = low.div(scale.to_dtype(low.dtype())?)?.rsub(least as f64)?.round()?.to_dtype(dtype)?;
        let options = Quantization { block: options.block, zero_point: Some(zero.clone()) };
        Ok((self.quantized(OP, &scale, dtype, &options)?, scale, zero))
    }

    fn quantized(&self, op: &'static str, scale: &Tensor, dtype: DType, options: &Quantization) -> Result<Tensor> {
        self.ensure_dtype(op, FLOAT)?;
        let (x, parts) = (self.widen()?, self.scaling(op, scale, dtype, options)?);
        let part = |index: usize| parts[index].reshaped(self.shape())?.to_dtype(x.dtype());
        let scaled = x.div(part(0)?)?;
        let codes = match parts.len() {
            _ if dtype.is_float() => scaled.to_dtype_with(dtype, Overflow::Saturate),
            1 => scaled.round()?.to_dtype(dtype),
            _ => scaled.round()?.add(part(1)?)?.to_dtype(dtype),
        };
        Ok(codes?.without_gradient(op, &[self, scale]))
    }

    pub(super) fn dequantized(&self, op: &'static str, scale: &Tensor, options: &Quantization) -> Result<Tensor> {
        self.ensure_dtype(op, CODES)?;
        let inputs: Inputs =
            [self.clone()].into_iter().chain(self.scaling(op, scale, self.dtype(), options)?).collect();
        Tensor::primitive(self.device(), Op::Map(Func::Dequantize), inputs, self.shape(), DType::F32)
    }

    /// The scale and any zero point for `codes`, checked, and [spread](Blocks::spread) over this tensor.
    fn scaling(&self, op: &'static str, scale: &Tensor, codes: DType, options: &Quantization) -> Result<Inputs> {
        ensure!(CODES(codes), DType, op, "codes must be integers or floats of up to 32 bits with a zero, not {codes}");
        self.ensure_scale(op, scale)?;
        let blocks = Blocks::new(op, self.shape(), &options.block)?;
        let mut parts = Inputs::from_iter([blocks.spread("the scale", scale)?]);
        if let Some(zero) = &options.zero_point {
            self.device().ensure_owns(op, zero)?;
            ensure!(
                SMALL_INTEGER(codes),
                DType,
                op,
                "only integer codes of up to 16 bits have zero points, not {codes}"
            );
            let given = zero.dtype();
            ensure!(
                given == codes,
                DType,
                op,
                "the zero point is {given} and the codes {codes}; convert it with to_dtype"
            );
            parts.push(blocks.spread("the zero point", zero)?);
        }
        Ok(parts)
    }

    pub(super) fn ensure_scale(&self, op: &'static str, scale: &Tensor) -> Result<()> {
        let dtype = scale.dtype();
        ensure!(
            SCALES(dtype),
            DType,
            op,
            "a scale must be a float of up to 32 bits, not {dtype}; convert it with to_dtype"
        );
        self.device().ensure_owns(op, scale)
    }

    /// Reduces each block to one value, in the compute type.
    fn per_block(
        &self,
        op: &'static str,
        options: &Calibration,
        reduce: fn(&Tensor, &[isize]) -> Result<Tensor>,
    ) -> Result<Tensor> {
        self.ensure_dtype(op, FLOAT)?;
        let is_whole = options.block.is_empty();
        let blocks =
            Blocks::new(op, self.shape(), &if is_whole { vec![0; self.rank()] } else { options.block.clone() })?;
        let (x, grid) = (self.widen()?, if is_whole { &[][..] } else { &blocks.grid });
        if x.is_empty() {
            return x.device().zeros(grid, x.dtype());
        }
        let within: Vec<isize> = (0..self.rank() as isize).map(|axis| 2 * axis + 1).collect();
        reduce(&blocks.split(&x)?, &within)?.reshaped(grid)
    }

    /// Scales as the least values of `dtype` that are no smaller, and are above 0.
    fn rounded_up(&self, op: &'static str, dtype: Option<DType>) -> Result<Tensor> {
        let dtype = dtype.unwrap_or(DType::F32);
        let suits = SCALES(dtype) && dtype.float_info().is_some_and(|info| info.has_nan);
        ensure!(suits, DType, op, "the scale dtype must be a float of up to 32 bits that has NaN, not {dtype}");
        let exact = self.maximum(f32::MIN_POSITIVE)?;
        if dtype == exact.dtype() {
            return Ok(exact);
        }
        // After the greatest finite value comes the code of infinity or NaN.
        let nearest = exact.to_dtype(dtype)?;
        nearest.to_dtype(exact.dtype())?.lt(&exact)?.where_cond(nearest.codes()?.add(1)?.decoded(dtype)?, nearest)
    }
}

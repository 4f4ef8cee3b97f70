//! Makes tensors from data and from formulas.

use super::args::{NUMBER, ensure_choice};
use crate::{
    DType, Device, Element, Error, Result, Scalar, Tensor, Upload,
    dtype::Kind,
    error::{ensure, error},
    graph::{Inputs, Node, Op},
    layout::Layout,
    tensor::check_shape,
    text,
    upload::ensure_size,
};

/// An element, or arrays, slices and vectors of them nested to any depth.
pub trait Nested {
    /// The type at the bottom.
    type Element: Element;

    /// Appends the elements to `flat`. `shape` grows by the sizes met first at each `depth`, and
    /// later ones have to match those.
    #[doc(hidden)]
    fn flatten(&self, depth: usize, shape: &mut Vec<usize>, flat: &mut Vec<Self::Element>) -> Result<()>;
}

impl<T: Element> Nested for T {
    type Element = T;

    fn flatten(&self, _: usize, _: &mut Vec<usize>, flat: &mut Vec<T>) -> Result<()> {
        flat.push(*self);
        Ok(())
    }
}

macro_rules! nested_lists {
    ($([$($generics:tt)*] $list:ty,)*) => {$(
        impl<$($generics)*> Nested for $list {
            type Element = T::Element;

            fn flatten(&self, depth: usize, shape: &mut Vec<usize>, flat: &mut Vec<T::Element>) -> Result<()> {
                if shape.len() == depth {
                    shape.push(self.len());
                }
                let (first, found) = (shape[depth], self.len());
                ensure!(first == found, Shape, "tensor", "the data is ragged: axis {depth} has rows of {first} and of {found}");
                self.iter().try_for_each(|item| item.flatten(depth + 1, shape, flat))
            }
        }
    )*};
}

nested_lists! {
    [T: Nested, const N: usize] [T; N],
    [T: Nested] &[T],
    [T: Nested] Vec<T>,
}

impl Device {
    /// A tensor of nested arrays, slices or vectors, whose nesting gives the shape.
    pub fn tensor(&self, data: impl Nested) -> Result<Tensor> {
        let (mut shape, mut flat) = (Vec::new(), Vec::new());
        data.flatten(0, &mut shape, &mut flat)?;
        self.from_slice(&flat, &shape).map_err(|error| error.within("tensor"))
    }

    /// A tensor of `shape` from its elements in row-major order.
    pub fn from_slice<T: Element>(&self, data: &[T], shape: &[usize]) -> Result<Tensor> {
        const OP: &str = "from_slice";
        check_shape(OP, shape)?;
        let (found, len) = (data.len(), shape.iter().product::<usize>());
        ensure!(found == len, Shape, OP, "the shape {shape:?} needs {len} elements, but the data has {found}");
        self.from_bytes(bytemuck::cast_slice(data), shape, T::DTYPE).map_err(|error| error.within(OP))
    }

    /// A tensor of `shape` from its elements in row-major order, as little-endian bytes. Elements of
    /// 2 or 4 bits are packed from the low end of each byte, and those of 6 bits take a byte each.
    /// Each string comes after its length in bytes, as a uint32.
    pub fn from_bytes(&self, bytes: &[u8], shape: &[usize], dtype: DType) -> Result<Tensor> {
        const OP: &str = "from_bytes";
        if dtype.kind() == Kind::Text {
            return self.text(OP, &text::split(OP, bytes)?, shape, dtype);
        }
        ensure_size(OP, shape, dtype, bytes.len() as u64)?;
        let mut upload = Upload::new(OP, self, shape, dtype)?;
        upload.write(bytes)?;
        upload.finish()
    }

    /// A tensor with `value` everywhere. It takes no memory until it is updated or made contiguous.
    pub fn full(&self, shape: &[usize], value: impl Into<Scalar>, dtype: DType) -> Result<Tensor> {
        check_shape("full", shape)?;
        Ok(self.scalar("full", value.into(), dtype)?.view(Layout::constant(shape)))
    }

    /// A tensor of zeros.
    pub fn zeros(&self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        self.full(shape, 0, dtype).map_err(|error| error.within("zeros"))
    }

    /// A tensor of ones.
    pub fn ones(&self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        self.full(shape, 1, dtype).map_err(|error| error.within("ones"))
    }

    /// The int32s from 0 to `len - 1`.
    pub fn iota(&self, len: usize) -> Result<Tensor> {
        check_shape("iota", &[len])?;
        Tensor::primitive(self, Op::Iota, Inputs::new(), &[len], DType::I32)
    }

    /// The numbers from `start` up to but not including `end`, `step` apart.
    pub fn arange(
        &self,
        start: impl Into<Scalar>,
        end: impl Into<Scalar>,
        step: impl Into<Scalar>,
        dtype: DType,
    ) -> Result<Tensor> {
        const OP: &str = "arange";
        let (start, end, step) = (start.into(), end.into(), step.into());
        let rounded = ((end.to_f64() - start.to_f64()) / step.to_f64()).ceil();
        ensure!(rounded.is_finite(), Argument, OP, "cannot count from {start} to {end} in steps of {step}");
        // An unsigned dtype cannot hold a negative step, so a falling range subtracts.
        let falling = step.to_f64() < 0.0;
        let size =
            if let Scalar::Int(step) = step { Scalar::Int(step.saturating_abs()) } else { step.to_f64().abs().into() };
        // Large integers that are close together would be equal as floats.
        let exact = || {
            let ([start, end], size) =
                (if falling { [end, start] } else { [start, end] }.map(Scalar::to_integer), size.to_integer()?);
            Some(end?.checked_sub(start?)?.max(0).unsigned_abs().div_ceil(size.unsigned_abs()) as f64)
        };
        let steps = exact().unwrap_or(rounded);
        ensure_choice(OP, NUMBER, dtype)?;
        let values = || {
            let distance = self.iota(steps as usize)?.to_dtype(dtype.compute())?.mul(size)?;
            let last = start
                .to_integer()
                .zip(step.to_integer())
                .map(|(start, step)| start.saturating_add(step.saturating_mul(steps as i128 - 1)));
            if dtype.is_integer() && steps > 0.0 {
                [start, last.map_or(step, Scalar::Int)]
                    .into_iter()
                    .try_for_each(|value| self.scalar(OP, value, dtype).map(drop))?;
            }
            if falling { distance.rsub(start) } else { distance.add(start) }?.to_dtype(dtype)
        };
        values().map_err(|error: Error| error.within(OP))
    }

    /// `count` evenly spaced numbers from `start` to `end`, both included. Integers are truncated.
    pub fn linspace(&self, start: f64, end: f64, count: usize, dtype: DType) -> Result<Tensor> {
        const OP: &str = "linspace";
        ensure_choice(OP, NUMBER, dtype)?;
        let (last, working) = (count.saturating_sub(1), if dtype.is_float() { dtype.compute() } else { DType::F64 });
        // Each half is counted from its own end, so that both ends are exact.
        let values = || {
            let position = self.iota(count)?;
            let distance = |steps: &Tensor| steps.to_dtype(working)?.mul((end - start) / last.max(1) as f64);
            position
                .le(last / 2)?
                .where_cond(distance(&position)?.add(start)?, distance(&position.rsub(last)?)?.rsub(end)?)?
                .to_dtype(dtype)
        };
        values().map_err(|error| error.within(OP))
    }

    /// A matrix with ones on its diagonal, and zeros elsewhere.
    pub fn eye(&self, rows: usize, columns: usize, dtype: DType) -> Result<Tensor> {
        let values =
            || self.iota(rows)?.reshaped(&[rows, 1])?.eq(self.iota(columns)?)?.where_cond(self.ones(&[], dtype)?, 0);
        values().map_err(|error| error.within("eye"))
    }

    /// A rank-0 tensor whose value reaches kernels as a parameter, not in a buffer. Raw bits and
    /// text have only a zero, which for text is empty.
    pub(super) fn scalar(&self, op: &'static str, value: Scalar, dtype: DType) -> Result<Tensor> {
        let refusal = || error!(DType, op, "{dtype} cannot hold the scalar {value}; choose a dtype that can");
        let real = |value: Scalar, dtype: DType| {
            Ok(Tensor::new(Node::scalar(self, dtype, value.bits(dtype).ok_or_else(refusal)?), Layout::default()))
        };
        match dtype.kind() {
            Kind::Complex(part) => real(value.parts()[0], part)?.complex(real(value.parts()[1], part)?),
            Kind::Raw | Kind::Text if value.to_integer() != Some(0) => Err(refusal()),
            Kind::Raw => self.zeros(&[dtype.count_cells(op, 1)?], DType::U8)?.joined_as(dtype),
            Kind::Text => self.text(op, &[b""], &[], dtype),
            Kind::Bool | Kind::Signed | Kind::Unsigned | Kind::Float(_) => real(value, dtype),
        }
    }
}

impl Tensor {
    /// A tensor of this shape and dtype with `value` everywhere.
    pub fn full_like(&self, value: impl Into<Scalar>) -> Result<Tensor> {
        self.device().full(self.shape(), value, self.dtype()).map_err(|error| error.within("full_like"))
    }

    /// An int32 tensor with a new last axis of `classes`, which is 1 at each element's index and 0 elsewhere.
    pub fn one_hot(&self, classes: usize) -> Result<Tensor> {
        const OP: &str = "one_hot";
        ensure!(classes > 0, Argument, OP, "there must be at least one class");
        let values = || {
            self.checked(OP, self, 0, classes - 1)?
                .unsqueeze(-1)?
                .eq(self.device().iota(classes)?)?
                .to_dtype(DType::I32)
        };
        values().map_err(|error| error.within(OP))
    }

    /// Zeros of this shape and dtype.
    pub fn zeros_like(&self) -> Result<Tensor> {
        self.full_like(0)
    }

    /// Ones of this shape and dtype.
    pub fn ones_like(&self) -> Result<Tensor> {
        self.full_like(1)
    }
}

//! Makes tensors from data and from formulas.

use std::{borrow::Cow, sync::Arc};

use crate::{
    DType, Device, Element, Result, Scalar, Tensor,
    error::ensure,
    graph::{Inputs, Node, Op},
    layout::Layout,
    memory::Value,
    tensor::check_shape,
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

    /// A tensor of `shape` from its elements in row-major order, as little-endian bytes.
    pub fn from_bytes(&self, bytes: &[u8], shape: &[usize], dtype: DType) -> Result<Tensor> {
        const OP: &str = "from_bytes";
        check_shape(OP, shape)?;
        let layout = Layout::dense(shape);
        let (found, needed) = (bytes.len() as u64, dtype.bytes(layout.len()));
        ensure!(found == needed, Shape, OP, "{dtype} {shape:?} takes {needed} bytes, but the data has {found}");
        if bytes.is_empty() {
            return self.zeros(shape, dtype);
        }
        let bytes = match dtype {
            DType::Bool => Cow::Owned(bytes.iter().map(|&byte| byte.min(1)).collect()),
            _ => Cow::Borrowed(bytes),
        };
        let (memory, health) = self.backend().upload(&bytes).map_err(|error| error.within(OP))?;
        self.counters().uploads.add(1);
        Ok(Tensor { node: Node::ready(self, dtype, layout.len(), Value { memory: Arc::new(memory), health }), layout })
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
        let steps = ((end.to_f64() - start.to_f64()) / step.to_f64()).ceil();
        ensure!(steps.is_finite(), Argument, OP, "cannot count from {start} to {end} in steps of {step}");
        // An unsigned dtype cannot hold a negative step, so a falling range subtracts.
        let falling = step.to_f64() < 0.0;
        let size = Scalar::Float(step.to_f64().abs());
        self.zeros(&[], dtype)?.compound(OP, super::args::NUMBER, |zero| {
            let distance = self.iota(steps as usize)?.to_dtype(zero.dtype())?.mul(size)?;
            if falling { distance.rsub(start) } else { distance.add(start) }
        })
    }

    /// A rank-0 tensor whose value reaches kernels as a parameter, not in a buffer.
    pub(super) fn scalar(&self, op: &'static str, value: Scalar, dtype: DType) -> Result<Tensor> {
        Ok(Tensor { node: Node::scalar(self, dtype, value.bits(op, dtype)?), layout: Layout::default() })
    }
}

impl Tensor {
    /// A tensor of this shape and dtype with `value` everywhere.
    pub fn full_like(&self, value: impl Into<Scalar>) -> Result<Tensor> {
        self.device().full(self.shape(), value, self.dtype()).map_err(|error| error.within("full_like"))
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

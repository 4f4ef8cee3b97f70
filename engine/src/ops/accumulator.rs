//! What the results of a contraction, a convolution or a pooling are gathered in.

use super::{
    args::{ANY, Domain},
    labelled::Labelled,
};
use crate::{DType, Result, Tensor, graph::Func, tensor::check_shape};

/// The dtype that an op works in, and the value that it starts from.
#[derive(Clone, Debug, Default)]
pub struct Accumulator {
    /// The dtype of the result, to which every operand is converted; by default that of `initial`, or
    /// else the one that the operands share. A narrow float is summed in float32, and rounded once.
    pub dtype: Option<DType>,
    /// What the result starts from. It broadcasts to the result.
    pub initial: Option<Tensor>,
}

impl Accumulator {
    /// Converts the operands to the result's dtype, and returns that. One that is computed in it anyway
    /// stays narrow, for a kernel to read as it lies.
    pub(super) fn convert(&self, op: &'static str, domain: Domain, operands: &mut [Labelled]) -> Result<DType> {
        let (chosen, first) = (self.dtype.or(self.initial.as_ref().map(Tensor::dtype)), operands[0].tensor.clone());
        let dtype = chosen.unwrap_or(first.dtype());
        for Labelled { tensor, .. } in operands {
            if chosen.is_none() {
                first.ensure_alike(op, tensor)?;
            } else if tensor.dtype().compute() != dtype {
                *tensor = tensor.to_dtype(dtype)?;
            }
            tensor.ensure_dtype(op, domain)?;
        }
        Ok(dtype)
    }

    /// Joins `total` and the initial value with `func`, rounds to `dtype`, and gives the axes of `output`. It works
    /// in the order of memory, so that it is part of the kernel that makes `total`.
    pub(super) fn finish(
        &self,
        op: &'static str,
        func: Func,
        total: &Labelled,
        dtype: DType,
        output: &[u8],
    ) -> Result<Tensor> {
        let (mut total, shape) = (total.in_memory_order(), total.sizes(output));
        check_shape(op, &shape)?;
        if let Some(initial) = &self.initial {
            let tensor = initial.to_dtype(dtype)?.widen()?.expand(op, "the initial value", &shape)?;
            let initial = Labelled { tensor, labels: output.into() }.along(&total.labels);
            total.tensor = total.tensor.widen()?.binary(op, ANY, func, initial.into())?;
        }
        total.tensor = total.tensor.to_dtype(dtype)?;
        Ok(total.along(output))
    }
}

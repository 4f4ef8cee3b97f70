//! The random numbers of MLIR's `linalg.fill_rng_2d`.

use crate::{DType, Device, Result, Tensor, error::ensure, tensor::check_shape};

impl Device {
    /// Floats from `low` to `high`, exactly as MLIR's `fill_rng_2d` has them: a step of a linear congruential
    /// generator for each coordinate, from `seed`. They are far from independent, so use them only to match it.
    pub fn uniform_lcg(&self, shape: &[usize], seed: i32, low: f64, high: f64, dtype: DType) -> Result<Tensor> {
        const OP: &str = "uniform_lcg";
        ensure!(dtype.is_float(), DType, OP, "the result must be a float, not {dtype}");
        check_shape(OP, shape)?;
        let step =
            |state: Tensor, &size: &usize| state.unsqueeze(-1)?.add(self.iota(size)?)?.mul(1_103_515_245)?.add(12_345);
        let state = shape.iter().try_fold(self.full(&[], seed, DType::I32)?, step)?;
        // MLIR's own rounding of 2^-32.
        let scale = (high - low) * 2.328_306_4e-10;
        state.to_dtype(DType::F64)?.add(i32::MAX)?.mul(scale)?.add(low)?.to_dtype(dtype)
    }
}

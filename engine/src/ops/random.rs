//! Random numbers. A key is a uint64 tensor of one element, and each number is a function of the key
//! and of its own position. So drawing fuses like any map, and gives the same bits on every device.
//!
//! A key gives the same numbers each time. Use it once, and derive others with `fold_in` or `split_key`.

use super::args::{Domain, FLOAT, INTEGER, Operand, ensure_choice};
use crate::{
    DType::{self, F32, F64, I32, I64, U32, U64},
    Device, Result, Scalar, Tensor,
    error::{ensure, error},
    graph::Func,
    tensor::check_shape,
};

impl Device {
    /// The key of a seed from 0 to 2^64 - 1, for the ops that draw random numbers.
    pub fn random_key(&self, seed: impl Into<Scalar>) -> Result<Tensor> {
        self.scalar("random_key", seed.into(), U64)
    }
}

impl Tensor {
    /// A new key for each value of `data`, which is a number or a tensor of integers, such as a step count.
    pub fn fold_in(&self, data: impl Into<Operand>) -> Result<Tensor> {
        const OP: &str = "fold_in";
        let data = match data.into() {
            Operand::Tensor(data) => data.ensure_dtype(OP, INTEGER).and_then(|()| data.to_dtype(U64))?.into(),
            number => number,
        };
        self.key(OP)?.binary(OP, INTEGER, Func::Threefry, data)
    }

    /// `count` new keys: those that `fold_in` gives for 0, 1, 2 and so on.
    pub fn split_key(&self, count: usize) -> Result<Vec<Tensor>> {
        const OP: &str = "split_key";
        self.random_bits(OP, &[count])?.unbind(0).map_err(|error| error.within(OP))
    }

    /// Floats from this key, spread evenly from `low` up to but not including `high`.
    pub fn uniform(&self, shape: &[usize], low: f64, high: f64, dtype: DType) -> Result<Tensor> {
        const OP: &str = "uniform";
        ensure!(low <= high && (high - low).is_finite(), Argument, OP, "cannot draw from {low} to {high}");
        self.draw(OP, shape, FLOAT, dtype, &|bits| {
            let values = bits.fractions(dtype.compute())?.mul(high - low)?.add(low)?.to_dtype(dtype)?;
            // Values that round up to `high` make up for those that would have rounded up to `low`.
            values.lt(high)?.where_cond(&values, low)
        })
    }

    /// Floats from this key with a normal distribution. `mean` and `std` broadcast to `shape`.
    ///
    /// The deviates are worked out in fixed point, to about float32's precision, and reach 6.6 `std`.
    pub fn normal(
        &self,
        shape: &[usize],
        mean: impl Into<Operand>,
        std: impl Into<Operand>,
        dtype: DType,
    ) -> Result<Tensor> {
        const OP: &str = "normal";
        let (mean, std) = (mean.into(), std.into());
        if let Operand::Scalar(std) = std {
            ensure!(std.to_f64() >= 0.0, Argument, OP, "the standard deviation {std} must be at least 0");
        }
        self.draw(OP, shape, FLOAT, dtype, &|bits| {
            let fixed = Tensor::map(OP, Func::Normal, [bits.clone()], I64)?;
            let deviates = fixed.to_dtype(dtype.compute())?.mul(((1u64 << 55) as f64).recip())?;
            let like = deviates.to_dtype(dtype)?;
            deviates.mul(like.companion(OP, "std", &std)?)?.add(like.companion(OP, "the mean", &mean)?)?.to_dtype(dtype)
        })
    }

    /// Integers from this key, from `low` up to but not including `high`.
    ///
    /// Their chances are equal to within one part in `2^64 / (high - low)`.
    pub fn randint(
        &self,
        shape: &[usize],
        low: impl Into<Scalar>,
        high: impl Into<Scalar>,
        dtype: DType,
    ) -> Result<Tensor> {
        const OP: &str = "randint";
        let (low, high) = (low.into(), high.into());
        self.draw(OP, shape, INTEGER, dtype, &|bits| {
            let [least, greatest] = dtype.integer_range().unwrap_or_default();
            let fits = |&(low, high): &(i128, i128)| least <= low && low < high && high <= greatest + 1;
            let (low, high) = low.to_integer().zip(high.to_integer()).filter(fits).ok_or_else(|| {
                error!(Argument, OP, "{low} to {high} must be a range of {dtype} with at least one value")
            })?;
            let offsets = u64::try_from(high - low).map_or(Ok(bits.clone()), |count| bits.fmod(count))?;
            offsets.add(low as u64)?.to_dtype(dtype)
        })
    }

    /// Bools from this key, each true with the `probability`, which broadcasts to `shape`.
    pub fn bernoulli(&self, shape: &[usize], probability: impl Into<Operand>) -> Result<Tensor> {
        const OP: &str = "bernoulli";
        let probability = probability.into();
        let dtype = match &probability {
            Operand::Tensor(tensor) => tensor.dtype(),
            Operand::Scalar(chance) => ensure_share(OP, "probability", chance.to_f64()).map(|()| F32)?,
        };
        self.draw(OP, shape, FLOAT, dtype, &|bits| {
            let fractions = bits.fractions(dtype.compute())?;
            fractions.lt(fractions.to_dtype(dtype)?.companion(OP, "the probability", &probability)?)
        })
    }

    /// The int32s from 0 to `len - 1`, in an order that this key decides.
    pub fn randperm(&self, len: usize) -> Result<Tensor> {
        const OP: &str = "randperm";
        let key = self.key(OP)?;
        check_shape(OP, &[len])?;
        let inputs = [key.clone(), self.device().iota(len)?.to_dtype(U64)?, key.alike(OP, len)?];
        Tensor::map(OP, Func::Shuffle, inputs, U64)?.to_dtype(I32)
    }

    /// Zeroes each element with the probability `rate`, and divides the others by `1 - rate`.
    ///
    /// Those that stay are where `key.bernoulli(shape, 1 - rate)` is true.
    pub fn dropout(&self, key: &Tensor, rate: f64) -> Result<Tensor> {
        const OP: &str = "dropout";
        ensure_share(OP, "rate", rate)?;
        self.float_op(OP, |x| {
            let stays = key.bernoulli(x.shape(), 1.0 - rate)?;
            let scale = if rate < 1.0 { (1.0 - rate).recip() } else { 0.0 };
            if rate == 0.0 { Ok(x.clone()) } else { stays.where_cond(x.mul(scale)?, 0) }
        })
    }

    /// This tensor as a key of rank 0.
    fn key(&self, op: &'static str) -> Result<Tensor> {
        let (dtype, shape) = (self.dtype(), self.shape());
        ensure!(dtype == U64, DType, op, "a key is uint64, not {dtype}; make one with random_key");
        ensure!(self.len() == 1, Shape, op, "a key is one element, not a tensor of {shape:?}");
        self.reshaped(&[])
    }

    /// A uint64 for each position of `shape`.
    fn random_bits(&self, op: &'static str, shape: &[usize]) -> Result<Tensor> {
        check_shape(op, shape)?;
        self.key(op)?.fold_in(self.device().iota(shape.iter().product())?.reshaped(shape)?)
    }

    /// An op that makes values of `dtype` out of random bits.
    fn draw(
        &self,
        op: &'static str,
        shape: &[usize],
        domain: Domain,
        dtype: DType,
        steps: &dyn Fn(&Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        ensure_choice(op, domain, dtype)?;
        steps(&self.random_bits(op, shape)?).map_err(|error| error.within(op))
    }

    /// Random bits as the fraction of a float from 1 to 2, less 1. No step of that rounds.
    fn fractions(&self, dtype: DType) -> Result<Tensor> {
        let codes = match dtype {
            F64 => self.right_shift(12)?.bitwise_or(1f64.to_bits()),
            _ => self.right_shift(32)?.bitwise_xor(self)?.to_dtype(U32)?.right_shift(9)?.bitwise_or(1f32.to_bits()),
        };
        codes?.decoded(dtype)?.sub(1)
    }
}

/// Checks that an argument lies between 0 and 1.
pub(super) fn ensure_share(op: &'static str, name: &str, value: f64) -> Result<()> {
    ensure!((0.0..=1.0).contains(&value), Argument, op, "the {name} {value} must lie between 0 and 1");
    Ok(())
}

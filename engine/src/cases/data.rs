//! Seeded inputs, the same on every device.

use futures_util::FutureExt;

use crate::{DType, Device, Result, Span, Tensor};

/// What kind of values an input holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fill {
    /// Floats between -1 and 1; integers between -4 and 4.
    Unit,
    /// Floats between 0.5 and 1.5; integers between 1 and 4.
    Positive,
    /// Whole numbers from the first bound up to but not including the second.
    Whole(i32, i32),
    /// Everyday values mixed with both zeros, infinities, NaN and the extremes.
    Wild,
}

const SPECIAL_FLOATS: [f32; 14] =
    [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, -2.5, 100.0, -100.0, 1e-20, -1e30, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
const SPECIAL_INTEGERS: [i32; 8] = [0, 1, -1, 2, i32::MAX, i32::MIN, (1 << 24) + 1, 0x0101_0101];

/// A source of tensors on one device.
pub struct Data {
    device: Device,
    /// For any other choices that a case makes.
    pub rng: fastrand::Rng,
}

impl Data {
    /// Data that depends only on `seed`.
    pub fn new(device: &Device, seed: &str) -> Self {
        let seed = seed.bytes().fold(0u64, |hash, byte| hash.wrapping_mul(0x0100_0000_01b3) ^ u64::from(byte));
        Self { device: device.clone(), rng: fastrand::Rng::with_seed(seed) }
    }

    /// The device that the tensors are on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// A stored, dense tensor.
    pub fn tensor(&mut self, shape: &[usize], dtype: DType, fill: Fill) -> Result<Tensor> {
        let host = self.on_host(shape, dtype, fill)?;
        self.upload(&host)
    }

    /// The values that [`tensor`](Self::tensor) would give, as a view that is transposed, reversed
    /// and offset within a larger stored tensor.
    pub fn view(&mut self, shape: &[usize], dtype: DType, fill: Fill) -> Result<Tensor> {
        let host = self.on_host(shape, dtype, fill)?;
        if shape.is_empty() {
            return self.upload(&host);
        }
        let turned = host.transpose(0, -1)?.flip(&[0])?;
        let stored = self.upload(&Tensor::concat(&[&turned.slice(-1, ..1)?, &turned], -1)?)?;
        stored.slice(-1, Span::from(1..))?.flip(&[0])?.transpose(0, -1)
    }

    /// Float32 values between -1 and 1.
    pub fn floats(&mut self, shape: &[usize]) -> Result<Tensor> {
        self.tensor(shape, DType::F32, Fill::Unit)
    }

    /// A number below `count`. It is drawn as 32 bits, so that wasm32 draws the same one.
    pub fn below(&mut self, count: usize) -> usize {
        self.rng.u32(..count as u32) as usize
    }

    fn on_host(&mut self, shape: &[usize], dtype: DType, fill: Fill) -> Result<Tensor> {
        let (len, host) = (shape.iter().product(), Device::cpu());
        let wide = if dtype.is_float() {
            host.from_slice(&(0..len).map(|_| self.float(fill)).collect::<Vec<_>>(), shape)
        } else {
            let fill = if dtype == DType::Bool { Fill::Whole(0, 2) } else { fill };
            host.from_slice(&(0..len).map(|_| self.integer(fill)).collect::<Vec<_>>(), shape)
        };
        wide?.to_dtype(dtype)
    }

    fn upload(&self, host: &Tensor) -> Result<Tensor> {
        host.transfer(&self.device).now_or_never().expect("the CPU reads at once")
    }

    fn float(&mut self, fill: Fill) -> f32 {
        match fill {
            Fill::Unit => 2.0 * self.rng.f32() - 1.0,
            Fill::Positive => self.rng.f32() + 0.5,
            Fill::Whole(..) => self.integer(fill) as f32,
            Fill::Wild if self.rng.bool() => SPECIAL_FLOATS[self.below(SPECIAL_FLOATS.len())],
            Fill::Wild => 8.0 * self.rng.f32() - 4.0,
        }
    }

    fn integer(&mut self, fill: Fill) -> i32 {
        match fill {
            Fill::Unit => self.rng.i32(-4..=4),
            Fill::Positive => self.rng.i32(1..=4),
            Fill::Whole(low, high) => self.rng.i32(low..high),
            Fill::Wild if self.rng.bool() => SPECIAL_INTEGERS[self.below(SPECIAL_INTEGERS.len())],
            Fill::Wild => self.rng.i32(-9..=9),
        }
    }
}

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

/// The first `TAME` are all that complex numbers get: C gives their arithmetic on the others special rules.
const SPECIAL_FLOATS: [f64; 15] = [
    0.0,
    1.0,
    -1.0,
    2.0,
    0.5,
    -2.5,
    -0.0,
    100.0,
    -100.0,
    1e-20,
    -1e30,
    1e300,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];
const TAME: usize = 6;
/// A narrower integer gets their low bits.
const SPECIAL_INTEGERS: [i64; 12] =
    [0, 1, -1, 2, 0x80, 0x7fff, 0x7fff_ffff, 0x8000_0000, (1 << 24) + 1, 0x0101_0101_0101_0101, i64::MAX, i64::MIN];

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
        let specials = if dtype.is_complex() { &SPECIAL_FLOATS[..TAME] } else { &SPECIAL_FLOATS };
        let mut floats = || host.from_slice(&(0..len).map(|_| self.float(fill, specials)).collect::<Vec<_>>(), shape);
        match dtype {
            DType::Float8E8M0Fnu if fill != Fill::Wild => floats()?.abs()?.maximum(0.01)?.to_dtype(dtype),
            _ if dtype.is_float() => floats()?.to_dtype(dtype),
            _ if dtype.is_complex() => floats()?.complex(floats()?)?.to_dtype(dtype),
            DType::Raw(bytes) => host.from_bytes(
                &(0..len * usize::from(bytes)).map(|_| self.rng.u8(254..)).collect::<Vec<_>>(),
                shape,
                dtype,
            ),
            DType::String | DType::Bytes => {
                let strings: Vec<String> = (0..len).map(|_| "é".repeat(self.below(4))).collect();
                if dtype == DType::String {
                    host.from_strings(&strings, shape)
                } else {
                    host.from_byte_strings(&strings, shape)
                }
            }
            _ => {
                let fill = if dtype == DType::Bool { Fill::Whole(0, 2) } else { fill };
                host.from_slice(&(0..len).map(|_| self.integer(fill)).collect::<Vec<_>>(), shape)?.to_dtype(dtype)
            }
        }
    }

    fn upload(&self, host: &Tensor) -> Result<Tensor> {
        host.eval()?.transfer(&self.device).now_or_never().expect("the CPU reads at once")
    }

    fn float(&mut self, fill: Fill, specials: &[f64]) -> f64 {
        match fill {
            Fill::Unit => 2.0 * self.rng.f64() - 1.0,
            Fill::Positive => self.rng.f64() + 0.5,
            Fill::Whole(..) => self.integer(fill) as f64,
            Fill::Wild if self.rng.bool() => specials[self.below(specials.len())],
            Fill::Wild => 8.0 * self.rng.f64() - 4.0,
        }
    }

    fn integer(&mut self, fill: Fill) -> i64 {
        match fill {
            Fill::Unit => self.rng.i64(-4..=4),
            Fill::Positive => self.rng.i64(1..=4),
            Fill::Whole(low, high) => self.rng.i32(low..high).into(),
            Fill::Wild if self.rng.bool() => SPECIAL_INTEGERS[self.below(SPECIAL_INTEGERS.len())],
            Fill::Wild => self.rng.i64(-9..=9),
        }
    }
}

//! Seeded operands that cover the whole range of a float, and crowd where math functions go wrong.

use std::f64::consts::{FRAC_PI_2, LN_2, LN_10, SQRT_2};

use fastrand::Rng;
use wefter::DType;

/// Float32 or float64. Values of either are held as `f64`.
#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    /// The dtype.
    pub dtype: DType,
    /// The step from 1 to the next value.
    pub epsilon: f64,
    /// The least value that is not subnormal.
    pub least_normal: f64,
    /// The greatest finite value.
    pub max: f64,
}

impl Format {
    /// Float32.
    pub const F32: Self = Self {
        dtype: DType::F32,
        epsilon: f32::EPSILON as f64,
        least_normal: f32::MIN_POSITIVE as f64,
        max: f32::MAX as f64,
    };

    /// Float64.
    pub const F64: Self =
        Self { dtype: DType::F64, epsilon: f64::EPSILON, least_normal: f64::MIN_POSITIVE, max: f64::MAX };

    /// The nearest value of the format.
    pub fn round(self, x: f64) -> f64 {
        if self == Self::F32 { f64::from(x as f32) } else { x }
    }

    /// The step between values of the size of `x`.
    pub fn ulp(self, x: f64) -> f64 {
        f64::from_bits(x.to_bits() & f64::INFINITY.to_bits()).max(self.least_normal) * self.epsilon
    }

    /// Every pair of zeros, infinities, NaNs, extremes and small round numbers.
    pub fn special_pairs(self) -> impl Iterator<Item = [f64; 2]> {
        let extremes = [self.ulp(0.0), self.least_normal, 1.0 / self.epsilon + 1.0, self.max, f64::INFINITY, f64::NAN];
        let sizes = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 100.0].into_iter().chain(extremes);
        let values = sizes.flat_map(|size| [size, -size]);
        values.clone().flat_map(move |x| values.clone().map(move |y| [x, y]))
    }

    /// Endless pairs of finite operands other than zero, the same on every call. In half of them,
    /// the first to the power of the second is within range.
    pub fn random_pairs(self) -> impl Iterator<Item = [f64; 2]> {
        let mut rng = Rng::with_seed(1);
        let pair = move || {
            let x = self.operand(&mut rng);
            let exponent = (2.0 * rng.f64() - 1.0) * self.max.ln() / x.abs().ln();
            let y = if rng.bool() {
                self.operand(&mut rng)
            } else if x < 0.0 {
                exponent.round()
            } else {
                exponent
            };
            [x, y].map(|value| self.round(value))
        };
        std::iter::repeat_with(pair).filter(|pair| pair.iter().all(|&value| value.is_finite() && value != 0.0))
    }

    fn operand(self, rng: &mut Rng) -> f64 {
        let size = match rng.u8(..8) {
            0 | 1 if self == Self::F32 => f32::from_bits(rng.u32(..)).into(),
            0 | 1 => f64::from_bits(rng.u64(..)),
            2 | 3 => self.landmark(rng) * (1.0 + (rng.f64() - 0.5) * self.epsilon.powf(rng.f64())),
            4 => self.epsilon.powf(rng.f64()),
            5 => rng.f64() * 2.0,
            _ => rng.f64() * f64::from(1 << rng.u32(..12)),
        };
        if rng.bool() { size } else { -size }
    }

    /// A point where some function has a zero or a pole, changes its method, overflows or underflows.
    fn landmark(self, rng: &mut Rng) -> f64 {
        let range = [self.max, self.least_normal, self.ulp(0.0)][rng.usize(..3)].ln();
        match rng.u8(..4) {
            0 => 1.0,
            1 => [SQRT_2, SQRT_2 / 2.0, LN_2 / 2.0][rng.usize(..3)],
            2 => FRAC_PI_2 * f64::from(rng.u32(1..1 << 16) >> rng.u32(..16)),
            _ => [range, range + LN_2, range / LN_2, range / LN_10][rng.usize(..4)],
        }
    }
}

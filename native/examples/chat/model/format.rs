//! The narrow formats that a model's matrices can be kept in.

use std::str::FromStr;

use wefter::{Calibration, DType, Quantization, Result, Tensor};

/// Codes of one dtype, with a bfloat16 scale for each block of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub codes: DType,
    /// The weights that share a scale; 0 for a whole row.
    block: usize,
    /// Whether each block has a zero point. With so few codes, none can be spared on an unused sign.
    is_affine: bool,
}

impl Format {
    pub const ALL: [Self; 3] = [
        Self { codes: DType::I8, block: 32, is_affine: false },
        Self { codes: DType::I4, block: 32, is_affine: true },
        Self { codes: DType::Float8E4M3Fn, block: 0, is_affine: false },
    ];

    /// A view that decodes the quantised `matrix`. Only its codes and scales take memory.
    pub fn apply(self, matrix: &Tensor) -> Result<Tensor> {
        let calibration = Calibration { block: vec![self.block], scale_dtype: Some(DType::BF16) };
        let (codes, scale, zero_point) = if self.is_affine {
            let (codes, scale, zero) = matrix.quantize_dynamic_affine(self.codes, calibration)?;
            (codes, scale, Some(zero))
        } else {
            let (codes, scale) = matrix.quantize_dynamic(self.codes, calibration)?;
            (codes, scale, None)
        };
        matrix.device().eval([&codes, &scale].into_iter().chain(&zero_point))?;
        codes.dequantize(&scale, Quantization { block: vec![self.block], zero_point })
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|format| format.codes.name() == name);
        found.ok_or_else(|| format!("choose one of {}", Self::ALL.map(|format| format.codes.name()).join(", ")))
    }
}

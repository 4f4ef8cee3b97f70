//! Reads the safetensors format.

use std::collections::BTreeMap;

use ::safetensors::{Dtype, SafeTensorError, SafeTensors};

use crate::{DType, Device, Error, Result, Tensor, error::error};

const OP: &str = "safetensors";

impl Device {
    /// Loads every tensor of a safetensors file that is held in `bytes`.
    pub fn read_safetensors(&self, bytes: &[u8]) -> Result<BTreeMap<String, Tensor>> {
        let file = SafeTensors::deserialize(bytes).map_err(|cause| malformed(bytes, &cause))?;
        let load = |(name, view): (&str, ::safetensors::tensor::TensorView<'_>)| {
            let tensor = dtype_of(view.dtype()).and_then(|dtype| self.from_bytes(view.data(), view.shape(), dtype));
            let named = |error: Error| Error::new(error.kind(), OP, format!("tensor {name:?}: {}", error.message()));
            Ok((name.to_owned(), tensor.map_err(named)?))
        };
        file.iter().map(load).collect()
    }
}

fn dtype_of(dtype: Dtype) -> Result<DType> {
    Ok(match dtype {
        Dtype::BOOL => DType::Bool,
        Dtype::I8 => DType::I8,
        Dtype::I16 => DType::I16,
        Dtype::I32 => DType::I32,
        Dtype::I64 => DType::I64,
        Dtype::U8 => DType::U8,
        Dtype::U16 => DType::U16,
        Dtype::U32 => DType::U32,
        Dtype::U64 => DType::U64,
        Dtype::F4 => DType::Float4E2M1Fn,
        Dtype::F8_E4M3 => DType::Float8E4M3Fn,
        Dtype::F8_E4M3FNUZ => DType::Float8E4M3Fnuz,
        Dtype::F8_E5M2 => DType::Float8E5M2,
        Dtype::F8_E5M2FNUZ => DType::Float8E5M2Fnuz,
        Dtype::F8_E8M0 => DType::Float8E8M0Fnu,
        Dtype::F16 => DType::F16,
        Dtype::BF16 => DType::BF16,
        Dtype::F32 => DType::F32,
        Dtype::F64 => DType::F64,
        Dtype::C64 => DType::Complex64,
        _ => return Err(error!(DType, OP, "its dtype {dtype} is not supported")),
    })
}

/// Says why a file is not safetensors, recognising what a failed download leaves behind.
fn malformed(bytes: &[u8], cause: &SafeTensorError) -> Error {
    use SafeTensorError::{HeaderTooSmall, InvalidHeaderLength, MetadataIncompleteBuffer};
    let len = bytes.len();
    let start = bytes.trim_ascii_start();
    match cause {
        _ if start.starts_with(b"version https://git-lfs") => {
            error!(File, OP, "this is a Git LFS pointer, not the file itself; run `git lfs pull`")
        }
        SafeTensorError::HeaderTooLarge if start.starts_with(b"<") => {
            error!(File, OP, "this is a web page, not a safetensors file; download it again")
        }
        HeaderTooSmall | InvalidHeaderLength | MetadataIncompleteBuffer => {
            error!(File, OP, "the file's {len} bytes are not the length that its header gives; it may be truncated")
        }
        _ => error!(File, OP, "this is not a safetensors file: {cause}"),
    }
}

//! Reads and writes the safetensors format.

use std::{cmp::Reverse, collections::BTreeMap, io::Write};

use ::safetensors::{Dtype, SafeTensorError, SafeTensors};
use serde_json::json;

use crate::{
    DType, Device, Error, Result, Tensor,
    error::{ensure, error},
};

const OP: &str = "safetensors";

const DTYPES: &[(Dtype, DType)] = &[
    (Dtype::BOOL, DType::Bool),
    (Dtype::I8, DType::I8),
    (Dtype::I16, DType::I16),
    (Dtype::I32, DType::I32),
    (Dtype::I64, DType::I64),
    (Dtype::U8, DType::U8),
    (Dtype::U16, DType::U16),
    (Dtype::U32, DType::U32),
    (Dtype::U64, DType::U64),
    (Dtype::F4, DType::Float4E2M1Fn),
    (Dtype::F8_E4M3, DType::Float8E4M3Fn),
    (Dtype::F8_E4M3FNUZ, DType::Float8E4M3Fnuz),
    (Dtype::F8_E5M2, DType::Float8E5M2),
    (Dtype::F8_E5M2FNUZ, DType::Float8E5M2Fnuz),
    (Dtype::F8_E8M0, DType::Float8E8M0Fnu),
    (Dtype::F16, DType::F16),
    (Dtype::BF16, DType::BF16),
    (Dtype::F32, DType::F32),
    (Dtype::F64, DType::F64),
    (Dtype::C64, DType::Complex64),
];

impl Device {
    /// Loads every tensor of a safetensors file that is held in `bytes`.
    pub fn read_safetensors(&self, bytes: &[u8]) -> Result<BTreeMap<String, Tensor>> {
        let file = SafeTensors::deserialize(bytes).map_err(|cause| malformed(bytes, &cause))?;
        let load = |(name, view): (&str, ::safetensors::tensor::TensorView<'_>)| {
            let tensor = dtype_of(view.dtype()).and_then(|dtype| self.from_bytes(view.data(), view.shape(), dtype));
            Ok((name.to_owned(), tensor.map_err(|error| about(name, &error))?))
        };
        file.iter().map(load).collect()
    }
}

/// Writes `tensors` as a safetensors file. They are read one at a time, so the host never holds them all.
pub async fn write_safetensors(tensors: &BTreeMap<String, Tensor>, mut out: impl Write) -> Result<()> {
    // With the widest elements first, each tensor is aligned.
    let mut tensors: Vec<_> = tensors.iter().collect();
    tensors.sort_by_key(|(_, tensor)| Reverse(tensor.dtype().bits()));
    let mut write = |bytes: &[u8]| out.write_all(bytes).map_err(|cause| error!(File, OP, "{cause}"));
    let header = header(&tensors)?;
    write(&(header.len() as u64).to_le_bytes())?;
    write(&header)?;
    for (name, tensor) in tensors {
        write(&tensor.read_bytes().await.map_err(|error| about(name, &error))?)?;
    }
    out.flush().map_err(|cause| error!(File, OP, "{cause}"))
}

/// The JSON that describes the tensors, padded to a multiple of 8 bytes.
fn header(tensors: &[(&String, &Tensor)]) -> Result<Vec<u8>> {
    let (mut entries, mut end) = (serde_json::Map::new(), 0);
    for &(name, tensor) in tensors {
        ensure!(name != "__metadata__", Argument, OP, "the format reserves the name {name}");
        let (own, len, start) = (tensor.dtype(), tensor.len(), end);
        let known = DTYPES.iter().find(|&&(_, dtype)| dtype == own && (len % 8 * own.bits()).is_multiple_of(8));
        let (dtype, _) = known.ok_or_else(|| {
            error!(
                DType,
                OP, "tensor {name:?}: the format cannot hold {len} of {own}; convert it with to_dtype or bitcast"
            )
        })?;
        end += own.bytes(len);
        entries.insert(name.clone(), json!({ "dtype": dtype, "shape": tensor.shape(), "data_offsets": [start, end] }));
    }
    let mut header = serde_json::Value::from(entries).to_string().into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');
    Ok(header)
}

fn dtype_of(dtype: Dtype) -> Result<DType> {
    let known = DTYPES.iter().find(|&&(theirs, _)| theirs == dtype);
    known.map(|&(_, ours)| ours).ok_or_else(|| error!(DType, OP, "its dtype {dtype} is not supported"))
}

fn about(name: &str, error: &Error) -> Error {
    Error::new(error.kind(), OP, format!("tensor {name:?}: {}", error.message()))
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

//! The engine's async calls, for a program that can wait.

use std::{collections::BTreeMap, path::Path};

use pollster::block_on;

#[cfg(all(feature = "cuda", target_os = "linux"))]
use crate::cuda::connect;
use crate::{AdapterInfo, Device, DeviceOptions, Element, Error, ErrorKind, Hardware, Result, Scalar, Tensor, files};

#[cfg(not(all(feature = "cuda", target_os = "linux")))]
fn connect(_: &wgpu::Device) -> Result<Box<dyn crate::accelerator::Accelerator>> {
    let reason = if cfg!(target_os = "linux") {
        "Wefter was built without its feature `cuda`"
    } else {
        "the CUDA path needs Linux"
    };
    Err(Error::new(ErrorKind::NoAdapter, "cuda", reason))
}

/// The blocking calls of a [`Device`].
pub trait DeviceExt {
    /// Opens the best real GPU, or the CPU where there is none.
    fn best() -> Result<Device> {
        Self::open(Hardware::Auto)
    }

    /// Opens a new device on the hardware that `options` ask for. With the feature `cuda`, an NVIDIA
    /// card gets cuBLASLt as its [accelerator](Device::accelerator).
    fn open(options: impl Into<DeviceOptions>) -> Result<Device> {
        block_on(Device::request_accelerated(options, connect))
    }

    /// Every adapter that can run the engine, best first.
    fn adapters() -> Vec<AdapterInfo> {
        block_on(Device::request_adapters())
    }

    /// Waits until everything evaluated so far has run.
    fn synchronize(&self) -> Result<()>;

    /// Loads every tensor of a safetensors file. The file is mapped, not read into memory, and
    /// must not be changed while this runs.
    fn load_safetensors(&self, path: impl AsRef<Path>) -> Result<BTreeMap<String, Tensor>>;
}

impl DeviceExt for Device {
    fn synchronize(&self) -> Result<()> {
        block_on(self.finish())
    }

    fn load_safetensors(&self, path: impl AsRef<Path>) -> Result<BTreeMap<String, Tensor>> {
        files::with_contents("safetensors", path.as_ref(), |bytes| self.read_safetensors(bytes))
    }
}

/// The blocking calls of a [`Tensor`].
pub trait TensorExt {
    /// The elements in row-major order. `T` has to match the dtype.
    fn to_vec<T: Element>(&self) -> Result<Vec<T>>;

    /// The elements in row-major order, in the form that [`Device::from_bytes`] takes.
    fn to_bytes(&self) -> Result<Vec<u8>>;

    /// The elements in row-major order, for any numeric dtype.
    fn to_scalars(&self) -> Result<Vec<Scalar>>;

    /// The elements of a string tensor, in row-major order.
    fn to_strings(&self) -> Result<Vec<String>>;

    /// The bytes of each element of a string, bytes or raw tensor, in row-major order.
    fn to_byte_strings(&self) -> Result<Vec<Vec<u8>>>;

    /// The only element.
    fn item<T: Element>(&self) -> Result<T>;

    /// The tensor on `device`, copied through the host unless it is there already.
    fn to_device(&self, device: &Device) -> Result<Tensor>;
}

impl TensorExt for Tensor {
    fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        block_on(self.read())
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        block_on(self.read_bytes())
    }

    fn to_scalars(&self) -> Result<Vec<Scalar>> {
        block_on(self.read_scalars())
    }

    fn to_strings(&self) -> Result<Vec<String>> {
        block_on(self.read_strings())
    }

    fn to_byte_strings(&self) -> Result<Vec<Vec<u8>>> {
        block_on(self.read_byte_strings())
    }

    fn item<T: Element>(&self) -> Result<T> {
        if self.len() != 1 {
            let message = format!("the tensor has the shape {:?}, not one element; use to_vec", self.shape());
            return Err(Error::new(ErrorKind::Shape, "item", message));
        }
        Ok(self.to_vec()?[0])
    }

    fn to_device(&self, device: &Device) -> Result<Tensor> {
        block_on(self.transfer(device))
    }
}

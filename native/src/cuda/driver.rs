//! CUDA's driver: the card, a stream on it, and memory.

use std::{
    marker::PhantomData,
    os::fd::{AsRawFd, IntoRawFd, OwnedFd},
    ptr::null_mut,
    sync::Arc,
};

use cudarc::driver::{
    result::{DriverError, external_memory},
    sys::{self, CUdevice_attribute as Attribute, CUresult},
};

use super::{failed, require, unavailable};
use crate::{Error, Result};

/// Every function of the driver that this file calls.
const SYMBOLS: [&str; 18] = [
    "cuInit",
    "cuDeviceGetCount",
    "cuDeviceGet",
    "cuDeviceGetUuid_v2",
    "cuDeviceGetAttribute",
    "cuDevicePrimaryCtxRetain",
    "cuDevicePrimaryCtxRelease_v2",
    "cuCtxPushCurrent_v2",
    "cuCtxPopCurrent_v2",
    "cuStreamCreate",
    "cuStreamSynchronize",
    "cuStreamDestroy_v2",
    "cuMemAlloc_v2",
    "cuMemFree_v2",
    "cuMemsetD8Async",
    "cuImportExternalMemory",
    "cuExternalMemoryGetMappedBuffer",
    "cuDestroyExternalMemory",
];

fn check(call: &str, status: CUresult) -> Result<()> {
    status.result().map_err(|error| convert(call, error))
}

fn convert(call: &str, DriverError(status): DriverError) -> Error {
    failed(call, status, status == CUresult::CUDA_ERROR_OUT_OF_MEMORY)
}

/// A card that the driver has found. So the driver is loaded, with all of [`SYMBOLS`].
pub(super) struct Card {
    device: sys::CUdevice,
    pub capability: (i32, i32),
    /// The cycles that all of its multiprocessors together run in a second.
    pub cycles: f64,
    /// In bytes per second.
    pub bandwidth: f64,
}

impl Card {
    pub fn find(uuid: [u8; 16]) -> Result<Self> {
        require!(sys, "libcuda", "install a recent NVIDIA driver", SYMBOLS)?;
        let mut count = 0;
        // SAFETY: the flags have to be 0, and the other call writes one int.
        unsafe {
            check("cuInit", sys::cuInit(0))?;
            check("cuDeviceGetCount", sys::cuDeviceGetCount(&mut count))?;
        }
        for ordinal in 0..count {
            let (mut device, mut found) = (0, sys::CUuuid { bytes: [0; 16] });
            // SAFETY: each call writes one value of the type that it is given.
            unsafe {
                check("cuDeviceGet", sys::cuDeviceGet(&mut device, ordinal))?;
                check("cuDeviceGetUuid", sys::cuDeviceGetUuid_v2(&mut found, device))?;
            }
            if found.bytes.map(|byte| byte.to_ne_bytes()[0]) == uuid {
                return Self::describe(device);
            }
        }
        // Grouped as nvidia-smi prints it.
        let digits = format!("{:032x}", u128::from_be_bytes(uuid));
        let uuid = [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-");
        Err(unavailable(format!("none of CUDA's {count} devices is the adapter, which has the UUID {uuid}")))
    }

    fn describe(device: sys::CUdevice) -> Result<Self> {
        let get = |attribute: Attribute| {
            let mut value = 0;
            // SAFETY: it writes one int.
            check("cuDeviceGetAttribute", unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, device) })
                .map(|()| value)
        };
        let hertz = |attribute: Attribute| get(attribute).map(|kilohertz| f64::from(kilohertz) * 1e3);
        let processors = f64::from(get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?);
        let bus_bytes = f64::from(get(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?) / 8.0;
        Ok(Self {
            device,
            capability: (
                get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            cycles: processors * hertz(Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?,
            // Memory transfers twice in a cycle.
            bandwidth: 2.0 * bus_bytes * hertz(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?,
        })
    }
}

/// A card's primary context, which any other CUDA code in the process shares, and a stream of our own.
pub(super) struct Context {
    device: sys::CUdevice,
    raw: sys::CUcontext,
    stream: sys::CUstream,
}

// SAFETY: the driver's handles belong to no thread, and its calls may be made from several at once.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

/// While it lives, the context is the current one of this thread.
pub(super) struct Current(PhantomData<*const ()>);

impl Context {
    pub fn new(card: &Card) -> Result<Arc<Self>> {
        let mut raw = null_mut();
        // SAFETY: it writes one handle.
        check("cuDevicePrimaryCtxRetain", unsafe { sys::cuDevicePrimaryCtxRetain(&mut raw, card.device) })?;
        let mut context = Self { device: card.device, raw, stream: null_mut() };
        let (_current, mut stream) = (context.enter()?, null_mut());
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: a context is current, and it writes one handle.
        check("cuStreamCreate", unsafe { sys::cuStreamCreate(&mut stream, flags) })?;
        context.stream = stream;
        Ok(Arc::new(context))
    }

    pub fn enter(&self) -> Result<Current> {
        // SAFETY: the context is retained for as long as `self` lives.
        check("cuCtxPushCurrent", unsafe { sys::cuCtxPushCurrent_v2(self.raw) }).map(|()| Current(PhantomData))
    }

    pub fn stream(&self) -> sys::CUstream {
        self.stream
    }

    pub fn wait(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the stream is this context's, and lives as long as `self`.
        check("cuStreamSynchronize", unsafe { sys::cuStreamSynchronize(self.stream) })
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: it undoes the push that made `self`, on the same thread, and writes one handle.
        unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) };
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(_current) = self.enter().ok().filter(|_| !self.stream.is_null()) {
            // SAFETY: the stream is ours, and all that used it held this context.
            unsafe { sys::cuStreamDestroy_v2(self.stream) };
        }
        // SAFETY: it undoes the retain in `new`.
        unsafe { sys::cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

/// Memory on the card, as CUDA addresses it.
pub(super) struct Mapping {
    context: Arc<Context>,
    /// Null where the memory is CUDA's own.
    external: sys::CUexternalMemory,
    start: sys::CUdeviceptr,
    size: u64,
}

// SAFETY: as for `Context`. The handle is used only when it is dropped.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn allocate(context: &Arc<Context>, size: usize) -> Result<Self> {
        let (_current, mut start) = (context.enter()?, 0);
        // SAFETY: a context is current, and it writes one address.
        check("cuMemAlloc", unsafe { sys::cuMemAlloc_v2(&mut start, size) })?;
        Ok(Self { context: Arc::clone(context), external: null_mut(), start, size: size as u64 })
    }

    /// # Safety
    ///
    /// `file` is an opaque descriptor of a Vulkan allocation of `size` bytes, not a dedicated one, on
    /// the context's card.
    pub unsafe fn import(context: &Arc<Context>, file: OwnedFd, size: u64) -> Result<Self> {
        let _current = context.enter()?;
        // SAFETY: the caller vouches for the descriptor and the size.
        let imported = unsafe { external_memory::import_external_memory_opaque_fd(file.as_raw_fd(), size) };
        let external = imported.map_err(|error| convert("cuImportExternalMemory", error))?;
        // Once the import has succeeded, the descriptor is the driver's to close.
        let _ = file.into_raw_fd();
        let mut mapping = Self { context: Arc::clone(context), external, start: 0, size };
        // SAFETY: this is the only mapping of the allocation, and covers exactly that.
        let mapped = unsafe { external_memory::get_mapped_buffer(external, 0, size) };
        mapping.start = mapped.map_err(|error| convert("cuExternalMemoryGetMappedBuffer", error))?;
        Ok(mapping)
    }

    /// Queues the work of filling it with zeros.
    pub fn clear(&self) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the range is the mapping's own, which waits for the stream before it is freed.
        check("cuMemsetD8Async", unsafe {
            sys::cuMemsetD8Async(self.start, 0, self.size as usize, self.context.stream)
        })
    }

    pub fn start(&self) -> u64 {
        self.start
    }

    /// The address of `bytes` from `offset`, if they are within it and it belongs to `context`.
    pub fn address(&self, context: &Arc<Context>, offset: u64, bytes: u64) -> Option<u64> {
        (Arc::ptr_eq(&self.context, context) && offset.checked_add(bytes)? <= self.size).then(|| self.start + offset)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let Ok(_current) = self.context.enter() else { return };
        // SAFETY: after the wait nothing uses the memory, whether the work ran or failed. The address
        // is freed before the import that it maps, as the driver requires. The import has a reference
        // of its own to the allocation, so Vulkan may have freed that already.
        unsafe {
            sys::cuStreamSynchronize(self.context.stream);
            if self.start != 0 {
                sys::cuMemFree_v2(self.start);
            }
            if !self.external.is_null() {
                sys::cuDestroyExternalMemory(self.external);
            }
        }
    }
}

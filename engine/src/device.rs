//! Devices, and the choice of one.

use std::{
    fmt,
    str::FromStr,
    sync::{Arc, Mutex, MutexGuard},
};

use crate::{
    AdapterInfo, Error, ErrorKind, Result, Stats, Tensor, Tier,
    backend::Backend,
    cpu::Cpu,
    error::ensure,
    gpu::{self, Gpu},
    graph::{self, Plans},
    memory::lock,
    stats::Counters,
};

/// Which hardware to open.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Hardware {
    /// The best real GPU, or the CPU where there is none.
    #[default]
    Auto,
    /// The best adapter, even one that is emulated in software.
    Gpu,
    /// The CPU.
    Cpu,
    /// The best adapter whose name contains this text, in any letter case.
    Named(String),
}

/// Parses `auto`, `gpu` and `cpu`. Any other text is part of an adapter's name.
impl FromStr for Hardware {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text.to_lowercase().as_str() {
            "auto" => Self::Auto,
            "gpu" => Self::Gpu,
            "cpu" => Self::Cpu,
            _ => Self::Named(text.into()),
        })
    }
}

/// How to open a device.
#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
    /// Which hardware to use.
    pub hardware: Hardware,
    /// The highest tier to use; by default all that the adapter offers.
    pub tier: Option<Tier>,
    /// Fills each buffer with a NaN pattern before a kernel writes to it, so that an element which
    /// the kernel misses shows. For tests; it is slow.
    pub poison: bool,
    /// Which matrix products go to the accelerator, where the device has one.
    #[cfg(not(target_family = "wasm"))]
    pub routing: crate::Routing,
}

impl From<Hardware> for DeviceOptions {
    fn from(hardware: Hardware) -> Self {
        Self { hardware, ..Self::default() }
    }
}

/// A GPU or the CPU, with its memory pool and caches. Clones are the same device.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    backend: Box<dyn Backend>,
    adapter: Option<AdapterInfo>,
    plans: Mutex<Plans>,
    counters: Arc<Counters>,
}

impl Device {
    pub(crate) fn new(backend: Box<dyn Backend>, adapter: Option<AdapterInfo>, counters: Arc<Counters>) -> Self {
        Self(Arc::new(Inner { backend, adapter, plans: Mutex::new(Plans::new()), counters }))
    }

    /// A new CPU device.
    pub fn cpu() -> Self {
        let counters = Arc::<Counters>::default();
        Self::new(Box::new(Cpu::new(Arc::clone(&counters))), None, counters)
    }

    /// Opens a new device on the hardware that `options` ask for.
    pub async fn request(options: impl Into<DeviceOptions>) -> Result<Self> {
        let options = options.into();
        if options.hardware == Hardware::Cpu {
            return Ok(Self::cpu());
        }
        match Self::request_gpu(&options).await {
            Err(error) if options.hardware == Hardware::Auto && error.kind() == ErrorKind::NoAdapter => Ok(Self::cpu()),
            outcome => outcome,
        }
    }

    /// [`request`](Self::request) with no fallback, so that the npm package can leave out the CPU's kernels.
    #[doc(hidden)]
    pub async fn request_gpu(options: &DeviceOptions) -> Result<Self> {
        let counters = Arc::<Counters>::default();
        let (gpu, adapter) = Gpu::open(options, Arc::clone(&counters)).await?;
        Ok(Self::new(Box::new(gpu), Some(adapter), counters))
    }

    /// Every adapter that can run the engine, best first.
    pub async fn request_adapters() -> Vec<AdapterInfo> {
        gpu::adapters().await
    }

    /// The adapter, with the tier and limits in force on this device; `None` on the CPU.
    pub fn adapter(&self) -> Option<&AdapterInfo> {
        self.0.adapter.as_ref()
    }

    /// What the device has done so far, and the memory that it holds.
    pub fn stats(&self) -> Stats {
        self.0.counters.snapshot()
    }

    /// Computes `tensors` together, sharing the work that they have in common. A GPU queues the
    /// work and returns at once.
    pub fn eval<'a>(&self, tensors: impl IntoIterator<Item = &'a Tensor>) -> Result<()> {
        let mut roots = Vec::new();
        for tensor in tensors {
            self.ensure_owns("eval", tensor)?;
            roots.push(&tensor.node);
        }
        graph::evaluate("eval", self, &roots)
    }

    /// Resolves when everything evaluated so far has run.
    pub fn finish(&self) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        self.backend().finish()
    }

    /// Returns the pool's idle buffers to the system.
    pub fn trim(&self) {
        self.backend().trim();
    }

    pub(crate) fn ensure_owns(&self, op: &'static str, tensor: &Tensor) -> Result<()> {
        let other = tensor.device();
        ensure!(
            self == other,
            Argument,
            op,
            "the operands are on different devices ({self} and {other}); move one with to_device"
        );
        Ok(())
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.0.backend
    }

    pub(crate) fn plans(&self) -> MutexGuard<'_, Plans> {
        lock(&self.0.plans)
    }

    pub(crate) fn counters(&self) -> &Counters {
        &self.0.counters
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl std::hash::Hash for Device {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.adapter() {
            Some(adapter) => adapter.fmt(f),
            None => f.write_str("CPU"),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}

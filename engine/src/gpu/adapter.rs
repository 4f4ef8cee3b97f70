//! Finds adapters, sorts them into tiers, and opens one.

use std::{fmt, str::FromStr};

use wgpu::{CooperativeScalarType, DeviceType, Features, Limits};

use crate::{DeviceOptions, Error, Hardware, Result, error::error};

const OP: &str = "device";

/// How much of an adapter's abilities the engine uses. Every tier runs every op on every dtype.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tier {
    /// WebGPU's default limits, and no optional feature.
    Core,
    /// Adds subgroups and the adapter's own limits.
    Extended,
    /// Adds matrix units, and float64 in hardware.
    Native,
}

impl Tier {
    /// Every tier, lowest first.
    pub const ALL: [Tier; 3] = [Self::Core, Self::Extended, Self::Native];

    /// The name that the tier prints as and parses from.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Core => "core",
            Self::Extended => "extended",
            Self::Native => "native",
        }
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Tier {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|tier| tier.name() == name);
        found.ok_or_else(|| error!(Argument, "tier", "there is no tier {name:?}; choose core, extended or native"))
    }
}

/// An adapter, and what the engine uses of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AdapterInfo {
    /// The name that the driver gives. A browser may withhold it.
    pub name: String,
    /// `vulkan`, `metal`, `dx12` or `webgpu`.
    pub backend: &'static str,
    /// The driver's name and version.
    pub driver: String,
    /// Whether it is emulated on the CPU.
    pub is_software: bool,
    /// The tier. The fields below are as that tier has them.
    pub tier: Tier,
    /// The size of the largest tensor.
    pub max_binding_bytes: u64,
    /// The buffers that one kernel can use.
    pub max_storage_buffers: u32,
    /// The memory that a workgroup can share.
    pub max_workgroup_bytes: u32,
    /// The least size of a subgroup, if they are used.
    pub subgroup_size: Option<u32>,
    /// The side of the matrix units' tile, if they are used.
    pub matrix_unit_size: Option<u32>,
    /// Whether float64 is added and multiplied in hardware, and not in integers.
    pub hardware_f64: bool,
}

impl fmt::Display for AdapterInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.name.is_empty() { "GPU" } else { &self.name };
        write!(f, "{name} ({}, {} tier)", self.backend, self.tier)
    }
}

/// What the planner may use.
#[derive(Clone, Copy, Debug)]
pub(super) struct Capabilities {
    /// The buffers that fusion may give one kernel.
    pub storage_buffers: usize,
    pub workgroup_bytes: u32,
    /// 1 without subgroups. With matrix units, every subgroup has exactly this size.
    pub subgroup: u32,
    pub matrix_unit_size: Option<u32>,
    /// Whether matrix units can load from an array of vectors.
    pub vector_cells: bool,
    pub hardware_f64: bool,
}

impl From<&AdapterInfo> for Capabilities {
    fn from(info: &AdapterInfo) -> Self {
        // Matrix units bind their two operands as float16, beside any other use of those buffers.
        let spare = if info.matrix_unit_size.is_some() { 2 } else { 0 };
        Self {
            storage_buffers: (info.max_storage_buffers as usize - spare).min(16),
            workgroup_bytes: info.max_workgroup_bytes,
            subgroup: info.subgroup_size.unwrap_or(1),
            matrix_unit_size: info.matrix_unit_size,
            vector_cells: info.backend == "vulkan",
            hardware_f64: info.hardware_f64,
        }
    }
}

pub(crate) async fn adapters() -> Vec<AdapterInfo> {
    usable().await.iter().map(|adapter| describe(adapter, Tier::Native).0).collect()
}

/// The adapters that meet WebGPU's default limits for compute, best first.
async fn usable() -> Vec<wgpu::Adapter> {
    let mut adapters = offered().await;
    adapters.retain(|adapter| suffice(&adapter.limits()));
    adapters
}

fn suffice(limits: &Limits) -> bool {
    let least = Limits::defaults();
    limits.max_compute_invocations_per_workgroup >= least.max_compute_invocations_per_workgroup
        && limits.max_compute_workgroup_storage_size >= least.max_compute_workgroup_storage_size
        && limits.max_storage_buffers_per_shader_stage >= least.max_storage_buffers_per_shader_stage
}

/// The adapters that the system has, best first.
async fn offered() -> Vec<wgpu::Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.backends = wgpu::Backends::PRIMARY;
    descriptor.flags = wgpu::InstanceFlags::empty();
    if cfg!(target_family = "wasm") {
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        return Vec::from_iter(wgpu::Instance::new(descriptor).request_adapter(&options).await);
    }
    let mut adapters = wgpu::Instance::new(descriptor.with_env()).enumerate_adapters(wgpu::Backends::PRIMARY).await;
    let preference = [
        DeviceType::DiscreteGpu,
        DeviceType::IntegratedGpu,
        DeviceType::VirtualGpu,
        DeviceType::Other,
        DeviceType::Cpu,
    ];
    adapters.sort_by_cached_key(|adapter| {
        let info = adapter.get_info();
        // Where one card has both, Vulkan has the matrix units and the quicker compiler.
        (preference.iter().position(|&kind| kind == info.device_type), info.backend == wgpu::Backend::Dx12)
    });
    adapters
}

/// What the engine would use of `adapter` up to the tier `cap`, and has to ask it for.
fn describe(adapter: &wgpu::Adapter, cap: Tier) -> (AdapterInfo, Features, Limits) {
    describe_within(adapter, adapter.features(), &adapter.limits(), cap)
}

/// What the engine can use of a device that someone else has opened.
#[cfg(not(target_family = "wasm"))]
pub(super) fn describe_open(adapter: &wgpu::Adapter, device: &wgpu::Device) -> Result<AdapterInfo> {
    const OP: &str = "from_wgpu";
    if adapter.get_info() != device.adapter_info() {
        return Err(error!(Argument, OP, "the device was not opened on this adapter"));
    }
    if !suffice(&device.limits()) {
        return Err(error!(
            Limit,
            OP, "the device's compute limits are too low; request wgpu::Limits::defaults() or more"
        ));
    }
    Ok(describe_within(adapter, device.features(), &device.limits(), Tier::Native).0)
}

fn describe_within(
    adapter: &wgpu::Adapter,
    offered: Features,
    allowed: &Limits,
    cap: Tier,
) -> (AdapterInfo, Features, Limits) {
    let (info, core) = (adapter.get_info(), Limits::defaults().or_worse_values_from(allowed));
    let limits = if cap == Tier::Core { core.clone() } else { allowed.clone() };
    let subgroup_size =
        (cap >= Tier::Extended && offered.contains(Features::SUBGROUP)).then_some(info.subgroup_min_size);

    let for_units = Features::SUBGROUP | Features::SHADER_F16 | Features::EXPERIMENTAL_COOPERATIVE_MATRIX;
    let has_units = |&side: &u32| {
        adapter.cooperative_matrix_properties().iter().any(|unit| {
            [unit.m_size, unit.n_size, unit.k_size] == [side; 3]
                && (unit.ab_type, unit.cr_type) == (CooperativeScalarType::F16, CooperativeScalarType::F32)
        })
    };
    // The kernel has exactly four subgroups, so their size has to be known. Apple's is always 32,
    // although wgpu reports a range.
    let fixed_size = if info.backend == wgpu::Backend::Metal {
        Some(32)
    } else {
        subgroup_size.filter(|&size| size == info.subgroup_max_size)
    };
    let suits_units = cap == Tier::Native
        && offered.contains(for_units)
        && fixed_size.is_some_and(|size| (8..=64).contains(&size))
        && limits.max_storage_buffers_per_shader_stage >= 10;
    let matrix_unit_size = [16, 8].into_iter().filter(|_| suits_units).find(has_units);

    let (tier, features, subgroup_size) = match (matrix_unit_size, subgroup_size) {
        (Some(_), _) => (Tier::Native, for_units, fixed_size),
        (None, Some(_)) => (Tier::Extended, Features::SUBGROUP, subgroup_size),
        (None, None) => (if limits == core { Tier::Core } else { Tier::Extended }, Features::empty(), None),
    };
    let for_f64 = Features::SHADER_F64 | Features::SHADER_INT64;
    let hardware_f64 = cap == Tier::Native && offered.contains(for_f64);
    let (tier, features) = if hardware_f64 { (Tier::Native, features | for_f64) } else { (tier, features) };
    let description = AdapterInfo {
        name: info.name,
        backend: info.backend.to_str(),
        driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
        is_software: info.device_type == DeviceType::Cpu,
        tier,
        max_binding_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) / 256 * 256,
        max_storage_buffers: limits.max_storage_buffers_per_shader_stage,
        max_workgroup_bytes: limits.max_compute_workgroup_storage_size,
        subgroup_size,
        matrix_unit_size,
        hardware_f64,
    };
    (description, features, limits)
}

pub(super) async fn open(options: &DeviceOptions) -> Result<(wgpu::Device, wgpu::Queue, AdapterInfo)> {
    let adapters = usable().await;
    let described: Vec<_> =
        adapters.iter().map(|adapter| describe(adapter, options.tier.unwrap_or(Tier::Native))).collect();
    let matches = |info: &AdapterInfo| match &options.hardware {
        Hardware::Auto => !info.is_software,
        Hardware::Named(name) => info.name.to_ascii_lowercase().contains(&name.to_ascii_lowercase()),
        Hardware::Gpu | Hardware::Cpu => true,
    };
    let Some(chosen) = described.iter().position(|(info, ..)| matches(info)) else {
        let names: Vec<&str> = described.iter().map(|(info, ..)| info.name.as_str()).collect();
        return Err(match &options.hardware {
            Hardware::Named(name) if !names.is_empty() => {
                error!(NoAdapter, OP, "no adapter is named {name:?}; there are {names:?}")
            }
            _ => error!(
                NoAdapter,
                OP, "no GPU adapter was found; install a Vulkan, Metal or DX12 driver, or use the CPU"
            ),
        });
    };
    let (info, mut required_features, required_limits) = described[chosen].clone();
    if info.tier > Tier::Core {
        // For profiles.
        required_features |= adapters[chosen].features() & Features::TIMESTAMP_QUERY;
    }
    let mut descriptor =
        wgpu::DeviceDescriptor { label: Some("wefter"), required_features, required_limits, ..Default::default() };
    if info.matrix_unit_size.is_some() {
        #[allow(unsafe_code)]
        // SAFETY: the one experimental feature is cooperative matrices. Their only user,
        // matmul_units.wgsl, has a shape that the adapter lists and stays inside its workgroup arrays.
        let enabled = unsafe { wgpu::ExperimentalFeatures::enabled() };
        descriptor.experimental_features = enabled;
    }
    let opened = adapters[chosen].request_device(&descriptor).await;
    let (device, queue) = opened.map_err(|cause| error!(Gpu, OP, "{info} could not be opened: {cause}"))?;
    Ok((device, queue, info))
}

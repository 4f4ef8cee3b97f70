//! Vulkan buffers whose memory another driver can import.

use std::os::fd::{FromRawFd, OwnedFd};

use ash::{khr::external_memory_fd, vk};
use wgpu::hal::{api::Vulkan, vulkan};

use super::{failed, unavailable};
use crate::Result;

const OPAQUE_FD: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
/// All that the engine does with a tensor's buffer, or lets its user do.
const USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
    vk::BufferUsageFlags::STORAGE_BUFFER.as_raw()
        | vk::BufferUsageFlags::TRANSFER_SRC.as_raw()
        | vk::BufferUsageFlags::TRANSFER_DST.as_raw()
        | vk::BufferUsageFlags::VERTEX_BUFFER.as_raw()
        | vk::BufferUsageFlags::INDEX_BUFFER.as_raw(),
);
const USAGE_IN_WGPU: wgpu::BufferUsages = wgpu::BufferUsages::STORAGE
    .union(wgpu::BufferUsages::COPY_SRC)
    .union(wgpu::BufferUsages::COPY_DST)
    .union(wgpu::BufferUsages::VERTEX)
    .union(wgpu::BufferUsages::INDEX);

/// The Vulkan device under a wgpu one.
pub(super) struct Exporter {
    /// Keeps the handles below valid.
    device: wgpu::Device,
    raw: ash::Device,
    files: external_memory_fd::Device,
    memory: vk::PhysicalDeviceMemoryProperties,
    /// The card, as every driver knows it.
    pub uuid: [u8; 16],
}

impl Exporter {
    pub fn new(device: &wgpu::Device) -> Result<Self> {
        // SAFETY: nothing of wgpu's is destroyed or changed through the guard or the handles taken from it.
        let hal = unsafe { device.as_hal::<Vulkan>() }.ok_or_else(|| unavailable("the adapter does not use Vulkan"))?;
        let (instance, card) = (hal.shared_instance().raw_instance(), hal.raw_physical_device());
        let cannot_export = || unavailable("the Vulkan driver cannot export memory");
        if hal.shared_instance().instance_api_version() < vk::API_VERSION_1_1
            || !hal.enabled_device_extensions().contains(&external_memory_fd::NAME)
        {
            return Err(cannot_export());
        }
        let (mut ids, mut external) = (vk::PhysicalDeviceIDProperties::default(), Default::default());
        let buffer = vk::PhysicalDeviceExternalBufferInfo::default().usage(USAGE).handle_type(OPAQUE_FD);
        // SAFETY: these only query a card of this instance, which has Vulkan 1.1 and so has them all.
        let memory = unsafe {
            instance.get_physical_device_properties2(
                card,
                &mut vk::PhysicalDeviceProperties2::default().push_next(&mut ids),
            );
            instance.get_physical_device_external_buffer_properties(card, &buffer, &mut external);
            instance.get_physical_device_memory_properties(card)
        };
        let features = external.external_memory_properties.external_memory_features;
        if !features.contains(vk::ExternalMemoryFeatureFlags::EXPORTABLE)
            || features.contains(vk::ExternalMemoryFeatureFlags::DEDICATED_ONLY)
        {
            return Err(cannot_export());
        }
        let files = external_memory_fd::Device::new(instance, hal.raw_device());
        Ok(Self { device: device.clone(), raw: hal.raw_device().clone(), files, memory, uuid: ids.device_uuid })
    }

    /// A buffer with an allocation to itself in the card's own memory.
    pub fn create(&self, descriptor: &wgpu::BufferDescriptor<'_>) -> Result<Exported<'_>> {
        if descriptor.size == 0 || descriptor.mapped_at_creation || !USAGE_IN_WGPU.contains(descriptor.usage) {
            return Err(unavailable(format!("{descriptor:?} cannot be shared")));
        }
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(OPAQUE_FD);
        let info = vk::BufferCreateInfo::default().size(descriptor.size).usage(USAGE).push_next(&mut external);
        // SAFETY: the size is not zero, and `new` found that buffers of this usage can be exported.
        let buffer = check("vkCreateBuffer", unsafe { self.raw.create_buffer(&info, None) })?;
        // SAFETY: the buffer is this device's.
        let needs = unsafe { self.raw.get_buffer_memory_requirements(buffer) };
        let mut exported = Exported { exporter: self, buffer, memory: vk::DeviceMemory::null(), size: needs.size };

        // Vulkan lists the plainest of the suitable types first.
        let suits = |&(index, kind): &(u32, &vk::MemoryType)| {
            needs.memory_type_bits >> index & 1 == 1
                && kind.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)
        };
        let found = (0..).zip(self.memory.memory_types_as_slice()).find(suits);
        let (kind, _) = found.ok_or_else(|| unavailable("the Vulkan driver cannot export the card's own memory"))?;
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(OPAQUE_FD);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(kind)
            .push_next(&mut export);
        // SAFETY: the size and type are ones that the driver asked for.
        exported.memory = check("vkAllocateMemory", unsafe { self.raw.allocate_memory(&info, None) })?;
        // SAFETY: both are new, and the memory meets the buffer's requirements from its start.
        check("vkBindBufferMemory", unsafe { self.raw.bind_buffer_memory(buffer, exported.memory, 0) })?;
        Ok(exported)
    }
}

/// A buffer that wgpu does not own yet.
pub(super) struct Exported<'a> {
    exporter: &'a Exporter,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    size: u64,
}

impl Exported<'_> {
    /// A descriptor of the whole allocation, and the size of that.
    pub fn share(&self) -> Result<(OwnedFd, u64)> {
        let info = vk::MemoryGetFdInfoKHR::default().memory(self.memory).handle_type(OPAQUE_FD);
        // SAFETY: the extension is enabled, and the memory was allocated for this type of handle.
        let file = check("vkGetMemoryFdKHR", unsafe { self.exporter.files.get_memory_fd(&info) })?;
        // SAFETY: each call gives a new descriptor, which its caller owns.
        Ok((unsafe { OwnedFd::from_raw_fd(file) }, self.size))
    }

    /// # Safety
    ///
    /// `descriptor` is the one that it was created with, and the memory is initialised by the time
    /// wgpu uses it.
    pub unsafe fn into_wgpu(self, descriptor: &wgpu::BufferDescriptor<'_>) -> wgpu::Buffer {
        let Self { exporter, buffer, memory, size } = *std::mem::ManuallyDrop::new(self);
        // SAFETY: the buffer is this device's, is not empty, has every usage of `descriptor` and is
        // never mapped. It and the whole of its memory pass to wgpu, since `self` is not dropped.
        unsafe {
            let buffer = vulkan::Buffer::from_raw_managed(buffer, memory, 0, size);
            exporter.device.create_buffer_from_hal::<Vulkan>(buffer, descriptor)
        }
    }
}

impl Drop for Exported<'_> {
    fn drop(&mut self) {
        // SAFETY: no command has used either, and freeing null memory does nothing.
        unsafe {
            self.exporter.raw.destroy_buffer(self.buffer, None);
            self.exporter.raw.free_memory(self.memory, None);
        }
    }
}

fn check<T>(call: &str, outcome: Result<T, vk::Result>) -> Result<T> {
    outcome.map_err(|status| failed(call, status, status == vk::Result::ERROR_OUT_OF_DEVICE_MEMORY))
}

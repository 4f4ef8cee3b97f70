//! Compiles shaders, each once and only when it is first dispatched.

use std::{
    num::NonZeroUsize,
    sync::{Arc, OnceLock},
};

use lru::LruCache;
use rustc_hash::{FxBuildHasher, FxHashMap};
use wefter_shaders::{Kernel, binding};

const CACHED_PIPELINES: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// The most that a kernel's params may take. Fusion stays under it.
pub(super) const PARAMS_BYTES: u64 = 4096;

/// A browser requires the directive, and naga rejects it.
const BROWSER_SUBGROUPS: &str = "enable subgroups;\n";

/// Pipelines by the structure of their shader, which is known without writing its text.
pub(super) struct Pipelines(LruCache<Kernel, Arc<Pipeline>, FxBuildHasher>);

impl Pipelines {
    pub fn new() -> Self {
        Self(LruCache::with_hasher(CACHED_PIPELINES, FxBuildHasher))
    }

    #[cfg(feature = "cases")]
    pub fn shaders(&self) -> impl Iterator<Item = &Kernel> {
        self.0.iter().map(|(shader, _)| shader)
    }

    pub fn get(&mut self, shader: &Kernel) -> Arc<Pipeline> {
        Arc::clone(
            self.0.get_or_insert_ref(shader, || {
                Arc::new(Pipeline { slots: Slots::of(shader), compiled: OnceLock::new() })
            }),
        )
    }
}

pub(super) struct Pipeline {
    pub slots: Slots,
    pub compiled: OnceLock<wgpu::ComputePipeline>,
}

/// The set of binding slots that a shader uses. Shaders with the same set can share bind groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slots(u32);

impl Slots {
    fn of(shader: &Kernel) -> Self {
        let inputs = (binding::INPUTS..).zip(&shader.inputs).filter(|(_, input)| !input.in_place).map(|(slot, _)| slot);
        let fixed =
            [binding::PARAMS, binding::OUTPUT].into_iter().chain(shader.checks_indices().then_some(binding::STATUS));
        Self(fixed.chain(inputs).fold(0, |set, slot| set | 1 << slot))
    }

    /// The slots of a user's shader.
    pub fn reading(inputs: usize) -> Self {
        Self(1 << binding::PARAMS | 1 << binding::OUTPUT | ((1 << inputs) - 1) << binding::INPUTS)
    }

    pub fn contains(self, slot: u32) -> bool {
        self.0 >> slot & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..u32::BITS).filter(move |&slot| self.contains(slot))
    }
}

/// The bind group layout for each set of slots.
#[derive(Default)]
pub(super) struct Layouts(FxHashMap<Slots, wgpu::BindGroupLayout>);

impl Layouts {
    pub fn get(&mut self, device: &wgpu::Device, slots: Slots) -> wgpu::BindGroupLayout {
        let entry = |slot: u32| {
            let ty = match slot {
                binding::PARAMS => wgpu::BufferBindingType::Uniform,
                _ => wgpu::BufferBindingType::Storage { read_only: slot >= binding::INPUTS },
            };
            let ty =
                wgpu::BindingType::Buffer { ty, has_dynamic_offset: slot == binding::PARAMS, min_binding_size: None };
            wgpu::BindGroupLayoutEntry { binding: slot, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
        };
        let create = || {
            let entries: Vec<_> = slots.iter().map(entry).collect();
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
        };
        self.0.entry(slots).or_insert_with(create).clone()
    }
}

pub(super) fn compile(device: &wgpu::Device, shader: &Kernel, layout: &wgpu::BindGroupLayout) -> wgpu::ComputePipeline {
    let label = shader.template.name();
    let mut text = shader.wgsl();
    if cfg!(target_family = "wasm") && shader.subgroup > 1 {
        text.insert_str(0, BROWSER_SUBGROUPS);
    }
    // Every template writes its workgroup memory before it reads it.
    link(device, label, &module(device, label, &text), layout, false)
}

pub(super) fn module(device: &wgpu::Device, label: &str, text: &str) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Wgsl(text.into());
    device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(label), source })
}

pub(super) fn link(
    device: &wgpu::Device,
    label: &str,
    module: &wgpu::ShaderModule,
    layout: &wgpu::BindGroupLayout,
    zero_initialize_workgroup_memory: bool,
) -> wgpu::ComputePipeline {
    let label = Some(label);
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label,
        bind_group_layouts: &[Some(layout)],
        immediate_size: 0,
    });
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label,
        layout: Some(&layout),
        module,
        entry_point: Some("main"),
        compilation_options: wgpu::PipelineCompilationOptions { constants: &[], zero_initialize_workgroup_memory },
        cache: None,
    })
}

//! Owns the wgpu device: allocates buffers, and gathers commands into batches.
//!
//! A submission costs several times what a dispatch does, so commands wait here until a read needs
//! them or there are enough of them. The GPU runs them in order, which is what lets a buffer go back
//! to the pool, and out again, while commands that use it are still waiting.

mod custom;
#[cfg(not(target_family = "wasm"))]
mod foreign;
#[cfg(not(target_family = "wasm"))]
mod handover;
mod profile;

use std::{
    collections::VecDeque,
    num::{NonZeroU64, NonZeroUsize},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use lru::LruCache;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use wefter_shaders::binding;
use wgpu::BufferUsages as Usage;

pub use self::profile::KernelProfile;
use self::profile::{Recording, Shader, Stamps};
use super::{
    download::Download,
    epoch::{Alarms, OpenEpoch, STATUS_BYTES},
    lower::{Dispatch, ScalarWord, Source},
    pipeline::{self, Layouts, PARAMS_BYTES, Pipeline, Slots},
};
use crate::{
    ErrorKind, Result,
    error::ensure,
    memory::{Health, Lease, Pool},
    scalar::Bits,
    stats::Counters,
};

/// A batch is submitted at this many commands, so that the GPU works while the next is recorded,
/// or at this much work (in multiplications or bytes), to stay clear of the system's watchdog.
const BATCH_COMMANDS: usize = 64;
const BATCH_WORK: u64 = 1 << 32;
/// Uploads wait in host memory until their batch is submitted; they count this many times over.
const UPLOAD_WEIGHT: u64 = 64;
/// The host waits once it is this many batches ahead of the GPU.
const BATCHES_IN_FLIGHT: usize = 64;
/// The alignment of a dispatch's params, in words.
const PARAMS_ALIGNMENT: usize = 64;
const CACHED_BIND_GROUPS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// The engine draws nothing, but its user may draw from a tensor's buffer.
const DRAWABLE: Usage = Usage::VERTEX.union(Usage::INDEX);
const TENSOR: Usage = Usage::STORAGE.union(Usage::COPY_SRC).union(Usage::COPY_DST).union(DRAWABLE);
const STAGING: Usage = Usage::MAP_READ.union(Usage::COPY_DST);

pub(crate) struct Buffer {
    pub(super) raw: wgpu::Buffer,
    /// The last batch with a command that uses it.
    last_batch: AtomicU64,
    /// Whether it belongs to the program around the engine, and so is neither written nor freed.
    pub is_foreign: bool,
    #[cfg(not(target_family = "wasm"))]
    handle: Option<Box<super::accelerator::Handle>>,
}

/// In a browser, dropping alone would leave the memory to the garbage collector.
impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.is_foreign {
            self.raw.destroy();
        }
    }
}

enum Command {
    Dispatch {
        pipeline: wgpu::ComputePipeline,
        bindings: wgpu::BindGroup,
        params_offset: u32,
        grid: [u32; 3],
        stamps: Option<Stamps>,
    },
    Copy {
        from: wgpu::Buffer,
        start: u64,
        to: wgpu::Buffer,
        len: u64,
    },
    Clear(wgpu::Buffer),
}

pub(super) struct Queue {
    device: wgpu::Device,
    queue: wgpu::Queue,
    max_bytes: u64,
    poison: bool,
    counters: Arc<Counters>,
    tensors: Arc<Pool<Buffer>>,
    staging: Arc<Pool<Buffer>>,
    layouts: Layouts,
    bind_groups: LruCache<(Slots, SmallVec<[u64; 8]>), wgpu::BindGroup, FxBuildHasher>,
    /// Holds the params of one batch. Each batch overwrites it, in the queue's order.
    params_buffer: wgpu::Buffer,
    status_buffer: wgpu::Buffer,

    /// The number, commands, params and estimated work of the batch being gathered.
    batch: u64,
    commands: Vec<Command>,
    params: Vec<u32>,
    work: u64,
    in_flight: VecDeque<wgpu::SubmissionIndex>,

    epoch: OpenEpoch,
    alarms: Arc<Alarms>,
    recording: Option<Recording>,
    #[cfg(not(target_family = "wasm"))]
    link: handover::Link,
}

fn describe_buffer(size: u64, usage: Usage) -> wgpu::BufferDescriptor<'static> {
    wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false }
}

fn create_buffer(device: &wgpu::Device, size: u64, usage: Usage) -> wgpu::Buffer {
    device.create_buffer(&describe_buffer(size, usage))
}

impl Queue {
    pub fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        alarms: Arc<Alarms>,
        max_bytes: u64,
        poison: bool,
        counters: Arc<Counters>,
    ) -> Self {
        Self {
            alarms,
            queue,
            max_bytes,
            poison,
            tensors: Pool::new(max_bytes, Arc::clone(&counters)),
            staging: Pool::new(max_bytes, Arc::clone(&counters)),
            counters,
            layouts: Layouts::default(),
            bind_groups: LruCache::with_hasher(CACHED_BIND_GROUPS, FxBuildHasher),
            params_buffer: create_buffer(
                &device,
                BATCH_COMMANDS as u64 * PARAMS_BYTES,
                Usage::UNIFORM | Usage::COPY_DST,
            ),
            status_buffer: create_buffer(&device, STATUS_BYTES, TENSOR),
            batch: 1,
            commands: Vec::new(),
            params: Vec::new(),
            work: 0,
            in_flight: VecDeque::new(),
            epoch: OpenEpoch::new(),
            recording: None,
            #[cfg(not(target_family = "wasm"))]
            link: handover::Link::default(),
            device,
        }
    }

    pub fn begin_evaluation(&mut self) {
        self.epoch.begin_evaluation();
    }

    pub fn allocate(&mut self, bytes: u64) -> Result<Lease<Buffer>> {
        let buffer = self.lease(TENSOR, bytes, |_| true)?;
        self.spoil(&buffer);
        Ok(buffer)
    }

    /// Poisons a buffer, if the device does that.
    fn spoil(&mut self, buffer: &Buffer) {
        if self.poison {
            self.submit();
            self.queue.write_buffer(&buffer.raw, 0, &vec![0xff; buffer.raw.size() as usize]);
            // The write takes a submission, even if no command follows it.
            self.add_work(1);
        }
    }

    fn lease(&mut self, usage: Usage, bytes: u64, usable: impl Fn(&Buffer) -> bool) -> Result<Lease<Buffer>> {
        let limit = self.max_bytes;
        ensure!(
            bytes <= limit,
            Limit,
            "allocate",
            "a tensor of {bytes} bytes is more than the {limit} that this GPU can bind; work on it in parts"
        );
        let pool = Arc::clone(if usage == TENSOR { &self.tensors } else { &self.staging });
        pool.lease(bytes, usable, |size| {
            self.discard(pool.surplus());
            #[cfg(not(target_family = "wasm"))]
            if usage == TENSOR
                && size >= super::accelerator::SHARED_BYTES
                && let Ok(shared) = self.create_shared(size)
            {
                return Ok(shared);
            }
            let create = |this: &mut Self| {
                this.epoch.guard(&this.device, "allocate", || create_buffer(&this.device, size, usage))
            };
            Ok(Buffer {
                raw: self.with_room(create)?,
                last_batch: AtomicU64::new(0),
                is_foreign: false,
                #[cfg(not(target_family = "wasm"))]
                handle: None,
            })
        })
    }

    /// Calls `create`, and if memory is short, once more after freeing what is idle.
    fn with_room<T>(&mut self, create: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        create(self).or_else(|error| {
            if error.kind() != ErrorKind::OutOfMemory {
                return Err(error);
            }
            self.trim();
            create(self)
        })
    }

    /// Frees the idle buffers.
    pub fn trim(&mut self) {
        #[cfg(not(target_family = "wasm"))]
        self.copies().clear();
        self.discard(self.tensors.drain());
        self.discard(self.staging.drain());
        // wgpu releases the memory once the work that used it has run.
        self.wait(None);
    }

    fn discard(&mut self, buffers: Vec<Buffer>) {
        if !buffers.is_empty() {
            // A command that names a destroyed buffer cannot be submitted.
            self.submit();
            self.bind_groups.clear();
        }
    }

    /// A buffer that [`write`](Self::write) can fill.
    pub fn reserve(&mut self, bytes: u64) -> Result<(Lease<Buffer>, Health)> {
        // A write lands before the whole batch, so the buffer must not be one that the batch uses.
        let batch = self.batch;
        let buffer = self.lease(TENSOR, bytes, |buffer| buffer.last_batch.load(Relaxed) < batch)?;
        Ok((buffer, self.epoch.health(None)))
    }

    /// Writes `bytes` from `start`, a multiple of four.
    pub fn write(&mut self, buffer: &Buffer, start: u64, bytes: &[u8]) {
        let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
        let write = || {
            self.queue.write_buffer(&buffer.raw, start, words);
            if !rest.is_empty() {
                let mut last = [0; 4];
                last[..rest.len()].copy_from_slice(rest);
                self.queue.write_buffer(&buffer.raw, start + words.len() as u64, &last);
            }
        };
        // A native device may be another program's, whose handler would get the error. A browser's has ours.
        if cfg!(target_family = "wasm") {
            write();
        } else if let Err(error) = self.epoch.guard(&self.device, "upload", write) {
            self.epoch.fail(error);
        }
        // The floor bounds the number of tiny uploads that wait.
        self.add_work((bytes.len() as u64).max(1 << 16) * UPLOAD_WEIGHT);
    }

    pub fn device(&self) -> &wgpu::Device {
        &self.device
    }

    /// Runs `work`, which submits commands of its own, after all of this queue's. The health is
    /// that of what it writes.
    pub fn interpose(&mut self, op: &'static str, work: impl FnOnce()) -> Result<Health> {
        self.submit();
        self.epoch.guard(&self.device, op, work).map(|()| self.epoch.health(None))
    }

    pub fn copy(&mut self, from: &Buffer, to: &Buffer, len: u64) {
        to.last_batch.store(self.batch, Relaxed);
        self.record_copy(from, 0, to, len);
        self.add_work(len);
    }

    fn record_copy(&mut self, from: &Buffer, start: u64, to: &Buffer, len: u64) {
        from.last_batch.store(self.batch, Relaxed);
        self.commands.push(Command::Copy {
            from: from.raw.clone(),
            start,
            to: to.raw.clone(),
            len: len.next_multiple_of(4),
        });
    }

    pub fn dispatch<'a>(
        &mut self,
        pipeline: &Pipeline,
        dispatch: &Dispatch,
        buffer: impl Fn(Source) -> &'a Lease<Buffer>,
        scalars: &[Bits],
    ) -> Result<Health> {
        let compiled = self.compiled(pipeline, dispatch)?;
        let buffers: SmallVec<[_; 8]> = dispatch.buffers.iter().map(|&source| buffer(source)).collect();
        let bindings = self.bind_group(pipeline.slots, &buffers)?;
        let grid = [dispatch.grid[0], dispatch.grid[1], 1];
        let start =
            self.record(compiled, bindings, &dispatch.params, grid, &|| Shader::Template(dispatch.shader.clone()));
        for &ScalarWord { param, vertex, word } in &dispatch.scalars {
            self.params[start + param] = (scalars[vertex] >> (32 * word)) as u32;
        }
        let slot = dispatch.status_word.map(|word| {
            let slot = self.epoch.slot();
            self.params[start + word] = slot as u32;
            slot
        });
        self.add_work(dispatch.work);
        Ok(self.epoch.health(slot))
    }

    /// Adds a dispatch to the batch, and gives the place of its first param.
    fn record(
        &mut self,
        pipeline: wgpu::ComputePipeline,
        bindings: wgpu::BindGroup,
        params: &[u32],
        grid: [u32; 3],
        shader: &dyn Fn() -> Shader,
    ) -> usize {
        let start = self.params.len().next_multiple_of(PARAMS_ALIGNMENT);
        self.params.resize(start, 0);
        self.params.extend_from_slice(params);
        let stamps = self.recording.as_mut().and_then(|recording| recording.add(shader(), grid));
        self.commands.push(Command::Dispatch { pipeline, bindings, params_offset: start as u32 * 4, grid, stamps });
        self.counters.dispatches.add(1);
        start
    }

    fn compiled(&mut self, pipeline: &Pipeline, dispatch: &Dispatch) -> Result<wgpu::ComputePipeline> {
        if let Some(compiled) = pipeline.compiled.get() {
            return Ok(compiled.clone());
        }
        let compile = &mut |device: &_, layout: &_| pipeline::compile(device, &dispatch.shader, layout);
        let compiled = self.create("shader", pipeline.slots, compile)?;
        self.counters.pipelines.add(1);
        Ok(pipeline.compiled.get_or_init(|| compiled).clone())
    }

    /// Makes a pipeline that binds `slots`, and catches the errors of that.
    pub fn create(
        &mut self,
        op: &'static str,
        slots: Slots,
        create: &mut dyn FnMut(&wgpu::Device, &wgpu::BindGroupLayout) -> wgpu::ComputePipeline,
    ) -> Result<wgpu::ComputePipeline> {
        let layout = self.layouts.get(&self.device, slots);
        self.epoch.guard(&self.device, op, || create(&self.device, &layout))
    }

    /// Binds `buffers`, which are the output and then the inputs.
    fn bind_group(&mut self, slots: Slots, buffers: &[&Lease<Buffer>]) -> Result<wgpu::BindGroup> {
        buffers.iter().for_each(|buffer| buffer.last_batch.store(self.batch, Relaxed));
        let create = || {
            let mut tensors = buffers.iter().map(|buffer| &buffer.raw);
            let entry = |slot: u32| {
                let (buffer, size) = match slot {
                    binding::PARAMS => (&self.params_buffer, NonZeroU64::new(PARAMS_BYTES)),
                    binding::STATUS => (&self.status_buffer, None),
                    _ => (tensors.next().expect("each slot has a buffer"), None),
                };
                wgpu::BindGroupEntry {
                    binding: slot,
                    resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: 0, size }),
                }
            };
            let entries: SmallVec<[_; 10]> = slots.iter().map(entry).collect();
            self.counters.bind_groups.add(1);
            let layout = &self.layouts.get(&self.device, slots);
            self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
        };
        // The cache would keep a foreign buffer alive, and its owner may have destroyed it.
        #[cfg(not(target_family = "wasm"))]
        if buffers.iter().any(|buffer| buffer.is_foreign) {
            return self.epoch.guard(&self.device, "wrap_wgpu_buffer", create);
        }
        Ok(self.bind_groups.get_or_insert((slots, buffers.iter().map(|buffer| buffer.id()).collect()), create).clone())
    }

    fn add_work(&mut self, work: u64) {
        self.work = self.work.saturating_add(work);
        if self.commands.len() >= BATCH_COMMANDS || self.work >= BATCH_WORK {
            self.submit();
        }
    }

    fn has_work(&self) -> bool {
        !self.commands.is_empty() || self.work > 0
    }

    pub fn submit(&mut self) {
        #[cfg(not(target_family = "wasm"))]
        self.take_back();
        if !self.has_work() {
            return;
        }
        let submitted = self.epoch.guard(&self.device, "submit", || {
            self.queue.write_buffer(&self.params_buffer, 0, bytemuck::cast_slice(&self.params));
            self.queue.submit([encode(&self.device, &self.commands)])
        });
        match submitted {
            Ok(index) => self.in_flight.extend(index),
            Err(error) => self.epoch.fail(error),
        }
        self.counters.submissions.add(1);
        self.commands.clear();
        self.params.clear();
        (self.batch, self.work) = (self.batch + 1, 0);
        if self.in_flight.len() > BATCHES_IN_FLIGHT {
            let oldest = self.in_flight.pop_front();
            self.wait(oldest);
        }
    }

    /// Blocks until a submission, by default the last, has run. A browser refuses, which is harmless.
    fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) {
        let _ = self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
    }

    /// Starts to bring `len` bytes to the host, and ends the epoch. The health is that of the copy.
    pub fn read(&mut self, buffer: &Buffer, start: u64, len: u64) -> Result<(Download, Health)> {
        let staging = self.lease(STAGING, len, |_| true)?;
        self.record_copy(buffer, start, &staging, len);
        let health = self.end_epoch(self.epoch.checks_indices());
        Ok((self.download(staging, len), health))
    }

    /// Ends the epoch. The health resolves when all of its work has run.
    pub fn finish(&mut self) -> Health {
        self.end_epoch(true)
    }

    fn end_epoch(&mut self, reads_status: bool) -> Health {
        let staging = reads_status.then(|| self.lease(STAGING, STATUS_BYTES, |_| true)).transpose();
        let staging = staging.map_err(|error| self.epoch.fail(error)).ok().flatten();
        if let Some(staging) = &staging {
            self.commands.push(Command::Copy {
                from: self.status_buffer.clone(),
                start: 0,
                to: staging.raw.clone(),
                len: STATUS_BYTES,
            });
        }
        if reads_status {
            self.commands.push(Command::Clear(self.status_buffer.clone()));
        }
        self.submit();
        if let Some(error) = self.alarms.take_uncaught() {
            self.epoch.fail(error);
        }
        let status = staging.map(|staging| self.download(staging, STATUS_BYTES));
        let pools = [&self.tensors, &self.staging].map(Arc::downgrade);
        let distrust = move || pools.iter().filter_map(|pool| pool.upgrade()).for_each(|pool| pool.distrust());
        std::mem::replace(&mut self.epoch, OpenEpoch::new()).end(status, distrust)
    }

    fn download(&self, staging: Lease<Buffer>, len: u64) -> Download {
        Download::start(staging, len, &self.device, self.in_flight.back().cloned(), &self.alarms)
    }
}

/// Encodes each stretch of dispatches as one pass. One that is timed has a pass to itself.
fn encode(device: &wgpu::Device, commands: &[Command]) -> wgpu::CommandBuffer {
    let mut encoder = device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
    let mut pass: Option<wgpu::ComputePass<'static>> = None;
    for command in commands {
        if !matches!(command, Command::Dispatch { stamps: None, .. }) {
            pass = None;
        }
        match command {
            Command::Dispatch { pipeline, bindings, params_offset, grid, stamps } => {
                let mut open = pass.take().unwrap_or_else(|| {
                    let timestamp_writes = stamps.as_ref().map(|(query_set, first)| wgpu::ComputePassTimestampWrites {
                        query_set,
                        beginning_of_pass_write_index: Some(*first),
                        end_of_pass_write_index: Some(first + 1),
                    });
                    encoder
                        .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes })
                        .forget_lifetime()
                });
                open.set_pipeline(pipeline);
                open.set_bind_group(0, bindings, &[*params_offset]);
                open.dispatch_workgroups(grid[0], grid[1], grid[2]);
                pass = stamps.is_none().then_some(open);
            }
            Command::Copy { from, start, to, len } => encoder.copy_buffer_to_buffer(from, *start, to, 0, *len),
            Command::Clear(buffer) => encoder.clear_buffer(buffer, 0, None),
        }
    }
    drop(pass);
    encoder.finish()
}

//! Records the kernels that a GPU runs, and times them on its own clock.

use std::{
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use futures_channel::oneshot;
use futures_util::future::BoxFuture;
use wefter_shaders::Kernel;
use wgpu::BufferUsages as Usage;

use super::{Buffer, Queue, create_buffer};
use crate::{
    Device, Result,
    error::{ensure, error},
    gpu::custom,
    memory::{Health, lock},
};

const OP: &str = "profile";

/// The calls that are timed, with two timestamps each: as many as one query set holds.
const TIMED_CALLS: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / 2;

/// A kernel that ran during a profile, at one size.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelProfile {
    /// The name of its template, such as `map` or `matmul`; or `custom_kernel`.
    pub name: &'static str,
    /// Its source.
    pub wgsl: String,
    /// The workgroups of one call.
    pub workgroups: u64,
    /// How often it ran.
    pub calls: u64,
    /// The mean time of a call. Only a profile's first 2,048 calls are timed, and none on the core
    /// tier or on an adapter without timestamps.
    pub time: Option<Duration>,
}

#[derive(PartialEq)]
pub(super) enum Shader {
    Template(Kernel),
    Custom(Arc<custom::Pipeline>),
}

pub(super) struct Recording {
    /// Each shader with its grid and its calls, in the order in which they first ran.
    kernels: Vec<(Shader, [u32; 3], u64)>,
    /// The kernel of each timed call.
    timed: Vec<usize>,
    queries: Option<wgpu::QuerySet>,
}

/// Where a call's two timestamps go.
pub(super) type Stamps = (wgpu::QuerySet, u32);

impl Recording {
    pub fn add(&mut self, shader: Shader, grid: [u32; 3]) -> Option<Stamps> {
        let known = self.kernels.iter().position(|known| known.1 == grid && known.0 == shader);
        let index = known.unwrap_or_else(|| {
            self.kernels.push((shader, grid, 0));
            self.kernels.len() - 1
        });
        self.kernels[index].2 += 1;
        let queries = self.queries.clone().filter(|_| self.timed.len() < TIMED_CALLS)?;
        self.timed.push(index);
        Some((queries, 2 * self.timed.len() as u32 - 2))
    }

    /// `stamps` are in ticks of `period` nanoseconds.
    fn summary(&self, stamps: &[u8], period: f32) -> Vec<KernelProfile> {
        let mut totals = vec![(0u64, 0u64); self.kernels.len()];
        for (&index, pair) in self.timed.iter().zip(stamps.chunks_exact(16)) {
            let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(pair);
            totals[index] = (totals[index].0.saturating_add(end.saturating_sub(start)), totals[index].1 + 1);
        }
        let describe = |((shader, grid, calls), (ticks, timed)): (&(Shader, [u32; 3], u64), (u64, u64))| {
            let (name, wgsl) = match shader {
                Shader::Template(kernel) => (kernel.template.name(), kernel.wgsl()),
                Shader::Custom(pipeline) => (custom::OP, pipeline.text.clone()),
            };
            let time = ((ticks as f64 * f64::from(period)) as u64).checked_div(timed).map(Duration::from_nanos);
            KernelProfile { name, wgsl, workgroups: grid.map(u64::from).iter().product(), calls: *calls, time }
        };
        self.kernels.iter().zip(totals).map(describe).collect()
    }
}

impl Queue {
    fn begin_profile(&mut self) -> Result<()> {
        ensure!(
            self.recording.is_none(),
            Argument,
            OP,
            "this device is being profiled already; end that profile first"
        );
        let descriptor =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 * TIMED_CALLS as u32 };
        let has_clock = self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let queries =
            has_clock.then(|| self.epoch.guard(&self.device, OP, || self.device.create_query_set(&descriptor)));
        self.recording = Some(Recording { kernels: Vec::new(), timed: Vec::new(), queries: queries.transpose()? });
        Ok(())
    }

    fn end_profile(&mut self) -> Result<BoxFuture<'static, Result<Vec<KernelProfile>>>> {
        let recording = self.recording.take().ok_or_else(|| error!(Argument, OP, "no profile has been begun"))?;
        let (count, period) = (2 * recording.timed.len() as u32, self.queue.get_timestamp_period());
        let (device, queue, len) = (self.device.clone(), self.queue.clone(), 8 * u64::from(count.max(1)));
        let raw =
            self.epoch.guard(&device, OP, || create_buffer(&device, len, Usage::QUERY_RESOLVE | Usage::COPY_SRC))?;
        let stamps = Buffer {
            raw,
            last_batch: AtomicU64::new(0),
            is_foreign: false,
            #[cfg(not(target_family = "wasm"))]
            handle: None,
        };
        let mut health = Health::good();
        if let Some(queries) = recording.queries.as_ref().filter(|_| count > 0) {
            health = self.interpose(OP, || {
                let mut encoder = device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
                encoder.resolve_query_set(queries, 0..count, &stamps.raw, 0);
                queue.submit([encoder.finish()]);
            })?;
        }
        let (download, ended) = self.read(&stamps, 0, len)?;
        let (sender, receiver) = oneshot::channel();
        let sink = Box::new(move |stamps: &[u8]| drop(sender.send(recording.summary(stamps, period))));
        Ok(Box::pin(async {
            download.finish(ended, health, sink).await?;
            Ok(receiver.await.expect("a read that succeeds calls its sink"))
        }))
    }
}

impl Device {
    /// Starts to record the kernels that this GPU is given. Each then runs by itself, which costs a
    /// little speed.
    pub fn begin_profile(&self) -> Result<()> {
        lock(&self.require_gpu(OP)?.queue).begin_profile()
    }

    /// The kernels of all that has been evaluated since [`begin_profile`](Self::begin_profile), in
    /// the order in which they first ran.
    pub fn end_profile(&self) -> impl Future<Output = Result<Vec<KernelProfile>>> + Send + use<> {
        let started = self.require_gpu(OP).and_then(|gpu| lock(&gpu.queue).end_profile());
        async { started?.await }
    }
}

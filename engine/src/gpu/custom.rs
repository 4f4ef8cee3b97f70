//! Compiles and runs a user's own shader.
//!
//! A browser says only later whether a shader is valid, and refuses the whole of a batch that uses
//! one which is not. So until the verdict is in, each call has a batch and an epoch to itself.

use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::{Arc, Mutex},
};

use futures_util::FutureExt;
use wefter_shaders::Custom;

pub(crate) use super::lower::codec;
use super::{
    Gpu,
    pipeline::{self, PARAMS_BYTES, Slots},
    queue::Queue,
};
use crate::{
    Device, Error, Result,
    error::{ensure, error},
    graph::{self, Edge, Kernel, Output, Step, Vertex},
    memory::{Epoch, Health, Report, lock},
};

pub(crate) const OP: &str = "custom_kernel";
/// The tensors and scalars that the params have room for.
pub(crate) const MAX_NAMES: usize = (PARAMS_BYTES as usize / 4 - Custom::HEADER_WORDS) / Custom::RECORD_WORDS;
const CACHED_SHADERS: usize = 256;

/// One use of a user's shader. The node's inputs are the tensors that it reads, each the whole of a
/// node, and then its scalars.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Call {
    pub pipeline: Arc<Pipeline>,
    /// How many of the inputs are tensors.
    pub buffers: usize,
    pub params: Vec<u32>,
    /// Where the two words of each scalar go.
    pub scalar_words: Vec<usize>,
    pub workgroups: [u32; 3],
}

/// A user's shader on one device. It is equal only to itself.
pub(crate) struct Pipeline {
    shader: Custom,
    pub(super) text: String,
    pub(super) slots: Slots,
    pub(super) compiled: wgpu::ComputePipeline,
    verdict: Epoch,
}

impl PartialEq for Pipeline {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Pipeline {}

impl Hash for Pipeline {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(OP)
    }
}

impl Gpu {
    /// The pipeline of a shader that reads this many `inputs`.
    pub(crate) fn compile(&self, device: &Device, shader: Custom, inputs: usize) -> Result<Arc<Pipeline>> {
        let most = self.capabilities.storage_buffers - 1;
        ensure!(
            inputs <= most,
            Limit,
            OP,
            "{inputs} inputs are more than the {most} that this GPU can bind; concat some"
        );
        // The most recently used comes last.
        let mut known = lock(&self.custom);
        let pipeline = match known.iter().rposition(|pipeline| pipeline.shader == shader) {
            Some(position) => known.remove(position),
            None => {
                let pipeline = self.create(shader, Slots::reading(inputs))?;
                device.counters().pipelines.add(1);
                Arc::new(pipeline)
            }
        };
        if known.len() == CACHED_SHADERS {
            known.remove(0);
        }
        known.push(Arc::clone(&pipeline));
        Ok(pipeline)
    }

    fn create(&self, shader: Custom, slots: Slots) -> Result<Pipeline> {
        const SUBGROUPS: &str = "enable subgroups;";
        let mut text = shader.wgsl();
        if shader.source.lines().any(|line| line.trim_start().starts_with(SUBGROUPS)) {
            let remedy = "see whether the adapter has them first, and keep a form without";
            ensure!(self.capabilities.subgroup > 1, Limit, OP, "this device has no subgroups; {remedy}");
            // naga rejects the directive that a browser requires. Blanks keep every column in its place.
            if cfg!(not(target_family = "wasm")) {
                text = text.replace(SUBGROUPS, &" ".repeat(SUBGROUPS.len()));
            }
        }
        let mut messages = None;
        let (compiled, health) = lock(&self.queue).isolated(|queue| {
            queue.create(OP, slots, &mut |device, layout| {
                let module = pipeline::module(device, OP, &text);
                messages = Some(module.get_compilation_info());
                pipeline::link(device, OP, &module, layout, true)
            })
        });
        let (messages, source, whole) =
            (messages.expect("the module has been created"), shader.source.clone(), text.clone());
        let verdict = async move {
            let is_error =
                |message: &wgpu::CompilationMessage| message.message_type == wgpu::CompilationMessageType::Error;
            let mistake =
                messages.await.messages.into_iter().find(is_error).map(|message| explain(&source, &whole, &message));
            Arc::new(Report { failure: mistake.or(health.verify().await.err()), faults: Vec::new() })
        };
        let verdict = verdict.boxed().shared();
        match verdict.clone().now_or_never().and_then(|report| report.failure.clone()) {
            Some(mistake) => Err(mistake),
            None => Ok(Pipeline { shader, text, slots, compiled: compiled?, verdict }),
        }
    }

    pub(super) fn custom_step(&self, index: usize, vertex: &Vertex, call: &Arc<Call>) -> Step {
        let edges = vertex.inputs.to_vec();
        let inputs = (0..index).filter(|&from| edges[..call.buffers].iter().any(|edge| edge.from == from)).collect();
        let kernel = Prepared { call: Arc::clone(call), edges, queue: Arc::clone(&self.queue) };
        Step { vertex: index, inputs, output: Output::Fresh, kernel: Some(Box::new(kernel)) }
    }
}

/// A compiler's `message` about `text`, which starts with the user's `source`.
fn explain(source: &str, text: &str, message: &wgpu::CompilationMessage) -> Error {
    let offset = narrowest(text).or(message.location.map(|location| location.offset as usize));
    let cause = message.message.trim();
    let Some(offset) = offset else { return error!(Gpu, OP, "{cause}") };
    let Some(before) = source.get(..offset) else {
        return error!(Gpu, OP, "after the end of the source, which may lack a brace or redefine a name: {cause}");
    };
    let (line, column) =
        (before.matches('\n').count() + 1, before.chars().rev().take_while(|&c| c != '\n').count() + 1);
    error!(Gpu, OP, "line {line}, column {column}: {cause}")
}

/// Where a shader that parses is invalid. wgpu gives only the start of the function.
#[cfg(not(target_family = "wasm"))]
fn narrowest(text: &str) -> Option<usize> {
    use wgpu::naga::{front::wgsl, valid};
    let mut validator = valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::all());
    let error = validator.validate(&wgsl::parse_str(text).ok()?).err()?;
    error.spans().filter_map(|(span, _)| span.to_range()).min_by_key(ExactSizeIterator::len).map(|span| span.start)
}

#[cfg(target_family = "wasm")]
fn narrowest(_: &str) -> Option<usize> {
    None
}

struct Prepared {
    call: Arc<Call>,
    edges: Vec<Edge>,
    queue: Arc<Mutex<Queue>>,
}

impl Kernel for Prepared {
    fn run(&self, launch: graph::Launch<'_>) -> Result<Health> {
        let Call { pipeline, buffers, params, scalar_words, workgroups } = &*self.call;
        let ((tensors, scalars), mut params) = (self.edges.split_at(*buffers), params.clone());
        for (&word, edge) in scalar_words.iter().zip(scalars) {
            let bits = launch.scalars[edge.from];
            (params[word], params[word + 1]) = (bits as u32, (bits >> 32) as u32);
        }
        let inputs = tensors.iter().map(|edge| launch.input(edge.from).gpu());
        let buffers: Vec<_> = [launch.output.gpu()].into_iter().chain(inputs).collect();
        let record = |queue: &mut Queue| queue.launch(pipeline, &buffers, &params, *workgroups);

        let mut queue = lock(&self.queue);
        if let Some(report) = pipeline.verdict.clone().now_or_never() {
            return report.failure.clone().map_or_else(|| record(&mut queue), |mistake| Ok(Health::Failed(mistake)));
        }
        // The verdict comes first, since it says more than the refusal of the batch.
        let mut health = Health::awaiting(pipeline.verdict.clone(), 0);
        health.inherit(&queue.isolated(record).0?);
        health.inherit(&queue.health());
        Ok(health)
    }
}

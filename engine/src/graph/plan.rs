//! A plan: kernels in order, and when each buffer may be overwritten or freed.

use std::{collections::BTreeSet, sync::Arc};

use smallvec::SmallVec;

use super::Graph;
use crate::{
    Device, Result,
    backend::Backend,
    memory::{Health, Memory, Value},
    scalar::Bits,
};

/// Work that a backend has prepared for one step.
pub(crate) trait Kernel: Send + Sync {
    /// Fills `launch.output`, and says what that result has yet to survive. After an error,
    /// nothing has been written.
    fn run(&self, launch: Launch<'_>) -> Result<Health>;
}

/// The data for one run of a [`Kernel`].
pub(crate) struct Launch<'a> {
    values: &'a [Option<Value>],
    /// By vertex.
    pub scalars: &'a [Bits],
    pub output: &'a mut Memory,
    /// Whether `output` holds the input named by [`Output::MayOverwrite`], which is not available otherwise.
    pub in_place: bool,
}

impl<'a> Launch<'a> {
    pub fn input(&self, vertex: usize) -> &'a Memory {
        &self.values[vertex].as_ref().expect("a step runs after its inputs").memory
    }
}

/// Where a step's result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    Fresh,
    /// Over this input, if nothing needs it afterwards.
    MayOverwrite(usize),
    /// Over this input, or over a copy if something still needs it.
    Updates(usize),
}

/// One kernel, which computes one vertex from others.
pub(crate) struct Step {
    pub vertex: usize,
    /// Every vertex whose value the step needs, each once.
    pub inputs: SmallVec<[usize; 4]>,
    pub output: Output,
    /// None where allocating the output is all there is to do.
    pub kernel: Option<Box<dyn Kernel>>,
}

pub(crate) struct Plan {
    steps: Vec<Step>,
    /// By vertex: the size of its buffer, if a step stores it.
    bytes: Vec<Option<u64>>,
    /// By vertex: the last step that needs it.
    last_reader: Vec<usize>,
}

impl Plan {
    pub fn new(graph: &Graph, backend: &dyn Backend) -> Result<Self> {
        let steps = schedule(graph.vertices.len(), backend.plan(graph)?);
        let mut bytes = vec![None; graph.vertices.len()];
        let mut last_reader = vec![0; graph.vertices.len()];
        for (position, step) in steps.iter().enumerate() {
            bytes[step.vertex] = Some(backend.bytes(graph[step.vertex].dtype, graph[step.vertex].len));
            step.inputs.iter().for_each(|&input| last_reader[input] = position);
        }
        Ok(Self { steps, bytes, last_reader })
    }

    pub fn largest_buffer(&self) -> Option<u64> {
        self.bytes.iter().flatten().copied().max()
    }

    pub fn stores(&self, vertex: usize) -> bool {
        self.bytes[vertex].is_some()
    }

    /// Runs every step. `values` holds the inputs by vertex, and afterwards those values that
    /// `keep` names; all others are freed after their last use.
    pub fn run(&self, device: &Device, values: &mut [Option<Value>], keep: &[bool], scalars: &[Bits]) -> Result<()> {
        device.backend().begin_evaluation();
        for (position, step) in self.steps.iter().enumerate() {
            let is_spent = |vertex: usize| self.last_reader[vertex] == position && !keep[vertex];
            let value = self.run_step(step, device, values, is_spent, scalars)?;
            values[step.vertex] = Some(value);
            step.inputs.iter().filter(|&&input| is_spent(input)).for_each(|&input| values[input] = None);
        }
        Ok(())
    }

    fn run_step(
        &self,
        step: &Step,
        device: &Device,
        values: &mut [Option<Value>],
        is_spent: impl Fn(usize) -> bool,
        scalars: &[Bits],
    ) -> Result<Value> {
        let (backend, bytes) = (device.backend(), self.bytes[step.vertex].unwrap_or(0));
        let mut health = Health::good();
        step.inputs.iter().flat_map(|&input| &values[input]).for_each(|input| health.inherit(&input.health));

        let donor = match step.output {
            Output::MayOverwrite(input) | Output::Updates(input) if is_spent(input) => values[input]
                .take_if(|value| Arc::get_mut(&mut value.memory).is_some_and(|memory| memory.is_writable()))
                .map(|value| (input, value)),
            _ => None,
        };
        let (mut memory, donor) = match donor {
            Some((input, value)) => (value.memory, Some((input, value.health))),
            None => (Arc::new(backend.allocate(bytes)?), None),
        };
        let output = Arc::get_mut(&mut memory).expect("the output is new or was unshared");
        let launch = Launch { values, scalars, output, in_place: donor.is_some() };
        if let (Output::Updates(target), None) = (step.output, &donor) {
            backend.copy(launch.input(target), launch.output, bytes);
            device.counters().copies.add(1);
        }
        match step.kernel.as_ref().map_or(Ok(Health::good()), |kernel| kernel.run(launch)) {
            Ok(own) => {
                health.inherit(&own);
                Ok(Value { memory, health })
            }
            Err(error) => {
                if let Some((input, health)) = donor {
                    values[input] = Some(Value { memory, health });
                }
                Err(error)
            }
        }
    }
}

/// Keeps the given order, but holds an update back while other steps have yet to read its target,
/// so that it can work in place.
fn schedule(vertices: usize, steps: Vec<Step>) -> Vec<Step> {
    let mut readers = vec![SmallVec::<[usize; 2]>::new(); vertices];
    let mut is_computed = vec![false; vertices];
    let mut awaited = vec![0; steps.len()];
    for (position, step) in steps.iter().enumerate() {
        step.inputs.iter().for_each(|&input| readers[input].push(position));
        awaited[position] = step.inputs.iter().filter(|&&input| is_computed[input]).count();
        is_computed[step.vertex] = true;
    }
    let mut unread: Vec<usize> = readers.iter().map(SmallVec::len).collect();
    let mut ready = BTreeSet::new();
    ready.extend((0..steps.len()).filter(|&position| awaited[position] == 0));
    let mut waiting: Vec<_> = steps.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(waiting.len());
    while let Some(&first) = ready.first() {
        let would_copy = |position: usize| matches!(waiting[position], Some(Step { output: Output::Updates(target), .. }) if unread[target] > 1);
        let next = ready.iter().copied().find(|&position| !would_copy(position)).unwrap_or(first);
        ready.remove(&next);
        let step = waiting[next].take().expect("a step becomes ready once");
        step.inputs.iter().for_each(|&input| unread[input] -= 1);
        for &reader in &readers[step.vertex] {
            awaited[reader] -= 1;
            if awaited[reader] == 0 {
                ready.insert(reader);
            }
        }
        ordered.push(step);
    }
    ordered
}

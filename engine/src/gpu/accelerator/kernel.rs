//! Runs a job on the accelerator, or else its WGSL kernel.

use std::sync::{Arc, Mutex};

use super::{
    Operands, Place, Staged, View,
    job::{Input, Job},
};
use crate::{
    gpu::{Buffer, Gpu, Prepared, lower, queue::Queue},
    graph::{Kernel, Launch},
    memory::{Health, Lease, Memory, lock},
};

pub(super) struct Accelerated {
    job: Job,
    /// The kernel that writes each of the job's views.
    copiers: Vec<(View, Prepared)>,
    fallback: Box<dyn Kernel>,
    queue: Arc<Mutex<Queue>>,
}

/// An [`Input`] of one run.
enum Found<'a> {
    InPlace(&'a Buffer, u64),
    Staged(Arc<Staged>),
}

impl Accelerated {
    /// The kernel that tries `job` before `fallback`.
    pub fn over(fallback: Box<dyn Kernel>, gpu: &Gpu, job: Job) -> Box<dyn Kernel> {
        let copier = |view: &View| {
            let graph = view.graph();
            let [fused] = &gpu.kernels(&graph)[..] else { return None };
            Some((view.clone(), gpu.prepare(lower::lower(&graph, fused, &gpu.capabilities).1?)))
        };
        match job.views().map(copier).collect() {
            Some(copiers) => Box::new(Self { job, copiers, fallback, queue: Arc::clone(&gpu.queue) }),
            None => fallback,
        }
    }

    /// Gives nothing if any part of the job cannot be done. The queue keeps the accelerator's errors,
    /// and one of the engine's own, such as a lack of memory, need not hinder the WGSL kernel.
    fn serve(&self, launch: &mut Launch<'_>) -> Option<Health> {
        let Job { product, matrices: [lhs, rhs], scales, bias, factors, crop, .. } = &self.job;
        // A library may skip a product whose factor is zero, and lose its NaNs.
        let factor = factors.iter().map(|&vertex| f32::from_bits(launch.scalars[vertex] as u32)).product::<f32>();
        let queue = &mut *lock(&self.queue);
        if !factor.is_normal() || queue.accelerator().is_err() {
            return None;
        }

        let mut health = Health::good();
        let mut found = [const { None }; 5];
        for (found, input) in
            found.iter_mut().zip([Some(lhs), Some(rhs), scales[0].as_ref(), scales[1].as_ref(), bias.as_ref()])
        {
            let Some(input) = input else { continue };
            *found = Some(self.find(queue, input, launch, &mut health)?);
        }
        let [lhs, rhs, lhs_scale, rhs_scale, bias] = found.each_ref().map(|found| found.as_ref()?.place());

        let suits = crop.is_none() && launch.output.gpu().handle().is_some();
        let own = if suits { None } else { Some(queue.allocate_shared(self.job.output_bytes()).ok()?) };
        let output = Place { buffer: own.as_ref().unwrap_or(launch.output.gpu()).handle()?, offset: 0 };
        let operands = Operands { matrices: [lhs?, rhs?], scales: [lhs_scale, rhs_scale], bias, output, factor };
        health.inherit(&queue.multiply(product, &operands).ok()?);
        match (own, crop) {
            (Some(padded), Some(crop)) => health.inherit(&self.copy(queue, crop, &padded, launch.output.gpu())?),
            (Some(shared), None) => *launch.output = Memory::Gpu(shared),
            (None, _) => {}
        }
        Some(health)
    }

    /// Finds an input in shared memory, and stages it if it is not there yet.
    fn find<'a>(
        &self,
        queue: &mut Queue,
        input: &Input,
        launch: &Launch<'a>,
        health: &mut Health,
    ) -> Option<Found<'a>> {
        let (source, view) = match input {
            Input::InPlace { vertex, offset } => {
                let buffer = launch.input(*vertex).gpu();
                return buffer.handle().map(|_| Found::InPlace(buffer, *offset));
            }
            Input::Staged { vertex, view } => (launch.input(*vertex).gpu(), view),
        };
        let copy = queue.copies().find(source.id(), view).or_else(|| {
            let buffer = queue.allocate_shared(view.bytes()).ok()?;
            if view.has_padding() {
                queue.clear(&buffer);
            }
            let health = self.copy(queue, view, source, &buffer)?;
            let copy = Arc::new(Staged { view: view.clone(), buffer, health });
            // The owner of a foreign buffer may change it at any time.
            if !source.is_foreign {
                queue.copies().keep(source.id(), Arc::clone(&copy));
            }
            Some(copy)
        })?;
        health.inherit(&copy.health);
        Some(Found::Staged(copy))
    }

    fn copy(&self, queue: &mut Queue, view: &View, from: &Lease<Buffer>, to: &Lease<Buffer>) -> Option<Health> {
        let (_, copier) = self.copiers.iter().find(|(known, _)| known == view)?;
        copier.record(queue, &|_| from, to, false, &[]).ok()
    }
}

impl Found<'_> {
    fn place(&self) -> Option<Place<'_>> {
        let (buffer, offset) = match self {
            Self::InPlace(buffer, offset) => (*buffer, *offset),
            Self::Staged(copy) => (&*copy.buffer, 0),
        };
        Some(Place { buffer: buffer.handle()?, offset })
    }
}

impl Kernel for Accelerated {
    fn run(&self, mut launch: Launch<'_>) -> crate::Result<Health> {
        self.serve(&mut launch).map_or_else(|| self.fallback.run(launch), Ok)
    }
}

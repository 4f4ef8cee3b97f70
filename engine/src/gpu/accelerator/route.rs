//! Decides which products go to the accelerator.
//!
//! The choice follows from the graph alone, never from timing or from what ran before, so the same
//! graph always gives the same bits.

use std::borrow::Cow;

use wefter_shaders::Template;

use super::{Accelerator, Routing, job::Job, kernel::Accelerated, recognise::formulas};
use crate::{
    MAX_LEN,
    gpu::{Gpu, fuse::Fused, lower},
    graph::{Graph, MatmulShape, Step},
    memory::lock,
};

/// The steps for `graph`, whose `kernels` these are, if the accelerator serves any of them.
pub(in crate::gpu) fn plan(gpu: &Gpu, graph: &Graph, kernels: &[Fused]) -> Option<Vec<Step>> {
    let queue = lock(&gpu.queue);
    let (accelerator, routing) = queue.accelerator().ok()?;
    let router = Router { gpu, accelerator, routing, max_bytes: queue.max_bytes() };

    // Where the accelerator can do only the start of a kernel, storing that vertex cuts it in two.
    let mut graph = Cow::Borrowed(graph);
    let offers = router.offers(&graph, kernels);
    for Offer { job, .. } in offers.iter().flatten().filter(|offer| offer.has_tail && router.pays(offer.gain)) {
        graph.to_mut().vertices[job.result].wanted = true;
    }
    let recut = matches!(graph, Cow::Owned(_)).then(|| gpu.kernels(&graph));
    let (kernels, offers) = recut.as_ref().map_or((kernels, offers), |recut| (recut, router.offers(&graph, recut)));
    let jobs = router.accept(offers);
    drop(queue);

    let step = |(fused, job): (&Fused, Option<Job>)| {
        let mut step = gpu.step(&graph, fused);
        if let Some(job) = job {
            step.kernel = step.kernel.map(|fallback| Accelerated::over(fallback, gpu, job));
        }
        step
    };
    jobs.iter().any(Option::is_some).then(|| kernels.iter().zip(jobs).map(step).collect())
}

/// What the accelerator could do for one kernel.
struct Offer {
    job: Job,
    /// Whether the kernel goes on after the job.
    has_tail: bool,
    /// The seconds that it saves, before the hand-over is paid for.
    gain: f64,
}

struct Router<'a> {
    gpu: &'a Gpu,
    accelerator: &'a dyn Accelerator,
    routing: Routing,
    max_bytes: u64,
}

impl Router<'_> {
    fn offers(&self, graph: &Graph, kernels: &[Fused]) -> Vec<Option<Offer>> {
        kernels.iter().map(|fused| self.offer(graph, fused)).collect()
    }

    /// The longest formula that the accelerator supports, unless it is slower there in any case.
    fn offer(&self, graph: &Graph, fused: &Fused) -> Option<Offer> {
        let (formulas, speeds) = (formulas(graph, fused), self.accelerator.speeds());
        let MatmulShape { m, n, k, .. } = formulas.first()?.shape;
        let operations = 2.0 * (m * n) as f64 * k as f64;
        let is_forced = self.routing == Routing::Always;
        if !is_forced && operations / speeds.wgsl_plain < speeds.launch {
            return None;
        }
        let program = lower::lower(graph, fused, &self.gpu.capabilities).1?;
        let uses_units = program.dispatches.iter().any(|dispatch| dispatch.shader.template == Template::MatmulUnits);
        let in_wgsl = operations / if uses_units { speeds.wgsl_units } else { speeds.wgsl_plain };
        let offer = |job: Job| {
            let has_tail = job.result != fused.root;
            Offer { gain: in_wgsl - job.seconds(&speeds, has_tail), has_tail, job }
        };
        let offers = formulas.into_iter().rev().filter_map(|formula| Job::new(graph, formula)).map(offer);
        offers
            .filter(|offer| is_forced || offer.gain > 0.0)
            .find(|Offer { job, .. }| self.fits(job) && self.accelerator.supports(&job.product))
    }

    /// Whether the buffers that the job needs are within the limits of a tensor.
    fn fits(&self, job: &Job) -> bool {
        let fits = |len: usize, bytes: u64| len <= MAX_LEN && bytes <= self.max_bytes;
        fits(job.product.m * job.product.n, job.output_bytes())
            && job.views().all(|view| fits(view.len(), view.bytes()))
    }

    fn pays(&self, gain: f64) -> bool {
        self.routing == Routing::Always || gain > self.accelerator.speeds().round_trip
    }

    /// Takes each run of neighbouring products that together pay for their one round trip.
    fn accept(&self, offers: Vec<Option<Offer>>) -> Vec<Option<Job>> {
        let mut offers: Vec<_> = offers.into_iter().map(|offer| offer.filter(|offer| !offer.has_tail)).collect();
        let are_neighbours = |earlier: &Option<Offer>, later: &Option<Offer>| {
            earlier.as_ref().zip(later.as_ref()).is_some_and(|(earlier, later)| later.job.follows(&earlier.job))
        };
        for run in offers.chunk_by_mut(are_neighbours) {
            if !self.pays(run.iter().flatten().map(|offer| offer.gain).sum()) {
                run.fill_with(|| None);
            }
        }
        offers.into_iter().map(|offer| Some(offer?.job)).collect()
    }
}

//! Gives pending nodes their values.

use std::{num::NonZeroUsize, sync::Arc};

use lru::LruCache;
use rustc_hash::FxBuildHasher;

use super::{Capture, Graph, Node, Plan, node::State};
use crate::{Device, Result, error::ensure, memory::Value};

const CACHED_PLANS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// A device's plan cache. Holding it locked is also what makes evaluations take turns.
pub(crate) struct Plans(LruCache<Graph, Arc<Plan>, FxBuildHasher>);

impl Plans {
    pub fn new() -> Self {
        Self(LruCache::with_hasher(CACHED_PLANS, FxBuildHasher))
    }

    pub fn get(&mut self, device: &Device, graph: &Graph) -> Result<Arc<Plan>> {
        if let Some(plan) = self.0.get(graph) {
            return Ok(Arc::clone(plan));
        }
        let plan = Arc::new(Plan::new(graph, device.backend())?);
        device.counters().plans.add(1);
        self.0.put(graph.clone(), Arc::clone(&plan));
        Ok(plan)
    }
}

/// Computes `roots`, which are all on `device`. On a GPU the work is queued, not awaited.
pub(crate) fn evaluate(op: &'static str, device: &Device, roots: &[&Arc<Node>]) -> Result<()> {
    ensure!(
        roots.iter().all(|root| !root.traced),
        Argument,
        op,
        "this tensor depends on an argument that compile is recording, or on one of a generic body, so it has no value; return it from the function instead"
    );
    if !roots.iter().any(|root| root.is_pending()) {
        return Ok(());
    }
    let mut plans = device.plans();
    let capture = Capture::new(roots.iter().copied());
    let plan = plans.get(device, &capture.graph)?;
    let keep = capture.reachable(&plan);
    let mut values: Vec<_> = capture.nodes.iter().zip(&keep).map(|(node, &keep)| lend(node, keep)).collect();
    let outcome = plan.run(device, &mut values, &keep, &capture.scalars);
    // After a failure the values left are exactly those that the remaining steps need, so storing
    // them loses nothing, and a later evaluation carries on from there.
    for (node, value) in capture.nodes.iter().zip(values) {
        match (&mut *node.state(), value) {
            (state, Some(value)) => *state = State::Ready(value),
            (State::Pending(recipe), None) => recipe.fused_away = outcome.is_ok(),
            _ => {}
        }
    }
    outcome
}

/// A node's value. One that nobody can reach afterwards is handed over whole, so that the plan may
/// overwrite it or free it early.
fn lend(node: &Node, keep: bool) -> Option<Value> {
    let value = node.value()?;
    if !keep {
        *node.state() = State::Absent;
    }
    Some(value)
}

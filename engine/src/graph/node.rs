//! A node of the lazy graph.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use smallvec::SmallVec;

use super::Op;
use crate::{
    DType, Device, Tensor,
    memory::{Value, lock},
    scalar::Bits,
};

pub(crate) type Inputs = SmallVec<[Tensor; 2]>;

/// A flat array that has been computed, or can be.
pub(crate) struct Node {
    pub device: Device,
    pub dtype: DType,
    pub len: usize,
    /// Whether it depends on an argument that `compile` is recording, and so can have no value.
    pub traced: bool,
    state: Mutex<State>,
}

// Every node starts out pending, so a box would only add an allocation to each op.
#[allow(clippy::large_enum_variant)]
pub(super) enum State {
    Pending(Recipe),
    Ready(Value),
    /// An argument being recorded, or a value that an evaluation has taken as its last user.
    Absent,
}

pub(super) struct Recipe {
    pub op: Op,
    pub inputs: Inputs,
    /// The value of an [`Op::Scalar`].
    pub scalar: Bits,
    /// The longest chain of pending nodes that ends here.
    depth: usize,
    /// Whether an evaluation has computed this node on its way without storing it.
    pub fused_away: bool,
}

impl Node {
    fn new(device: &Device, dtype: DType, len: usize, traced: bool, state: State) -> Arc<Self> {
        Arc::new(Self { device: device.clone(), dtype, len, traced, state: Mutex::new(state) })
    }

    pub fn pending(device: &Device, dtype: DType, len: usize, op: Op, inputs: Inputs) -> Arc<Self> {
        let traced = inputs.iter().any(|input| input.node.traced);
        let depth = 1 + inputs.iter().map(|input| input.node.depth()).max().unwrap_or(0);
        Self::new(
            device,
            dtype,
            len,
            traced,
            State::Pending(Recipe { op, inputs, scalar: 0, depth, fused_away: false }),
        )
    }

    pub fn scalar(device: &Device, dtype: DType, scalar: Bits) -> Arc<Self> {
        let recipe = Recipe { op: Op::Scalar, inputs: Inputs::new(), scalar, depth: 1, fused_away: false };
        Self::new(device, dtype, 1, false, State::Pending(recipe))
    }

    pub fn ready(device: &Device, dtype: DType, len: usize, value: Value) -> Arc<Self> {
        Self::new(device, dtype, len, false, State::Ready(value))
    }

    pub fn argument(device: &Device, dtype: DType, len: usize) -> Arc<Self> {
        Self::new(device, dtype, len, true, State::Absent)
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// The longest chain of pending nodes that ends here; 0 once there is a value.
    pub fn depth(&self) -> usize {
        match &*self.state() {
            State::Pending(recipe) => recipe.depth,
            State::Ready(_) | State::Absent => 0,
        }
    }

    pub fn value(&self) -> Option<Value> {
        match &*self.state() {
            State::Ready(value) => Some(value.clone()),
            State::Pending(_) | State::Absent => None,
        }
    }

    /// Empties a pending node's inputs into `orphans`, keeping those that nothing else holds.
    fn release_inputs(&mut self, orphans: &mut Vec<Arc<Node>>) {
        if let State::Pending(recipe) = self.state.get_mut().unwrap_or_else(PoisonError::into_inner) {
            orphans.extend(recipe.inputs.drain(..).map(|input| input.node).filter(|node| Arc::strong_count(node) == 1));
        }
    }
}

/// Drops a chain of any length in a loop, where the derived drop would recurse.
impl Drop for Node {
    fn drop(&mut self) {
        let mut orphans = Vec::new();
        self.release_inputs(&mut orphans);
        while let Some(mut orphan) = orphans.pop() {
            if let Some(node) = Arc::get_mut(&mut orphan) {
                node.release_inputs(&mut orphans);
            }
        }
    }
}

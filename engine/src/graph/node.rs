//! A node of the lazy graph.

use std::sync::{
    Arc, Mutex, MutexGuard, PoisonError,
    atomic::{AtomicU64, Ordering},
};

use smallvec::SmallVec;

use super::{Func, Op};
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
    pub backlog: Backlog,
    /// Whether an evaluation has computed this node on its way without storing it.
    pub fused_away: bool,
    /// Rises with each node that is made.
    pub serial: u64,
    /// Whether a backward pass ended here.
    pub is_gradient: bool,
}

impl Recipe {
    fn new(op: Op, inputs: Inputs, scalar: Bits, len: usize) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let (backlog, serial) = (Backlog::of(&inputs, len), MADE.fetch_add(1, Ordering::Relaxed));
        Self { op, inputs, scalar, backlog, fused_away: false, serial, is_gradient: false }
    }
}

/// The pending work behind a node.
#[derive(Clone, Copy)]
pub(super) struct Backlog {
    /// The longest chain of pending nodes that ends here, and the most stored bytes that one holds on to.
    depth: usize,
    bytes: u64,
    /// The length of the largest array that it is computed from. A node that is longer than this,
    /// such as an outer product, is best never stored.
    pub footprint: usize,
}

impl Backlog {
    /// A chain is cut at this depth; or at a shallow one, if it holds on to this many bytes.
    const DEEP: usize = 4096;
    const SHALLOW: usize = 64;
    const HEAVY: u64 = 256 << 20;

    fn of(inputs: &[Tensor], len: usize) -> Self {
        let (mut backlog, mut stored) =
            (Self { depth: 1, bytes: 0, footprint: if inputs.is_empty() { len } else { 0 } }, 0);
        for node in inputs.iter().map(|input| &input.node) {
            if let State::Pending(Recipe { backlog: behind, .. }) = &*node.state() {
                backlog.depth = backlog.depth.max(behind.depth + 1);
                backlog.bytes = backlog.bytes.max(behind.bytes);
                backlog.footprint = backlog.footprint.max(behind.footprint);
            } else {
                backlog.footprint = backlog.footprint.max(node.len);
                stored += node.dtype.bytes(node.len);
            }
        }
        Self { bytes: backlog.bytes + stored, ..backlog }
    }
}

impl Node {
    fn new(device: &Device, dtype: DType, len: usize, traced: bool, state: State) -> Arc<Self> {
        Arc::new(Self { device: device.clone(), dtype, len, traced, state: Mutex::new(state) })
    }

    pub fn pending(device: &Device, dtype: DType, len: usize, op: Op, inputs: Inputs) -> Arc<Self> {
        let traced = inputs.iter().any(|input| input.node.traced);
        Self::new(device, dtype, len, traced, State::Pending(Recipe::new(op, inputs, 0, len)))
    }

    pub fn scalar(device: &Device, dtype: DType, scalar: Bits) -> Arc<Self> {
        Self::new(device, dtype, 1, false, State::Pending(Recipe::new(Op::Scalar, Inputs::new(), scalar, 1)))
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

    pub fn is_pending(&self) -> bool {
        matches!(*self.state(), State::Pending(_))
    }

    /// Has any graph with this node in it run in the order in which it was built.
    pub fn mark_as_gradient(&self) {
        if let State::Pending(recipe) = &mut *self.state() {
            recipe.is_gradient = true;
        }
    }

    /// Whether it is time to evaluate this node, so that a loop which reads nothing takes bounded memory.
    pub fn is_overdue(&self) -> bool {
        let State::Pending(Recipe { op, backlog: Backlog { depth, bytes, footprint }, .. }) = &*self.state() else {
            return false;
        };
        // The op that makes an update still holds its target, which would have to be copied.
        // And a dequantised tensor is meant to take no memory.
        let is_kept_pending = matches!(op, Op::Update { .. } | Op::Scatter { .. } | Op::Map(Func::Dequantize));
        let is_good_place = self.len <= *footprint && !is_kept_pending;
        let is_due = *depth >= Backlog::DEEP || *depth >= Backlog::SHALLOW && *bytes >= Backlog::HEAVY;
        !self.traced && (is_due && is_good_place || *depth >= 2 * Backlog::DEEP)
    }

    /// The inputs, if the node has yet to be computed and would be by `op`.
    pub fn pending_inputs(&self, op: &Op) -> Option<Inputs> {
        match &*self.state() {
            State::Pending(recipe) if recipe.op == *op => Some(recipe.inputs.clone()),
            _ => None,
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
            orphans.extend(recipe.inputs.drain(..).map(Tensor::into_node).filter(|node| Arc::strong_count(node) == 1));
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

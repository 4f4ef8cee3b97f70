//! Copies the pending part of the lazy graph into plain data.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Func, Node, Op, Plan, node::State};
use crate::{DType, layout::Layout, scalar::Bits};

/// The structure of a computation, without its data: what a backend plans, and the plan's cache key.
/// Inputs come before the vertices that read them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Graph {
    pub vertices: Vec<Vertex>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Vertex {
    pub op: Op,
    pub dtype: DType,
    pub len: usize,
    pub inputs: SmallVec<[Edge; 2]>,
    /// Whether the plan has to store it. The plan may store others.
    pub wanted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Edge {
    pub from: usize,
    /// Coalesced.
    pub layout: Layout,
}

impl std::ops::Index<usize> for Graph {
    type Output = Vertex;

    fn index(&self, index: usize) -> &Vertex {
        &self.vertices[index]
    }
}

impl Graph {
    /// Whether the vertex only copies or widens its input, which any load can do on the way.
    pub fn is_lossless_cast(&self, index: usize) -> bool {
        let vertex = &self[index];
        vertex.op == Op::Map(Func::Cast) && {
            let from = self[vertex.inputs[0].from].dtype;
            vertex.dtype == from || vertex.dtype == from.compute()
        }
    }

    /// Whether the vertex is only another way to read what is stored, which is done anew by each reader.
    pub fn is_decoding(&self, index: usize) -> bool {
        self.is_lossless_cast(index) || self[index].op == Op::Map(Func::Dequantize)
    }
}

/// A [`Graph`] with the node and the scalar behind each vertex.
#[derive(Default)]
pub(crate) struct Capture {
    pub graph: Graph,
    pub nodes: Vec<Arc<Node>>,
    pub scalars: Vec<Bits>,
    /// The vertex of each root.
    pub roots: Vec<usize>,
    /// By vertex: whether an earlier evaluation fused it away, and whether it is small enough to store.
    fused_before: Vec<bool>,
    is_compact: Vec<bool>,
    indices: FxHashMap<*const Node, usize>,
    has_gradient: bool,
}

impl Capture {
    /// Captures everything pending that `roots` depend on. The caller holds the device's plan lock.
    pub fn new<'a>(roots: impl IntoIterator<Item = &'a Arc<Node>>) -> Self {
        let roots: Vec<_> = roots.into_iter().collect();
        let mut capture = Self::default();
        roots.iter().for_each(|root| capture.add(root));
        if capture.has_gradient {
            capture = capture.in_order_of_making();
        }
        for root in roots {
            capture.add(root);
            let index = capture.indices[&Arc::as_ptr(root)];
            capture.graph.vertices[index].wanted = true;
            capture.roots.push(index);
        }
        capture.want_recurring();
        capture
    }

    pub fn index_of(&self, node: &Arc<Node>) -> Option<usize> {
        self.indices.get(&Arc::as_ptr(node)).copied()
    }

    /// Adds `root`, after whatever it needs.
    fn add(&mut self, root: &Arc<Node>) {
        let mut stack = vec![Arc::clone(root)];
        while let Some(node) = stack.pop() {
            if self.index_of(&node).is_none() {
                self.visit(node, &mut stack);
            }
        }
    }

    /// The same nodes as a backward pass made them, layer by layer. Taken from the roots, the first
    /// layer's gradient would come first, and every other layer's values would have to outlast it.
    fn in_order_of_making(self) -> Self {
        let serial = |node: &Node| if let State::Pending(recipe) = &*node.state() { Some(recipe.serial) } else { None };
        let mut pending: Vec<_> =
            self.nodes.iter().enumerate().filter_map(|(index, node)| Some((serial(node)?, index))).collect();
        pending.sort_unstable();
        let mut ordered = Self::default();
        pending.into_iter().for_each(|(_, index)| ordered.add(&self.nodes[index]));
        ordered
    }

    /// Adds `node` if its inputs are in; otherwise stacks it again, under them.
    fn visit(&mut self, node: Arc<Node>, stack: &mut Vec<Arc<Node>>) {
        let mut vertex =
            Vertex { op: Op::Input, dtype: node.dtype, len: node.len, inputs: SmallVec::new(), wanted: false };
        let (mut scalar, mut fused_before, mut is_compact) = (0, false, true);
        if let State::Pending(recipe) = &*node.state() {
            let known: SmallVec<[_; 4]> = recipe.inputs.iter().map(|input| self.index_of(&input.node)).collect();
            if known.contains(&None) {
                stack.push(Arc::clone(&node));
                let missing = recipe.inputs.iter().zip(known).filter(|(_, index)| index.is_none());
                return stack.extend(missing.rev().map(|(input, _)| Arc::clone(&input.node)));
            }
            let edges = known.into_iter().flatten().zip(&recipe.inputs);
            vertex.inputs.extend(edges.map(|(from, input)| Edge { from, layout: input.layout.coalesce() }));
            (vertex.op, scalar, fused_before) = (recipe.op.clone(), recipe.scalar, recipe.fused_away);
            is_compact = node.len <= recipe.backlog.footprint;
            // Fused into the optimiser's step, a small gradient would hold its large operands until then.
            vertex.wanted = recipe.is_gradient && node.len < recipe.backlog.footprint;
            self.has_gradient |= recipe.is_gradient;
        }
        self.indices.insert(Arc::as_ptr(&node), self.nodes.len());
        self.graph.vertices.push(vertex);
        self.nodes.push(node);
        self.scalars.push(scalar);
        self.fused_before.push(fused_before);
        self.is_compact.push(is_compact);
    }

    /// Stores a value that was fused away once and now has new work built on it. Otherwise a loop
    /// that advances a state, and reads only a summary of it, would redo every earlier step each
    /// time round. A value larger than what it is computed from, such as an outer product, is
    /// still left to be recomputed.
    fn want_recurring(&mut self) {
        if !self.fused_before.contains(&true) {
            return;
        }
        for index in 0..self.nodes.len() {
            let vertex = &self.graph[index];
            let inputs: SmallVec<[usize; 4]> = vertex.inputs.iter().map(|edge| edge.from).collect();
            for from in inputs {
                let recurs = self.fused_before[from] && !self.fused_before[index];
                let is_work = !self.graph[from].inputs.is_empty() && !self.graph.is_decoding(from);
                if recurs && is_work && self.is_compact[from] {
                    self.graph.vertices[from].wanted = true;
                }
            }
        }
    }

    /// Which nodes can still be reached once `plan` has run: through a handle, through a node
    /// outside this graph, or through a reachable node that the plan leaves pending.
    pub fn reachable(&self, plan: &Plan) -> Vec<bool> {
        // This capture holds one reference to each node, and each edge holds one more.
        let mut internal = vec![1; self.nodes.len()];
        let mut reachable = vec![false; self.nodes.len()];
        for (index, vertex) in self.graph.vertices.iter().enumerate().rev() {
            reachable[index] |= Arc::strong_count(&self.nodes[index]) > internal[index];
            for edge in &vertex.inputs {
                internal[edge.from] += 1;
                reachable[edge.from] |= reachable[index] && !plan.stores(index);
            }
        }
        reachable
    }
}

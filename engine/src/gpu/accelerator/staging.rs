//! Copies of operands that an accelerator cannot read as they lie, because they are too small to be
//! shared, or have to be padded, transposed or widened.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::{
    DType,
    gpu::{Buffer, fuse::identity},
    graph::{Edge, Func, Graph, Op, Vertex},
    layout::Layout,
    memory::{Health, Lease, lock},
};

/// The copies that are kept of one buffer, so that a loop over its slices does not keep them all.
const COPIES_PER_BUFFER: usize = 4;

/// A dense matrix that is made from the elements of a buffer.
#[derive(Clone, PartialEq, Eq)]
pub(in crate::gpu) struct View {
    /// The dtype and length of what is in the buffer.
    pub source: (DType, usize),
    pub walk: Layout,
    pub dtype: DType,
    pub shape: [usize; 2],
    /// The shape with the zeros that follow the rows and the columns.
    pub padded: [usize; 2],
}

impl View {
    pub fn len(&self) -> usize {
        self.padded[0] * self.padded[1]
    }

    pub fn bytes(&self) -> u64 {
        self.dtype.bytes(self.len())
    }

    pub fn has_padding(&self) -> bool {
        self.shape != self.padded
    }

    /// The graph of one kernel that writes the view, but for its padding.
    pub fn graph(&self) -> Graph {
        let mut vertices = Vec::new();
        let mut add = |op: Op, dtype: DType, len: usize, inputs: &[(usize, Layout)]| {
            let inputs = inputs.iter().cloned().map(|(from, layout)| Edge { from, layout }).collect();
            vertices.push(Vertex { op, dtype, len, inputs, wanted: false });
            vertices.len() - 1
        };
        let source = add(Op::Input, self.source.0, self.source.1, &[]);
        let mut result = add(Op::Map(Func::Cast), self.dtype, self.walk.len(), &[(source, self.walk.clone())]);
        if self.has_padding() {
            let zeros = add(Op::Input, self.dtype, self.len(), &[]);
            let region = Layout { shape: self.shape[..].into(), ..Layout::dense(&self.padded) }.coalesce();
            let inputs = [(zeros, identity(self.len())), (result, identity(self.walk.len()))];
            result = add(Op::Update { region: Box::new(region), stride: 0 }, self.dtype, self.len(), &inputs);
        }
        vertices[result].wanted = true;
        Graph { vertices }
    }
}

/// A [`View`] in a shared buffer.
pub(in crate::gpu) struct Staged {
    pub view: View,
    pub buffer: Lease<Buffer>,
    pub health: Health,
}

/// The copies of each buffer, by its id. They last for as long as its contents do, so that a weight
/// or a scale is staged once.
///
/// A copy is never dropped under the lock, because releasing its buffer comes back here.
#[derive(Default)]
pub(in crate::gpu) struct Copies(Mutex<FxHashMap<u64, Vec<Arc<Staged>>>>);

impl Copies {
    pub fn find(&self, source: u64, view: &View) -> Option<Arc<Staged>> {
        lock(&self.0).get(&source)?.iter().find(|copy| copy.view == *view).cloned()
    }

    pub fn keep(&self, source: u64, copy: Arc<Staged>) {
        let _oldest = {
            let mut all = lock(&self.0);
            let copies = all.entry(source).or_default();
            copies.push(copy);
            (copies.len() > COPIES_PER_BUFFER).then(|| copies.remove(0))
        };
    }

    pub fn forget(&self, source: u64) {
        let _copies = lock(&self.0).remove(&source);
    }

    pub fn clear(&self) {
        let _copies = std::mem::take(&mut *lock(&self.0));
    }
}

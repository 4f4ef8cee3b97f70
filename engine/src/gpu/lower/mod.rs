//! Turns a fused kernel into dispatches: picks its template and sizes, and builds its functions.
//!
//! Everything is chosen by rule from a few size classes, so that a new shape rarely needs a new
//! shader. The rules aim at a large discrete GPU, which needs about a thousand workgroups in flight.

mod attention;
mod builder;
mod expression;
mod map;
mod matmul;
mod reduce;

use smallvec::smallvec;

pub(super) use self::reduce::suits_rows;
use super::{
    adapter::Capabilities,
    fuse::{self, Admits, Fused, Term},
};
use crate::{
    graph::{Graph, Op, Output, Vertex},
    layout::{Layout, Shape},
};

/// The size of a workgroup, unless a kernel has a reason for another.
const THREADS: usize = 256;

/// The dispatches of one step.
pub(super) struct Program {
    pub dispatches: Vec<Dispatch>,
    /// The form to use where the output is one of the inputs.
    pub in_place: Option<Dispatch>,
    pub scratch_bytes: u64,
}

pub(super) struct Dispatch {
    pub shader: wefter_shaders::Kernel,
    /// The output, then the inputs.
    pub buffers: Vec<Source>,
    pub params: Vec<u32>,
    /// The params that are filled in at each run: scalars from their vertex, and the status slot.
    pub scalars: Vec<(usize, usize)>,
    pub status_word: Option<usize>,
    pub grid: [u32; 2],
    /// A rough count of multiplications or bytes.
    pub work: u64,
}

/// A buffer of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Vertex(usize),
    Output,
    /// Partial results between two dispatches.
    Scratch,
}

/// A kernel that is being lowered.
#[derive(Clone, Copy)]
struct Context<'a> {
    graph: &'a Graph,
    fused: &'a Fused,
    capabilities: &'a Capabilities,
}

/// Whether there is a kernel for this form of a composite.
pub(super) fn has_kernel(op: &Op) -> bool {
    match op {
        Op::Matmul(shape) => matmul::has_kernel(*shape),
        Op::Attention(shape) => attention::has_kernel(shape),
        _ => true,
    }
}

/// The index space of each operand of a core, and what may be fused into it.
pub(super) fn operand_sites(core: &Vertex) -> Vec<(Shape, Admits)> {
    match &core.op {
        Op::Matmul(shape) => matmul::sites(*shape),
        Op::Attention(shape) => attention::sites(shape),
        _ => vec![(smallvec![core.len, core.inputs[0].layout.len() / core.len], Admits::Rows)],
    }
}

pub(super) fn lower(graph: &Graph, fused: &Fused, capabilities: &Capabilities) -> (Output, Option<Program>) {
    let context = Context { graph, fused, capabilities };
    let mut output = fused.target.map_or(Output::Fresh, Output::Updates);
    let program = match fused.core.map(|core| &graph[core].op) {
        _ if fused.sites.is_empty() => return (output, None),
        None if fused.sites[0].admits == Admits::Rows => reduce::rows(context).into(),
        None => map::lower(context, &mut output),
        Some(Op::Reduce(reducer)) => reduce::lower(context, *reducer),
        Some(Op::Matmul(shape)) => matmul::lower(context, *shape),
        Some(Op::Attention(shape)) => attention::lower(context, shape),
        Some(op) => unreachable!("{op:?} is never a core"),
    };
    (output, Some(program))
}

impl From<Dispatch> for Program {
    fn from(dispatch: Dispatch) -> Self {
        Self { dispatches: vec![dispatch], in_place: None, scratch_bytes: 0 }
    }
}

impl Program {
    /// Two dispatches, with `len` 32-bit partial results between them.
    fn split(first: Dispatch, len: usize, second: Dispatch) -> Self {
        Self { dispatches: vec![first, second], in_place: None, scratch_bytes: 4 * len as u64 }
    }
}

impl<'a> Context<'a> {
    fn terms(self, site: usize) -> impl Iterator<Item = (usize, &'a Term)> {
        self.fused.terms.iter().enumerate().filter(move |(_, term)| term.site == site)
    }

    /// The terms of a site that read memory through their own walk.
    fn loads(self, site: usize) -> impl Iterator<Item = (usize, &'a Term)> {
        let is_load = move |term: &Term| {
            matches!(term.source, fuse::Source::Leaf) && !fuse::is_generated(&self.graph[term.vertex].op)
        };
        self.terms(site).filter(move |(_, term)| is_load(term))
    }

    /// Whether the largest input of a site is contiguous along coordinate `a`, and not along `b`.
    fn runs_along(self, site: usize, a: usize, b: usize) -> bool {
        let largest = self.loads(site).map(|(_, term)| term).max_by_key(|term| self.graph[term.vertex].len);
        largest.is_some_and(|term| runs_along(&term.walk, &self.fused.sites[site].extents, a, b))
    }
}

fn runs_along(walk: &Layout, extents: &[usize], a: usize, b: usize) -> bool {
    let groups = walk.split(extents).expect("a walk splits into the extents of its site");
    groups[a].inner_stride() == 1 && groups[b].inner_stride() != 1
}

/// How a long sum is shared among workgroups.
#[derive(Clone, Copy)]
struct Parts {
    count: usize,
    /// The terms in each part: a whole number of steps.
    span: usize,
}

impl Parts {
    /// Some drivers silently end a shader's loops after 65,535 steps in all.
    const MAX_STEPS: usize = 4096;

    /// Cuts `len` terms, taken `step` at a time, into about `wanted` parts.
    fn new(len: usize, step: usize, wanted: usize) -> Self {
        let span = len.div_ceil(wanted.max(1)).next_multiple_of(step).min(step * Self::MAX_STEPS);
        Self { count: len.div_ceil(span), span }
    }

    fn whole(len: usize, step: usize) -> Self {
        Self { count: 1, span: len.next_multiple_of(step) }
    }
}

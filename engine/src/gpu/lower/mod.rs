//! Turns a fused kernel into dispatches: picks its template and sizes, and builds its functions.
//!
//! Everything is chosen by rule from a few size classes, so that a new shape rarely needs a new
//! shader. The rules aim at a large discrete GPU, which needs about a thousand workgroups in flight.

mod attention;
mod attention_gradient;
mod builder;
mod codec;
mod expression;
mod map;
mod matmul;
mod matvec;
mod product;
mod reduce;
mod sort;
mod units;

use smallvec::smallvec;

pub(crate) use self::codec::codec;
pub(super) use self::reduce::suits_rows;
use super::{
    adapter::Capabilities,
    fuse::{self, Admits, Fused, Term},
};
use crate::{
    DType,
    graph::{Graph, Op, Output, Vertex},
    layout::Shape,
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
    /// The params that are filled in at each run: scalars, and the status slot.
    pub scalars: Vec<ScalarWord>,
    pub status_word: Option<usize>,
    pub grid: [u32; 2],
    /// A rough count of multiplications or bytes.
    pub work: u64,
}

/// A param that holds a word of a vertex's scalar.
#[derive(Clone, Copy)]
pub(super) struct ScalarWord {
    pub param: usize,
    pub vertex: usize,
    pub word: usize,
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
pub(super) fn has_kernel(op: &Op, dtype: DType) -> bool {
    match op {
        Op::Matmul(shape) => product::has_kernel(*shape),
        Op::Attention(shape) => dtype == DType::F32 && attention::has_kernel(shape),
        Op::Scatter { .. } => false,
        _ => true,
    }
}

/// The index space of each operand of a core, and what may be fused into it.
pub(super) fn operand_sites(core: &Vertex) -> Vec<(Shape, Admits)> {
    match &core.op {
        Op::Matmul(_) | Op::GroupedMatmul(_) => product::sites(core),
        Op::Merge { .. } => vec![(smallvec![core.len], Admits::Views)],
        Op::Attention(shape) => attention::sites(shape),
        Op::AttentionGradient(shape, part) => attention_gradient::sites(shape, *part),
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
        Some(Op::Matmul(_) | Op::GroupedMatmul(_)) => product::lower(context),
        Some(Op::Attention(shape)) => attention::lower(context, shape),
        Some(Op::AttentionGradient(shape, part)) => attention_gradient::lower(context, shape, *part).into(),
        Some(Op::Merge { run }) => sort::merge(context, *run).into(),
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
    /// Two dispatches, with this many bytes of partial results between them.
    fn split(first: Dispatch, scratch_bytes: u64, second: Dispatch) -> Self {
        Self { dispatches: vec![first, second], in_place: None, scratch_bytes }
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

    /// For each coordinate of a site, how far one step along it moves in the site's largest input.
    fn steps(self, site: usize) -> Vec<isize> {
        let (graph, extents) = (self.graph, &self.fused.sites[site].extents);
        let mut steps = vec![0; extents.len()];
        let inputs = self.terms(site).filter_map(|(_, term)| Some((term, term.reads(graph)?)));
        let Some((term, _)) = inputs.max_by_key(|&(_, input)| graph[input].len) else { return steps };
        let walks = if let fuse::Source::Moved { walks, .. } = &term.source {
            &walks[..]
        } else {
            std::slice::from_ref(&term.walk)
        };
        let axes = if let Op::Window(axes) = &graph[term.vertex].op { &axes[..] } else { &[] };
        for (walk, scale) in walks.iter().zip([1].into_iter().chain(axes.iter().map(|axis| axis.stride))) {
            let groups = walk.split(extents).expect("a walk splits into the extents of its site");
            steps.iter_mut().zip(groups).for_each(|(step, group)| *step += group.inner_stride() * scale);
        }
        steps
    }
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

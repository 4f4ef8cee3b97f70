//! Decides which vertices of a graph share a kernel.
//!
//! Vertices are visited from the results backwards. Each is either absorbed by the kernel that
//! reads it, or stored by a kernel of its own. A kernel has at most one *core* (such as a
//! reduction or product) and several *sites*: the expression that it stores, and one for each operand of
//! the core. Within a site, a vertex appears as a [`Term`]: the vertex with the walk that takes each
//! position of the site to one of its elements. Absorbing a map composes that walk with the map's
//! own layouts, which is how views pass through fused expressions.

use smallvec::{SmallVec, smallvec};

use super::lower;
use crate::{
    graph::{Func, Graph, Op, Vertex},
    layout::{Layout, Shape},
};

/// Bounds the size of a kernel, in words of its params at the worst.
const MAX_WEIGHT: usize = 900;
/// A map that is read through more walks than this is stored, not computed once for each.
const MAX_WALKS: usize = 4;

/// One kernel.
pub(super) struct Fused {
    /// The vertex that it computes.
    pub root: usize,
    /// The vertex that it updates, if any, and the term that says where.
    pub target: Option<usize>,
    pub start: Option<usize>,
    pub core: Option<usize>,
    /// The first is the result; the others are the core's operands, in order.
    pub sites: Vec<Site>,
    pub terms: Vec<Term>,
    weight: usize,
}

/// An expression over an index space.
pub(super) struct Site {
    /// Every walk in the site splits into these.
    pub extents: Shape,
    pub admits: Admits,
    /// The term that is its value.
    pub result: usize,
}

/// What a site may absorb. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Admits {
    /// Copies, widening casts, dequantisation, windows and gathers of slices: for operands that a kernel reads many times.
    Views,
    Maps,
    /// Reductions of the row that is being read. The extents are `[rows, columns]`.
    Rows,
}

pub(super) struct Term {
    pub vertex: usize,
    pub site: usize,
    pub walk: Layout,
    pub source: Source,
}

/// Where a term's value comes from.
pub(super) enum Source {
    /// The stored vertex; or, for a scalar or iota, nowhere.
    Leaf,
    /// The vertex's function of these terms.
    Map(SmallVec<[usize; 3]>),
    /// A gather or window: the vertex's first input, read through the first walk. The others give a
    /// window's coordinates. The term `operand` is the index or the fill.
    Moved { walks: Vec<Layout>, operand: usize },
    /// This term, reduced over the site's row.
    Row(usize),
    /// The kernel's core.
    Core,
}

/// The kernels that compute the wanted vertices, last first.
pub(super) fn fuse(graph: &Graph, storage_buffers: usize) -> Vec<Fused> {
    // Half-absorbed, an expression can seem to need more buffers than it does in the end. So
    // kernels first grow without regard to buffers, and only those that overshoot are held back.
    let mut unchecked = vec![true; graph.vertices.len()];
    loop {
        let kernels = Fuser::new(graph, storage_buffers, &unchecked).run();
        let mut fitting = vec![false; unchecked.len()];
        for kernel in &kernels {
            fitting[kernel.root] = kernel.buffers(graph, None) <= storage_buffers;
        }
        if kernels.iter().all(|kernel| fitting[kernel.root]) {
            return kernels;
        }
        unchecked.iter_mut().zip(fitting).for_each(|(unchecked, fits)| *unchecked &= fits);
    }
}

/// Whether any kernel can produce the vertex out of nothing.
pub(super) fn is_generated(op: &Op) -> bool {
    matches!(op, Op::Scalar | Op::Iota)
}

/// The walk that visits `len` elements in order.
pub(super) fn identity(len: usize) -> Layout {
    Layout::dense(&[len]).coalesce()
}

/// The layouts that follow a vertex's elements: those of its inputs, then a window's coordinates.
fn layouts(vertex: &Vertex) -> impl Iterator<Item = &Layout> {
    let axes = if let Op::Window(axes) = &vertex.op { &axes[..] } else { &[] };
    vertex.inputs.iter().map(|edge| &edge.layout).chain(axes.iter().map(|axis| &axis.coordinate))
}

/// Whether the op reads its first input at computed addresses, and so needs it in memory.
fn moves(op: &Op) -> bool {
    matches!(op, Op::Gather { .. } | Op::Window(_))
}

/// Whether each element can be computed on its own, wherever it is needed.
fn is_elementwise(op: &Op) -> bool {
    moves(op) || matches!(op, Op::Map(_))
}

impl Term {
    /// The stored vertex that it reads.
    pub fn reads(&self, graph: &Graph) -> Option<usize> {
        match self.source {
            Source::Leaf if !is_generated(&graph[self.vertex].op) => Some(self.vertex),
            Source::Moved { .. } => Some(graph[self.vertex].inputs[0].from),
            _ => None,
        }
    }
}

impl Fused {
    /// The stored vertices that it reads, each once.
    pub fn reads(&self, graph: &Graph) -> Vec<usize> {
        let mut reads: Vec<usize> = self.terms.iter().filter_map(|term| term.reads(graph)).collect();
        reads.sort_unstable();
        reads.dedup();
        reads
    }

    /// The storage buffers that it binds, once it has absorbed `next`.
    fn buffers(&self, graph: &Graph, next: Option<usize>) -> usize {
        let mut reads = self.reads(graph);
        reads.retain(|&read| Some(read) != next);
        for (position, edge) in next.iter().flat_map(|&next| graph[next].inputs.iter().enumerate()) {
            let is_gathered = position == 0 && next.is_some_and(|next| moves(&graph[next].op));
            if (is_gathered || !is_generated(&graph[edge.from].op)) && !reads.contains(&edge.from) {
                reads.push(edge.from);
            }
        }
        // Weights that were not decoded in the kernel would be stored as floats, so the buffers that
        // they will need are set aside before anything else is absorbed.
        let undecoded = reads.len();
        if next.is_some_and(|next| !graph.is_decoding(next)) {
            while let Some(position) = reads.iter().position(|&read| graph.is_decoding(read)) {
                for edge in &graph[reads.swap_remove(position)].inputs {
                    if !is_generated(&graph[edge.from].op) && !reads.contains(&edge.from) {
                        reads.push(edge.from);
                    }
                }
            }
        }
        let absorbed = self.terms.iter().filter(|term| !matches!(term.source, Source::Leaf)).map(|term| term.vertex);
        let ops = || absorbed.clone().chain(next).map(|vertex| &graph[vertex].op);
        let status = ops().any(|op| *op == Op::Map(Func::Index));
        // A core may be split in two dispatches, with its partial results between them.
        let partials = ops().any(|op| !is_elementwise(op) && !matches!(op, Op::AttentionGradient(..)));
        1 + reads.len().max(undecoded) + usize::from(status) + usize::from(partials)
    }

    fn accepts(&self, site: usize, walk: &Layout) -> bool {
        self.sites[site].extents.len() == 1 || walk.split(&self.sites[site].extents).is_some()
    }
}

/// A term, by its kernel and its position there.
type Use = (usize, usize);

struct Fuser<'a> {
    graph: &'a Graph,
    storage_buffers: usize,
    unchecked: &'a [bool],
    kernels: Vec<Fused>,
    /// By vertex: its terms, and whether something needs it in memory regardless.
    uses: Vec<SmallVec<[Use; 2]>>,
    must_store: Vec<bool>,
}

impl<'a> Fuser<'a> {
    fn new(graph: &'a Graph, storage_buffers: usize, unchecked: &'a [bool]) -> Self {
        let must_store = graph.vertices.iter().map(|vertex| vertex.wanted).collect();
        Self {
            graph,
            storage_buffers,
            unchecked,
            kernels: Vec::new(),
            uses: vec![SmallVec::new(); unchecked.len()],
            must_store,
        }
    }

    fn run(mut self) -> Vec<Fused> {
        for vertex in (0..self.uses.len()).rev() {
            let (op, uses) = (&self.graph[vertex].op, std::mem::take(&mut self.uses[vertex]));
            if *op != Op::Input && (self.must_store[vertex] || !is_generated(op) && !self.try_absorb(vertex, &uses)) {
                self.start_kernel(vertex);
            }
        }
        self.kernels
    }

    fn start_kernel(&mut self, root: usize) {
        let (kernel, vertex) = (self.kernels.len(), &self.graph[root]);
        let mut fused =
            Fused { root, target: None, start: None, core: None, sites: Vec::new(), terms: Vec::new(), weight: 0 };
        match (&vertex.op, &vertex.inputs[..]) {
            (Op::Uninit, _) => self.kernels.push(fused),
            (Op::Custom(call), inputs) => {
                inputs[..call.buffers].iter().for_each(|input| self.must_store[input.from] = true);
                self.kernels.push(fused);
            }
            (Op::Update { .. }, [target, value, start @ ..]) => {
                (fused.target, self.must_store[target.from]) = (Some(target.from), true);
                self.kernels.push(fused);
                self.add_site(kernel, smallvec![value.layout.len()], Admits::Maps, value.from, value.layout.clone());
                self.kernels[kernel].start =
                    start.first().map(|start| self.term(kernel, 0, start.from, start.layout.clone()));
            }
            (op, _) => {
                self.kernels.push(fused);
                self.add_site(kernel, smallvec![vertex.len], Admits::Maps, root, identity(vertex.len));
                match op {
                    _ if is_elementwise(op) => self.absorb_map((kernel, 0), layouts(vertex).cloned().collect()),
                    _ if is_generated(op) => {}
                    _ => self.absorb_core((kernel, 0)),
                }
            }
        }
    }

    fn add_site(&mut self, kernel: usize, extents: Shape, admits: Admits, vertex: usize, walk: Layout) {
        let result = self.term(kernel, self.kernels[kernel].sites.len(), vertex, walk);
        self.kernels[kernel].sites.push(Site { extents, admits, result });
    }

    /// Finds or adds a term.
    fn term(&mut self, kernel: usize, site: usize, vertex: usize, walk: Layout) -> usize {
        let fused = &mut self.kernels[kernel];
        let known = fused.terms.iter().position(|term| term.vertex == vertex && term.site == site && term.walk == walk);
        known.unwrap_or_else(|| {
            fused.weight += weight(&walk);
            fused.terms.push(Term { vertex, site, walk, source: Source::Leaf });
            self.uses[vertex].push((kernel, fused.terms.len() - 1));
            fused.terms.len() - 1
        })
    }

    /// Makes every term of `vertex` compute it, if they all can.
    fn try_absorb(&mut self, vertex: usize, uses: &[Use]) -> bool {
        let graph = self.graph;
        let is_view = graph.is_decoding(vertex) || matches!(graph[vertex].op, Op::Window(_));
        let is_unshared = uses.iter().all(|&(kernel, _)| kernel == uses[0].0) && uses.len() <= MAX_WALKS;
        if !(is_view || is_unshared) || !uses.iter().all(|&(kernel, _)| self.has_room(kernel, vertex)) {
            return false;
        }
        match (&graph[vertex].op, uses) {
            (op, _) if is_elementwise(op) => {
                let takes_slices =
                    matches!(op, Op::Gather { .. }) && graph[vertex].inputs[1].layout.inner_stride() == 0;
                let needs = if is_view || takes_slices { Admits::Views } else { Admits::Maps };
                let Some(walks) = uses.iter().map(|&term| self.input_walks(term, needs)).collect::<Option<Vec<_>>>()
                else {
                    return false;
                };
                let terms = || uses.iter().zip(&walks);
                let added = |kernel: usize| {
                    terms().filter(|(term, _)| term.0 == kernel).flat_map(|(_, walks)| walks).map(weight).sum::<usize>()
                };
                let fits = uses.iter().all(|&(kernel, _)| self.kernels[kernel].weight + added(kernel) <= MAX_WEIGHT);
                if fits {
                    uses.iter().zip(walks).for_each(|(&term, walks)| self.absorb_map(term, walks));
                }
                fits
            }
            (
                Op::Reduce(_)
                | Op::Matmul(_)
                | Op::GroupedMatmul(_)
                | Op::Attention(_)
                | Op::AttentionGradient(..)
                | Op::Merge { .. },
                &[(kernel, term)],
            ) => {
                let fused = &self.kernels[kernel];
                let added: usize = graph[vertex].inputs.iter().map(|edge| weight(&edge.layout)).sum();
                if fused.weight + added > MAX_WEIGHT {
                    return false;
                }
                let is_epilogue = fused.core.is_none() && fused.sites[0].admits == Admits::Maps;
                if is_epilogue && fused.terms[term].walk == identity(graph[vertex].len) {
                    self.absorb_core((kernel, term));
                    return true;
                }
                matches!(graph[vertex].op, Op::Reduce(_)) && self.try_absorb_row((kernel, term))
            }
            _ => false,
        }
    }

    /// Whether the kernel can bind the inputs of `vertex`. It cannot read the buffer that it updates.
    fn has_room(&self, kernel: usize, vertex: usize) -> bool {
        let fused = &self.kernels[kernel];
        self.graph[vertex].inputs.iter().all(|edge| Some(edge.from) != fused.target)
            && (self.unchecked[fused.root] || fused.buffers(self.graph, Some(vertex)) <= self.storage_buffers)
    }

    /// The walks through which a term's map would read its inputs.
    fn input_walks(&self, (kernel, term): Use, needs: Admits) -> Option<Vec<Layout>> {
        let fused = &self.kernels[kernel];
        let Term { vertex, site, walk, .. } = &fused.terms[term];
        let through = |layout: &Layout| walk.compose(layout).filter(|walk| fused.accepts(*site, walk));
        (fused.sites[*site].admits >= needs).then(|| layouts(&self.graph[*vertex]).map(through).collect())?
    }

    fn absorb_map(&mut self, (kernel, term): Use, mut walks: Vec<Layout>) {
        let Term { vertex, site, .. } = self.kernels[kernel].terms[term];
        let Vertex { op, inputs, .. } = &self.graph[vertex];
        self.kernels[kernel].terms[term].source = if moves(op) {
            let operand = self.term(kernel, site, inputs[1].from, walks.remove(1));
            self.must_store[inputs[0].from] = true;
            self.kernels[kernel].weight += walks.iter().map(weight).sum::<usize>();
            Source::Moved { walks, operand }
        } else {
            Source::Map(inputs.iter().zip(walks).map(|(edge, walk)| self.term(kernel, site, edge.from, walk)).collect())
        };
    }

    fn absorb_core(&mut self, (kernel, term): Use) {
        let fused = &mut self.kernels[kernel];
        let vertex = fused.terms[term].vertex;
        (fused.core, fused.terms[term].source) = (Some(vertex), Source::Core);
        for (edge, (extents, admits)) in self.graph[vertex].inputs.iter().zip(lower::operand_sites(&self.graph[vertex]))
        {
            self.add_site(kernel, extents, admits, edge.from, edge.layout.clone());
        }
    }

    /// Absorbs a reduction whose result is spread back over the rows that it reduces. A kernel that
    /// was a plain map so far becomes one over rows.
    fn try_absorb_row(&mut self, (kernel, term): Use) -> bool {
        let (graph, fused) = (self.graph, &mut self.kernels[kernel]);
        let Term { vertex, site, ref walk, .. } = fused.terms[term];
        let input = &graph[vertex].inputs[0];
        let (rows, columns) = (graph[vertex].len, input.layout.len() / graph[vertex].len);
        let extents: Shape = smallvec![rows, columns];
        if *walk != Layout::from_axes([(rows, 1), (columns, 0)], 0).coalesce()
            || !lower::suits_rows(rows, &input.layout)
        {
            return false;
        }
        if fused.core.is_none() && fused.sites[0].admits == Admits::Maps {
            let gathers = fused
                .terms
                .iter()
                .flat_map(|term| if let Source::Moved { walks, .. } = &term.source { &walks[..] } else { &[] });
            let region = if let Op::Update { region, .. } = &graph[fused.root].op { Some(&**region) } else { None };
            if !fused
                .terms
                .iter()
                .map(|term| &term.walk)
                .chain(gathers)
                .chain(region)
                .all(|walk| walk.split(&extents).is_some())
            {
                return false;
            }
            (fused.sites[0].extents, fused.sites[0].admits) = (extents, Admits::Rows);
        } else if fused.sites[site].admits != Admits::Rows || fused.sites[site].extents != extents {
            return false;
        }
        let terms = self.term(kernel, site, input.from, input.layout.clone());
        self.kernels[kernel].terms[term].source = Source::Row(terms);
        true
    }
}

/// The params that a term might take: an offset, and a size and stride for each axis.
fn weight(walk: &Layout) -> usize {
    5 + 2 * walk.rank()
}

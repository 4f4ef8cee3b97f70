//! Matrix products: what their forms share, and the choice among them.

use smallvec::smallvec;

use super::{
    Context, Parts, Program,
    builder::{Builder, Call},
    codec::compute_type,
    matmul, matvec,
    reduce::join_parts,
    units,
};
use crate::{
    DType, MAX_LEN,
    gpu::fuse::{Admits, Source},
    graph::{Func, MatmulShape, Op, Reducer, Vertex},
    layout::{Layout, Shape},
};

/// The sites of the two operands, and of a grouped product's sizes.
pub(super) const LHS: usize = 1;
pub(super) const RHS: usize = 2;
const SIZES: usize = 3;
/// Up to this many rows, a product is bound by reading its right operand, and goes row by row.
const FEW_ROWS: usize = 4;
/// With fewer workgroups than this, a product takes smaller tiles, and then splits its sums.
const ENOUGH_GROUPS: usize = 128;

/// Tiny matrices, and batches of short vectors such as a depthwise convolution's, would leave most
/// of any tile idle. They are better off as products and a sum.
pub(super) fn has_kernel(MatmulShape { batch, m, n, k }: MatmulShape) -> bool {
    let is_tiny = m.max(n) <= 8 || batch > 1 && m <= FEW_ROWS && k <= 128;
    !is_tiny || (batch * m * n).saturating_mul(k) > MAX_LEN
}

/// The sizes of a plain or grouped product. A grouped one has a batch of 1.
#[derive(Clone, Copy)]
pub(super) struct Product {
    pub batch: usize,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    /// How many right matrices the rows are shared among, if they come in groups.
    groups: Option<usize>,
    pub dtype: DType,
}

impl Product {
    fn of(core: &Vertex) -> Self {
        let (Op::Matmul(MatmulShape { batch, m, n, k }) | Op::GroupedMatmul(MatmulShape { batch, m, n, k })) = core.op
        else {
            unreachable!("{:?} is no product", core.op)
        };
        let groups = matches!(core.op, Op::GroupedMatmul(_)).then_some(batch);
        Self { batch: if groups.is_some() { 1 } else { batch }, m, n, k, groups, dtype: core.dtype }
    }

    fn work(self) -> u64 {
        (self.batch * self.m * self.n) as u64 * self.k as u64
    }

    /// The rows that meet one right matrix, on average.
    pub fn rows(self) -> usize {
        self.m.div_ceil(self.groups.unwrap_or(1))
    }

    fn goes_by_rows(self) -> bool {
        self.rows() <= FEW_ROWS && !compute_type(self.dtype).is_wide()
    }

    /// The workgroup memory that a template has. Finding a tile's group takes a little.
    pub fn workgroup_bytes(self, context: Context<'_>) -> usize {
        context.capabilities.workgroup_bytes as usize - self.groups.map_or(0, |_| 16)
    }

    /// The tiles that cover the rows. Each group but the last may leave one partly empty.
    fn down(self, height: usize) -> usize {
        (self.m.div_ceil(height) + self.groups.map_or(0, |groups| groups - 1)).min(self.m)
    }

    pub fn tiles(self, [height, width]: [usize; 2]) -> usize {
        self.batch * self.down(height) * self.n.div_ceil(width)
    }

    /// Of `sides`, largest first, the first tile that the matrices fill and that gives enough workgroups.
    pub fn tile_side(self, sides: &[usize]) -> usize {
        let suits = |&side: &usize| self.tiles([side; 2]) >= ENOUGH_GROUPS && self.rows().min(self.n) > side / 2;
        sides.iter().copied().find(suits).unwrap_or(sides[sides.len() - 1])
    }

    /// Splits a sum of more than `longest` terms where there are too few tiles.
    pub fn parts(self, tile: [usize; 2], step: usize, longest: usize) -> Parts {
        let tiles = self.tiles(tile);
        let splits = self.k > longest && tiles < ENOUGH_GROUPS;
        Parts::new(self.k, step, if splits { (2 * ENOUGH_GROUPS / tiles).min(4 * self.k / longest) } else { 1 })
    }
}

pub(super) fn sites(core: &Vertex) -> Vec<(Shape, Admits)> {
    let product @ Product { batch, m, n, k, groups, .. } = Product::of(core);
    // Each workgroup works a fused vector out anew, which pays while dispatches are the cost.
    let is_small = product.work() <= 1 << 24 && k <= 1 << 16;
    let lhs = match product.goes_by_rows() {
        true => (smallvec![batch * m, k], if is_small { Admits::Rows } else { Admits::Views }),
        false => (smallvec![batch, m, k], Admits::Views),
    };
    let rhs = (smallvec![groups.unwrap_or(batch), k, n], Admits::Views);
    [lhs, rhs].into_iter().chain(groups.map(|groups| (smallvec![groups], Admits::Views))).collect()
}

/// A template with its operands.
pub(super) struct Form<'a> {
    pub builder: Builder<'a>,
    /// The rows and columns of the result that a workgroup takes.
    pub tile: [usize; 2],
    pub parts: Parts,
    /// Whether results are stored four at a time.
    pub stores_quads: bool,
}

pub(super) fn lower(context: Context<'_>) -> Program {
    let core = &context.graph[context.fused.core.expect("a product is a core")];
    let product @ Product { batch, m, n, dtype, .. } = Product::of(core);
    let Form { mut builder, tile, parts, stores_quads } = if product.goes_by_rows() {
        matvec::form(context, product)
    } else {
        units::form(context, product).unwrap_or_else(|| matmul::form(context, product))
    };
    builder.params([("batch", batch), ("m", m), ("n", n), ("down", product.down(tile[0]))]);
    builder.flags([("GROUPED", product.groups.is_some())]);
    if let Some(groups) = product.groups {
        builder.params([("matrices", groups)]);
        builder.operand(&Call { aligned: false, ..Call::new("group_size", &[groups]).guarding(None) }, SIZES);
    }
    builder.parts(parts);
    builder.store_core(stores_quads.then_some(n), batch * m * n, parts.count);
    let dispatch = builder.finish(product.tiles(tile) * parts.count, product.work());
    join_parts(context, dispatch, Reducer::Sum, dtype, batch * m * n, parts.count)
}

/// An operand as it is stored, behind its copies and widening casts.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    /// The term of the elements, or of their codes, and its dtype.
    pub term: usize,
    pub dtype: DType,
    /// The terms that dequantise the codes.
    pub scale: Option<usize>,
    pub zero: Option<usize>,
}

impl Context<'_> {
    pub(super) fn stored(self, site: usize) -> Stored {
        let Self { graph, fused, .. } = self;
        let (mut term, mut decoding) = (fused.sites[site].result, &[][..]);
        while let Source::Map(args) = &fused.terms[term].source {
            match graph[fused.terms[term].vertex].op {
                Op::Map(Func::Dequantize) if decoding.is_empty() => decoding = &args[1..],
                _ if graph.is_lossless_cast(fused.terms[term].vertex) => {}
                _ => break,
            }
            term = args[0];
        }
        let dtype = graph[fused.terms[term].vertex].dtype;
        Stored { term, dtype, scale: decoding.first().copied(), zero: decoding.get(1).copied() }
    }

    /// The axes that a term of a matrix operand has along each of its three coordinates.
    pub(super) fn axes(self, term: usize) -> Vec<Layout> {
        let term = &self.fused.terms[term];
        term.walk.split(&self.fused.sites[term.site].extents).expect("a walk splits into the extents of its site")
    }

    /// The length of the stretches of the sum over which a term of a matrix operand stays the same.
    pub(super) fn block(self, term: usize) -> usize {
        let along_k = &self.axes(term)[if self.fused.terms[term].site == LHS { 2 } else { 1 }];
        if along_k.inner_stride() == 0 { along_k.shape.last().copied().unwrap_or(1) } else { 1 }
    }

    /// The coordinate of a matrix operand that is better to read along.
    pub(super) fn contiguous_along(self, site: usize) -> usize {
        let steps = self.steps(site);
        if steps[1] == 1 && steps[2] != 1 { 1 } else { 2 }
    }

    /// The call for a matrix operand. Only terms past the end of the sum have to be zero: other
    /// overruns give results that are never stored.
    pub(super) fn matrix_call(self, site: usize, along: usize, parts: Parts) -> Call {
        let ((name, k), extents) = (if site == LHS { ("lhs", 2) } else { ("rhs", 1) }, &self.fused.sites[site].extents);
        let overruns = parts.count * parts.span != extents[k];
        Call { along, ..Call::new(name, extents).guarding(overruns.then_some(k)) }
    }
}

impl Builder<'_> {
    /// The calls of a tiled kernel, each along whichever axis is contiguous.
    pub fn tile_calls(&mut self, parts: Parts) -> [Call; 2] {
        let [lhs, rhs] = [LHS, RHS].map(|site| self.context.contiguous_along(site));
        self.flags([("LHS_ALONG_K", lhs == 2), ("RHS_ALONG_K", rhs == 1)]);
        [self.context.matrix_call(LHS, lhs, parts), self.context.matrix_call(RHS, rhs, parts)]
    }
}

//! Matrix products.

use smallvec::smallvec;
use wefter_shaders::{RowTeam, Template};

use super::{
    Context, Parts, Program, THREADS,
    builder::{Builder, Call},
    codec::compute_type,
    reduce::join_parts,
};
use crate::{
    DType, MAX_LEN,
    gpu::fuse::{Admits, Source},
    graph::{MatmulShape, Reducer},
    layout::Shape,
};

/// The sites of the two operands.
const LHS: usize = 1;
const RHS: usize = 2;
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

pub(super) fn sites(shape @ MatmulShape { batch, m, k, .. }: MatmulShape, dtype: DType) -> Vec<(Shape, Admits)> {
    let [lhs, rhs] = shape.operands().map(|extents| (Shape::from_slice(&extents), Admits::Views));
    if m > FEW_ROWS || compute_type(dtype).is_wide() {
        return vec![lhs, rhs];
    }
    // Each workgroup works a fused vector out anew, which pays while dispatches are the cost.
    let admits = if work(shape) <= 1 << 24 && k <= 1 << 16 { Admits::Rows } else { Admits::Views };
    vec![(smallvec![batch * m, k], admits), rhs]
}

fn work(MatmulShape { batch, m, n, k }: MatmulShape) -> u64 {
    (batch * m * n) as u64 * k as u64
}

/// A template, and the piece of the result that each of its workgroups takes.
struct Form<'a> {
    builder: Builder<'a>,
    groups: usize,
    parts: Parts,
    /// Whether results are stored four at a time.
    stores_quads: bool,
}

pub(super) fn lower(context: Context<'_>, shape @ MatmulShape { batch, m, n, .. }: MatmulShape) -> Program {
    let dtype = context.graph[context.fused.core.expect("a product is a core")].dtype;
    let Form { mut builder, groups, parts, stores_quads } = match m {
        _ if compute_type(dtype).is_wide() => wide(context, shape, dtype),
        ..=FEW_ROWS if contiguous_along(context, RHS) == 1 => matvec(context, shape, dtype),
        ..=FEW_ROWS => vecmat(context, shape, dtype),
        _ => on_units(context, shape).unwrap_or_else(|| tiled(context, shape, dtype)),
    };
    builder.params([("batch", batch), ("m", m), ("n", n)]);
    builder.parts(parts);
    builder.store_core(stores_quads.then_some(n), batch * m * n, parts.count);
    join_parts(
        context,
        builder.finish(groups * parts.count, work(shape)),
        Reducer::Sum,
        dtype,
        batch * m * n,
        parts.count,
    )
}

/// The coordinate of a matrix operand that is better to read along.
fn contiguous_along(context: Context<'_>, site: usize) -> usize {
    let steps = context.steps(site);
    if steps[1] == 1 && steps[2] != 1 { 1 } else { 2 }
}

/// Splits a sum of more than `longest` terms where there are too few workgroups.
fn parts(k: usize, step: usize, groups: usize, longest: usize) -> Parts {
    let splits = k > longest && groups < ENOUGH_GROUPS;
    Parts::new(k, step, if splits { (2 * ENOUGH_GROUPS / groups).min(4 * k / longest) } else { 1 })
}

/// The call for a matrix operand, whose coordinate `k` is the one summed over. Only terms past the
/// end of the sum have to be zero: other overruns give results that are never stored.
fn matrix_call(context: Context<'_>, site: usize, k: usize, along: usize, parts: Parts) -> Call {
    let extents = &context.fused.sites[site].extents;
    let overruns = parts.count * parts.span != extents[k];
    Call { along, ..Call::new(if site == LHS { "lhs" } else { "rhs" }, extents).guarding(overruns.then_some(k)) }
}

/// The calls of a tiled kernel, each along whichever axis is contiguous.
fn tile_calls(builder: &mut Builder<'_>, parts: Parts) -> [Call; 2] {
    let context = builder.context;
    let along = |site: usize| contiguous_along(context, site);
    builder.flags([("LHS_ALONG_K", along(LHS) == 2), ("RHS_ALONG_K", along(RHS) == 1)]);
    [matrix_call(context, LHS, 2, along(LHS), parts), matrix_call(context, RHS, 1, along(RHS), parts)]
}

/// Of `sides`, largest first, the first tile that the matrices fill and that gives enough workgroups.
fn tile_side(MatmulShape { batch, m, n, .. }: MatmulShape, sides: &[usize]) -> (usize, usize) {
    let with_groups = |&side: &usize| (side, batch * m.div_ceil(side) * n.div_ceil(side));
    let suits = |&(side, groups): &(usize, usize)| groups >= ENOUGH_GROUPS && m.min(n) > side / 2;
    sides.iter().map(with_groups).find(suits).unwrap_or_else(|| with_groups(&sides[sides.len() - 1]))
}

fn tiled(context: Context<'_>, shape: MatmulShape, dtype: DType) -> Form<'_> {
    const DEPTH: usize = 16;
    let (tile, groups) = tile_side(shape, &[128, 64, 32]);
    let side = (tile / 4).min(16);
    let padded_bytes = 2 * DEPTH * (tile / 4 + 1) * 16;
    let parts = parts(shape.k, DEPTH, groups, 2048);
    let mut builder = Builder::new(context, Template::Matmul, side * side, dtype);
    let pad = usize::from(padded_bytes <= context.capabilities.workgroup_bytes as usize);
    builder.numbers([("SIDE", side), ("REPEAT", tile / 4 / side), ("PAD", pad)]);
    let [lhs, rhs] = tile_calls(&mut builder, parts);
    builder.operand(&lhs, LHS);
    builder.operand(&rhs, RHS);
    Form { builder, groups, parts, stores_quads: true }
}

fn wide(context: Context<'_>, MatmulShape { batch, m, n, k }: MatmulShape, dtype: DType) -> Form<'_> {
    const SIDE: usize = 8;
    let groups = batch * m.div_ceil(SIDE) * n.div_ceil(4 * SIDE);
    let parts = parts(k, 1, groups, 2048);
    let mut builder = Builder::new(context, Template::MatmulWide, SIDE * SIDE, dtype);
    builder.numbers([("SIDE", SIDE)]);
    builder.params([("k", k)]);
    builder.team("sum", "add", 1, 1);
    builder.team("product", "mul", 1, 1);
    builder.operand(&Call { aligned: false, ..Call::new("lhs", &[batch, m, k]).guarding(None) }, LHS);
    builder.operand(&Call::new("rhs", &[batch, k, n]).guarding(None), RHS);
    Form { builder, groups, parts, stores_quads: true }
}

/// The form for matrix units, if there are any and both operands are stored as float16.
fn on_units(context: Context<'_>, shape: MatmulShape) -> Option<Form<'_>> {
    let capabilities = context.capabilities;
    let unit = capabilities.matrix_unit_size? as usize;
    // The operands' sites only copy and widen, so float16 at each leaf is float16 throughout.
    let is_half = |site: usize| {
        let mut leaves = context.terms(site).filter(|(_, term)| !matches!(term.source, Source::Map(_)));
        leaves.all(|(_, term)| context.graph[term.vertex].dtype == DType::F16)
    };
    // Two staged operands with their padding, and a row of sums for each subgroup.
    let bytes = |tile: usize| 2 * 2 * tile * (2 * unit + 8) + 4 * 2 * unit * tile;
    let sides: Vec<usize> =
        [8 * unit, 4 * unit].into_iter().filter(|&tile| bytes(tile) <= capabilities.workgroup_bytes as usize).collect();
    if !is_half(LHS) || !is_half(RHS) || sides.is_empty() || shape.m.min(shape.n) < unit {
        return None;
    }
    let (tile, groups) = tile_side(shape, &sides);
    let parts = parts(shape.k, 2 * unit, groups, 2048);
    let mut builder = Builder::new(context, Template::MatmulUnits, 4 * capabilities.subgroup as usize, DType::F32);
    builder.use_subgroups();
    builder.numbers([("UNIT", unit), ("REPEAT", tile / 2 / unit)]);
    builder.flags([("LARGE_UNITS", unit == 16), ("VECTOR_CELLS", capabilities.vector_cells)]);
    for (call, site) in tile_calls(&mut builder, parts).into_iter().zip([LHS, RHS]) {
        builder.operand(&Call { is_half: true, ..call }, site);
    }
    Some(Form { builder, groups, parts, stores_quads: true })
}

fn matvec(context: Context<'_>, shape @ MatmulShape { n, k, .. }: MatmulShape, dtype: DType) -> Form<'_> {
    // Short columns starve a thread of loads, so where there are plenty it takes four.
    let columns = if n >= 4096 { 4 } else { 1 };
    let team = match k {
        ..=128 => 8,
        ..=1024 if columns == 4 => 16,
        _ => 32,
    };
    let padded = |chunks: &usize| k.next_multiple_of(team * 4 * chunks);
    let chunks = [4, 3, 2].into_iter().min_by_key(padded).unwrap_or(2);
    let mut builder = Builder::new(context, Template::Matvec, THREADS, dtype);
    builder.numbers([("COLUMNS", columns)]);
    builder.flags([("FOUR_COLUMNS", columns == 4)]);
    builder.team("team", "add", team, 1);
    Form { stores_quads: columns == 4, ..by_rows(builder, shape, [team, chunks, THREADS / team * columns], 1) }
}

fn vecmat(context: Context<'_>, shape: MatmulShape, dtype: DType) -> Form<'_> {
    // Eight quads are a whole cache line of float32, and two sectors of a 16-bit type.
    let team = if shape.k <= 64 { 4 } else { THREADS / 8 };
    let mut builder = Builder::new(context, Template::Vecmat, THREADS, dtype);
    builder.team("team", "add", team, THREADS / team);
    by_rows(builder, shape, [team, 2, THREADS / team * 4], 2)
}

/// What the two row-by-row kernels share. A workgroup takes `width` columns, and reads the right
/// operand `along` a coordinate.
fn by_rows(
    mut builder: Builder<'_>,
    MatmulShape { batch, m, n, k }: MatmulShape,
    [team, chunks, width]: [usize; 3],
    along: usize,
) -> Form<'_> {
    let groups = batch * m * n.div_ceil(width);
    let parts = parts(k, team * chunks * 4, groups, 8192);
    builder.numbers([("TEAM", team), ("CHUNKS", chunks)]);
    let whole_group = RowTeam { threads: THREADS as u32, chunks: 1, holds: false };
    builder.operand(&Call { team: Some(whole_group), ..Call::new("lhs", &[batch * m, k]) }, LHS);
    builder.operand(&matrix_call(builder.context, RHS, 1, along, parts), RHS);
    Form { builder, groups, parts, stores_quads: true }
}

//! Kernels that are only an elementwise expression.

use wefter_shaders::Template;

use super::{
    Context, Dispatch, Program, Source, THREADS,
    builder::{Builder, Call},
    codec::codec,
};
use crate::{
    gpu::fuse::{self, Term, identity},
    graph::Output,
};

/// Below this size an output is not worth a second shader to save its buffer.
const IN_PLACE_BYTES: u64 = 1 << 20;
/// The side of the tile in `transpose.wgsl`.
const TILE: usize = 64;

pub(super) fn lower(context: Context<'_>, output: &mut Output) -> Program {
    let transposed = context.loads(0).find_map(|(index, term)| Some((index, transposition(term)?)));
    if let Some((term, extents)) = transposed {
        return transpose(context, term, extents).into();
    }
    let mut program = Program::from(map(context, None));
    if let Some(vertex) = overwritable(context) {
        (*output, program.in_place) = (Output::MayOverwrite(vertex), Some(map(context, Some(vertex))));
    }
    program
}

fn map(context: Context<'_>, in_place: Option<usize>) -> Dispatch {
    let len = context.fused.sites[0].extents[0];
    let mut builder = Builder::new(context, Template::Map, THREADS, context.graph[context.fused.root].dtype);
    builder.in_place = in_place;
    builder.params([("len", len)]);
    builder.store(&Call::new("store", &[len]).guarding(None), None);
    builder.finish(len.div_ceil(4 * THREADS), work(context))
}

fn work(context: Context<'_>) -> u64 {
    4 * context.fused.sites[0].extents[0] as u64 * context.fused.terms.len() as u64
}

/// An input that lies exactly as the output does, and is read nowhere but at the position written.
fn overwritable(context @ Context { graph, fused, .. }: Context<'_>) -> Option<usize> {
    let root = &graph[fused.root];
    let is_read_elsewhere = |vertex: usize| {
        fused.terms.iter().any(|term| match term.source {
            fuse::Source::Moved { .. } => term.reads(graph) == Some(vertex),
            _ => term.vertex == vertex && term.walk != identity(root.len),
        })
    };
    let fits = |&vertex: &usize| {
        graph[vertex].len == root.len && graph[vertex].dtype.bits() == root.dtype.bits() && !is_read_elsewhere(vertex)
    };
    // A result is never given up. Of the others, the latest is the likeliest to be a temporary.
    let latest =
        context.loads(0).map(|(_, term)| term.vertex).filter(|&vertex| !graph[vertex].wanted).filter(fits).max();
    // Threads share the words of the narrowest types.
    latest.filter(|_| fused.target.is_none() && root.dtype.bits() >= 8 && root.dtype.bytes(root.len) >= IN_PLACE_BYTES)
}

/// `[outer, rows, middle, columns]`, if the term is contiguous along some axis other than its last
/// and both are long enough to fill a good part of a tile.
fn transposition(Term { walk, .. }: &Term) -> Option<[usize; 4]> {
    let (last, rows) = (walk.rank().checked_sub(1)?, walk.strides.iter().position(|&stride| stride == 1)?);
    let span = |axes: std::ops::Range<usize>| walk.shape[axes].iter().product();
    let pays = walk.inner_stride().abs() > 1
        && walk.shape[rows].min(walk.shape[last]) >= TILE / 4
        && walk.len() >= 4 * TILE * TILE;
    pays.then(|| [span(0..rows), walk.shape[rows], span(rows + 1..last), walk.shape[last]])
}

fn transpose(context: Context<'_>, term: usize, extents @ [outer, rows, middle, columns]: [usize; 4]) -> Dispatch {
    let Term { vertex, walk, .. } = &context.fused.terms[term];
    let dtype = context.graph[*vertex].dtype;
    let mut builder = Builder::new(context, Template::Transpose, THREADS, dtype);
    builder.params([("rows", rows), ("middle", middle), ("columns", columns)]);
    let source = Call { along: 1, ..Call::new("source", &extents).guarding(None) };
    builder.plain_operand(&source, Source::Vertex(*vertex), codec(dtype), walk);
    builder.store(&Call { aligned: columns % 4 == 0, ..Call::new("store", &[walk.len()]).guarding(None) }, Some(term));
    builder.finish(outer * middle * rows.div_ceil(TILE) * columns.div_ceil(TILE), work(context))
}

//! Attention.

use smallvec::smallvec;
use wefter_shaders::Template;

use super::{
    Context, Dispatch, Program, Source, THREADS,
    builder::{Builder, Call},
    codec::codec,
};
use crate::{
    DType,
    gpu::fuse::Admits,
    graph::AttentionShape,
    layout::{Layout, Shape},
};

/// The tiled kernel: the queries of a workgroup, and the most quads of a query and of a result that
/// a thread keeps in registers.
const TILE_QUERIES: usize = 64;
const TILE_DEPTH: usize = 32;
const TILE_WIDTH: usize = 16;

pub(super) fn has_kernel(shape: &AttentionShape) -> bool {
    shape.depth <= 512 && shape.width <= 4 * THREADS
}

pub(super) fn sites(
    &AttentionShape { heads, sharing, queries, keys, depth, width, sloped, .. }: &AttentionShape,
) -> Vec<(Shape, Admits)> {
    let mut sites = vec![
        (smallvec![heads, queries, depth], Admits::Maps),
        (smallvec![heads / sharing, keys, depth], Admits::Views),
        (smallvec![heads / sharing, keys, width], Admits::Views),
        (smallvec![heads, 2], Admits::Maps),
    ];
    sites.extend(sloped.then(|| (smallvec![heads], Admits::Maps)));
    sites.push((smallvec![heads, queries, keys], Admits::Maps));
    sites
}

pub(super) fn lower(context: Context<'_>, shape: &AttentionShape) -> Program {
    if shape.queries >= TILE_QUERIES / 4 && shape.depth <= 4 * TILE_DEPTH {
        tiled(context, shape).into()
    } else {
        decode(context, shape)
    }
}

/// A builder with all that the two kernels share.
fn begin<'a>(context: Context<'a>, shape: &AttentionShape, template: Template, threads: usize) -> Builder<'a> {
    let sites = &context.fused.sites;
    let mut builder = Builder::new(context, template, threads, DType::F32);
    builder.numbers([("DEPTH", shape.depth.div_ceil(4))]);
    let mask = 5 + usize::from(shape.sloped);
    builder.flags([("SLOPED", shape.sloped), ("MASKED", sites.len() > mask)]);
    builder.params([
        ("queries", shape.queries),
        ("sharing", shape.sharing),
        ("width", shape.width),
        ("behind", shape.reach[0]),
        ("ahead", shape.reach[1]),
    ]);
    builder.operand(&Call::new("query", &sites[1].extents), 1);
    builder.operand(&Call::new("key", &sites[2].extents).guarding((!shape.depth.is_multiple_of(4)).then_some(2)), 2);
    builder.operand(&Call::new("value", &sites[3].extents).guarding(None), 3);
    builder.operand(&Call::new("counts", &sites[4].extents), 4);
    if shape.sloped {
        builder.operand(&Call { aligned: false, ..Call::new("slope", &sites[5].extents) }, 5);
    }
    if let Some(site) = sites.get(mask) {
        builder.operand(&Call { aligned: template == Template::Attention, ..Call::new("mask", &site.extents) }, mask);
    }
    builder
}

pub(super) fn work(shape: &AttentionShape) -> u64 {
    (shape.heads * shape.queries) as u64 * shape.keys as u64 * (shape.depth + shape.width) as u64
}

fn tiled(context: Context<'_>, shape @ &AttentionShape { heads, queries, width, .. }: &AttentionShape) -> Dispatch {
    let slices = width.div_ceil(4 * TILE_WIDTH);
    let mut builder = begin(context, shape, Template::Attention, TILE_QUERIES);
    builder.numbers([("WIDTH", width.div_ceil(4 * slices))]);
    builder.store_core(Some(width), heads * queries * width, 1);
    builder.finish(heads * queries.div_ceil(TILE_QUERIES) * slices, work(shape))
}

fn decode(context: Context<'_>, shape @ &AttentionShape { keys, width, .. }: &AttentionShape) -> Program {
    let (rows, quads) = (shape.heads * shape.queries, width.div_ceil(4));
    // Up to a thousand keys, a second dispatch costs more than idle cores do.
    let keys = keys.min(shape.reach[0] + shape.reach[1] + 1);
    let parts = if keys > 1024 { (256 / rows).min(keys / 512).clamp(1, 32) } else { 1 };
    let across = quads.next_power_of_two().max(4);
    let mut builder = begin(context, shape, Template::AttentionDecode, THREADS);
    builder.numbers([("ACROSS", across)]);
    builder.flags([("SPLIT", parts > 1)]);
    builder.params([("parts", parts)]);
    builder.team("peak", "max", THREADS, 1);
    builder.team("total", "add", THREADS, 1);
    builder.team("turns", "add", THREADS / across, across);
    if parts == 1 {
        builder.store_core(Some(width), rows * width, 1);
        return builder.finish(rows, work(shape)).into();
    }
    let record = 4 * (quads + 1);
    builder.store_core(Some(record), rows * record, parts);

    let scratch = rows * record * parts;
    let mut merge = Builder::new(context, Template::AttentionMerge, THREADS, DType::F32);
    merge.params([("rows", rows), ("width", width), ("parts", parts)]);
    merge.plain_operand(
        &Call::new("records", &[scratch]).guarding(None),
        Source::Scratch,
        codec(DType::F32),
        &Layout::dense(&[scratch]),
    );
    merge.store_core(Some(width), rows * width, 1);
    Program::split(
        builder.finish(rows * parts, work(shape)),
        DType::F32.bytes(scratch),
        merge.finish((rows * quads).div_ceil(THREADS), scratch as u64),
    )
}

//! The backward pass of attention.

use smallvec::smallvec;
use wefter_shaders::Template;

use super::{
    Context, Dispatch, THREADS, attention,
    builder::{Builder, Call},
};
use crate::{
    DType,
    gpu::fuse::Admits,
    graph::{AttentionPart, AttentionShape},
    layout::Shape,
};

/// The rows that a workgroup owns, and the most columns of them.
const TILE_ROWS: usize = 64;
const TILE_COLUMNS: usize = 128;

/// The name that the templates call each operand by, and its extents.
fn operands(shape: &AttentionShape, part: AttentionPart) -> Vec<(&'static str, Shape, Admits)> {
    let &AttentionShape { heads, sharing, queries, keys, depth, width, .. } = shape;
    let mut operands = vec![
        ("query", smallvec![heads, queries, depth], Admits::Views),
        ("key", smallvec![heads / sharing, keys, depth], Admits::Views),
        ("counts", smallvec![heads, 2], Admits::Maps),
        ("mask", smallvec![heads, queries, keys], Admits::Maps),
    ];
    operands.extend(match part {
        AttentionPart::Summary => {
            vec![("drift", smallvec![heads, queries], Admits::Maps), ("slope", smallvec![heads], Admits::Maps)]
        }
        _ => vec![
            ("summary", smallvec![heads, queries, 4], Admits::Views),
            ("value", smallvec![heads / sharing, keys, width], Admits::Views),
            ("grad", smallvec![heads, queries, width], Admits::Views),
        ],
    });
    operands
}

pub(super) fn sites(shape: &AttentionShape, part: AttentionPart) -> Vec<(Shape, Admits)> {
    operands(shape, part).into_iter().map(|(_, extents, admits)| (extents, admits)).collect()
}

pub(super) fn lower(context: Context<'_>, shape: &AttentionShape, part: AttentionPart) -> Dispatch {
    let &AttentionShape { heads, sharing, queries, keys, depth, width, reach: [behind, ahead], .. } = shape;
    let (template, [heads, rows, columns]) = match part {
        AttentionPart::Summary => (Template::AttentionSummary, [heads, queries, 4]),
        AttentionPart::Query => (Template::AttentionGradient, [heads, queries, depth]),
        AttentionPart::Key => (Template::AttentionGradient, [heads / sharing, keys, depth]),
        AttentionPart::Value => (Template::AttentionGradient, [heads / sharing, keys, width]),
    };
    let (slices, of_value) = (columns.div_ceil(TILE_COLUMNS), part == AttentionPart::Value);
    let mut builder = Builder::new(context, template, THREADS, DType::F32);
    builder.numbers([("SPAN", columns.div_ceil(slices * TILE_COLUMNS / 2))]);
    builder.flags([("BY_KEY", of_value || part == AttentionPart::Key), ("OF_VALUE", of_value)]);
    builder.params([("rows", rows), ("columns", columns), ("depth", depth), ("width", width)]);
    builder.params([("sharing", sharing), ("behind", behind), ("ahead", ahead)]);
    for (site, (name, extents, _)) in (1..).zip(operands(shape, part)) {
        // A buffer that the shader does not read cannot be bound.
        if !(of_value && name == "value") {
            let aligned = !matches!(name, "mask" | "drift" | "slope");
            builder.operand(&Call { aligned, ..Call::new(name, &extents) }, site);
        }
    }
    builder.store_core(Some(columns), heads * rows * columns, 1);
    builder.finish(heads * rows.div_ceil(TILE_ROWS) * slices, 2 * attention::work(shape))
}

//! The forms of a matrix product that take tiles, in ordinary arithmetic.

use wefter_shaders::Template;

use super::{
    Context,
    builder::{Builder, Call},
    codec::compute_type,
    product::{Form, LHS, Product, RHS},
};
use crate::DType;

pub(super) fn form(context: Context<'_>, product: Product) -> Form<'_> {
    if compute_type(product.dtype).is_wide() { wide(context, product) } else { tiled(context, product) }
}

fn tiled(context: Context<'_>, product: Product) -> Form<'_> {
    const DEPTH: usize = 16;
    let fits = |tile: usize, pad: usize| 2 * DEPTH * (tile / 4 + pad) * 16 <= product.workgroup_bytes(context);
    let tile = product.tile_side(if fits(128, 0) { &[128, 64, 32] } else { &[64, 32] });
    let side = (tile / 4).min(16);
    // Whatever has subgroups has packed dot products too.
    let is_bytes = |site: usize| context.stored(site).dtype.bits() <= 8;
    let packs = product.dtype.is_integer() && context.capabilities.subgroup > 1 && is_bytes(LHS) && is_bytes(RHS);
    let per_element = if packs { 4 } else { 1 };
    let parts = product.parts([tile; 2], DEPTH * per_element, 2048 * per_element);

    let mut builder = Builder::new(context, Template::Matmul, side * side, product.dtype);
    builder.numbers([
        ("SIDE", side),
        ("REPEAT", tile / 4 / side),
        ("PAD", fits(tile, 1).into()),
        ("TERMS", per_element),
    ]);
    builder.flags([("PACKED", packs), ("SIGNED", product.dtype == DType::I32)]);
    let [lhs, rhs] = builder.tile_calls(parts);
    builder.operand(&lhs, LHS);
    builder.operand(&rhs, RHS);
    Form { builder, tile: [tile; 2], parts, stores_quads: true }
}

fn wide(context: Context<'_>, product: Product) -> Form<'_> {
    const SIDE: usize = 8;
    let (tile, sites) = ([SIDE, 4 * SIDE], &context.fused.sites);
    let mut builder = Builder::new(context, Template::MatmulWide, SIDE * SIDE, product.dtype);
    builder.numbers([("SIDE", SIDE)]);
    builder.params([("k", product.k)]);
    builder.team("sum", "add", 1, 1);
    builder.team("product", "mul", 1, 1);
    builder.operand(&Call { aligned: false, ..Call::new("lhs", &sites[LHS].extents).guarding(None) }, LHS);
    builder.operand(&Call::new("rhs", &sites[RHS].extents).guarding(None), RHS);
    Form { builder, tile, parts: product.parts(tile, 1, 2048), stores_quads: true }
}

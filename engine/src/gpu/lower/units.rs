//! The form of a matrix product that runs on matrix units.

use wefter_shaders::Template;

use super::{
    Context,
    builder::{Builder, Call},
    product::{Form, LHS, Product, RHS, Stored},
};
use crate::{DType, layout::gcd};

/// Whether float16 holds every value of `dtype`.
fn fits_half(dtype: DType) -> bool {
    dtype == DType::F16 || dtype.bits() <= 8 && dtype != DType::Float8E8M0Fnu
}

/// The form, if there are matrix units and they can take both operands exactly. Scales are applied
/// to the sums, block by block, since a code times its scale might not fit in a float16.
pub(super) fn form(context: Context<'_>, product: Product) -> Option<Form<'_>> {
    let capabilities = context.capabilities;
    let (unit, subgroup) = (capabilities.matrix_unit_size? as usize, capabilities.subgroup as usize);
    let (operands, depth) = ([LHS, RHS].map(|site| context.stored(site)), 2 * unit);
    let suits = |operand: &Stored| fits_half(operand.dtype) && operand.zero.is_none();
    if product.dtype != DType::F32 || !operands.iter().all(suits) || product.rows().min(product.n) < unit {
        return None;
    }
    let blocks = operands.iter().filter_map(|operand| Some(context.block(operand.scale?)));
    let block = blocks.filter(|&block| block < product.k).reduce(gcd);
    if block.is_some_and(|block| !block.is_multiple_of(depth) || block > 4096) {
        return None;
    }
    // Scaled sums take a second set of registers, which leaves no room for the larger tile.
    let is_scaled = operands.iter().any(|operand| operand.scale.is_some());
    // Two staged operands with their padding, and a row of sums for each subgroup.
    let bytes = |tile: usize| 2 * 2 * tile * (depth + 8) + 4 * 2 * unit * tile;
    let fits = |&tile: &usize| bytes(tile) <= product.workgroup_bytes(context) && unit * tile / 8 >= subgroup;
    let sides: Vec<usize> = [8 * unit, 4 * unit].into_iter().skip(is_scaled.into()).filter(fits).collect();
    let tile = (!sides.is_empty()).then(|| product.tile_side(&sides))?;
    let parts = product.parts([tile; 2], block.unwrap_or(depth), 2048);

    let mut builder = Builder::new(context, Template::MatmulUnits, 4 * subgroup, DType::F32);
    builder.use_subgroups();
    builder.numbers([("UNIT", unit), ("REPEAT", tile / 2 / unit)]);
    builder.flags([("LARGE_UNITS", unit == 16), ("VECTOR_CELLS", capabilities.vector_cells), ("SCALED", is_scaled)]);
    builder.params([("block", block.unwrap_or(parts.span))]);
    let names = [("LHS_SCALED", "lhs_scale"), ("RHS_SCALED", "rhs_scale")];
    for ((call, operand), (flag, name)) in builder.tile_calls(parts).into_iter().zip(operands).zip(names) {
        builder.flags([(flag, operand.scale.is_some())]);
        builder.term(&Call { is_half: true, ..call.clone() }, operand.term);
        if let Some(scale) = operand.scale {
            builder.term(&Call { name, along: 2, ..call }, scale);
        }
    }
    Some(Form { builder, tile: [tile; 2], parts, stores_quads: true })
}

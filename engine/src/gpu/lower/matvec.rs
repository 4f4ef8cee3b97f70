//! The forms of a matrix product that go row by row, for when there are few.

use wefter_shaders::{Codec, RowTeam, Template, Type};

use super::{
    Context, Parts, Source, THREADS,
    builder::{Builder, Call},
    product::{Form, LHS, Product, RHS, Stored},
};
use crate::{DType, gpu::fuse, layout::Layout};

pub(super) fn form(context: Context<'_>, product: Product) -> Form<'_> {
    match context.contiguous_along(RHS) {
        1 => quantized(context, product).unwrap_or_else(|| matvec(context, product)),
        _ => vecmat(context, product),
    }
}

fn matvec(context: Context<'_>, product @ Product { n, k, .. }: Product) -> Form<'_> {
    // Short columns starve a thread of loads, so where there are plenty it takes four.
    let columns = if n >= 4096 { 4 } else { 1 };
    let team = match k {
        ..=128 => 8,
        ..=1024 if columns == 4 => 16,
        _ => 32,
    };
    let padded = |chunks: &usize| k.next_multiple_of(team * 4 * chunks);
    let chunks = [4, 3, 2].into_iter().min_by_key(padded).unwrap_or(2);
    let mut builder = Builder::new(context, Template::Matvec, THREADS, product.dtype);
    builder.numbers([("COLUMNS", columns), ("TEAM", team), ("CHUNKS", chunks)]);
    builder.flags([("FOUR_COLUMNS", columns == 4)]);
    builder.team("team", "add", team, 1);
    let (tile, parts) = by_rows(&mut builder, product, team * chunks * 4, THREADS / team * columns);
    builder.operand(&context.matrix_call(RHS, 1, parts), RHS);
    Form { builder, tile, parts, stores_quads: columns == 4 }
}

fn vecmat(context: Context<'_>, product: Product) -> Form<'_> {
    const CHUNKS: usize = 2;
    // Eight quads are a whole cache line of float32, and two sectors of a 16-bit type.
    let team = if product.k <= 64 { 4 } else { THREADS / 8 };
    let mut builder = Builder::new(context, Template::Vecmat, THREADS, product.dtype);
    builder.numbers([("TEAM", team), ("CHUNKS", CHUNKS)]);
    builder.team("team", "add", team, THREADS / team);
    let (tile, parts) = by_rows(&mut builder, product, team * CHUNKS * 4, THREADS / team * 4);
    builder.operand(&context.matrix_call(RHS, 2, parts), RHS);
    Form { builder, tile, parts, stores_quads: true }
}

/// The form for 4- and 8-bit codes that lie in whole runs of 16 bytes, each under one scale.
fn quantized(context: Context<'_>, product @ Product { k, dtype, .. }: Product) -> Option<Form<'_>> {
    let Stored { term, dtype: codes, scale, zero } = context.stored(RHS);
    let (scale, bits, extents) = (scale?, codes.bits(), &context.fused.sites[RHS].extents);
    let (per_word, run) = (32 / bits, 128 / bits);
    let (stored, axes) = (&context.fused.terms[term], context.axes(term));
    let is_aligned = |distance: isize| distance % run as isize == 0;
    let others = || [&axes[0], &axes[2]].into_iter().flat_map(Layout::axes);
    let suits = matches!(bits, 4 | 8)
        && context.loads(RHS).any(|(load, _)| load == term)
        && axes[1] == fuse::identity(k)
        && others().map(|(_, stride)| stride).chain([stored.walk.offset as isize, k as isize]).all(is_aligned)
        && [scale].into_iter().chain(zero).all(|term| context.block(term).is_multiple_of(run));
    if !suits {
        return None;
    }
    let in_words = |axes: &Layout| axes.axes().map(|(size, stride)| (size, stride / per_word as isize)).collect();
    let axes: [Vec<_>; 3] = [in_words(&axes[0]), vec![(k / per_word, 1)], in_words(&axes[2])];
    let words = Layout::from_axes(axes.concat(), stored.walk.offset / per_word);

    let team = (k / run).next_power_of_two().clamp(8, 32);
    let mut builder = Builder::new(context, Template::MatvecQuantized, THREADS, dtype);
    builder.numbers([("TEAM", team), ("BITS", bits)]);
    builder.params([("k", k)]);
    builder.team("team", "add", team, 1);
    let (tile, parts) = by_rows(&mut builder, product, team * run, THREADS / team * 4);
    let call = Call { along: 1, ..Call::new("codes", &[extents[0], k / per_word, extents[2]]).guarding(None) };
    builder.plain_operand(&call, Source::Vertex(stored.vertex), Codec::plain(Type::U32), &words);
    for (name, term) in [("scales", scale)].into_iter().chain(zero.map(|zero| ("zeros", zero))) {
        builder.term(&Call::new(name, extents).guarding(None), term);
    }
    // A table of 256 has bank conflicts, which cost more than converting a byte.
    let looks_up = bits == 4 || codes.is_float();
    builder.flags([("TABLE", looks_up), ("SIGNED", codes.compute() == DType::I32), ("SHIFTED", zero.is_some())]);
    if looks_up {
        builder.code_values("value_of", codes);
    }
    Some(Form { builder, tile, parts, stores_quads: true })
}

/// Adds the vector, for a kernel whose workgroups take `width` columns and `step` terms at a time.
fn by_rows(builder: &mut Builder<'_>, product: Product, step: usize, width: usize) -> ([usize; 2], Parts) {
    let whole_group = RowTeam { threads: THREADS as u32, chunks: 1, holds: false };
    let extents = &builder.context.fused.sites[LHS].extents;
    builder.operand(&Call { team: Some(whole_group), ..Call::new("lhs", extents) }, LHS);
    ([1, width], product.parts([1, width], step, 8192))
}

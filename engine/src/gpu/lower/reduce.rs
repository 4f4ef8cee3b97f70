//! Reductions, and maps that include reductions of their own rows.

use wefter_shaders::{RowTeam, Template};

use super::{
    Context, Dispatch, Parts, Program, Source, THREADS,
    builder::{Builder, Call},
    codec::codec,
    expression::combining,
};
use crate::{DType, gpu::fuse, graph::Reducer, layout::Layout};

/// The loads that each thread has in flight.
const CHUNKS: usize = 4;
/// Work below this many elements takes less time than a second dispatch would.
const SMALL: usize = 1 << 16;

/// Whether one team for each of `rows` is a good way to reduce `input`, and to go over it again.
pub(in crate::gpu) fn suits_rows(rows: usize, input: &Layout) -> bool {
    let columns = input.len() / rows;
    let is_contiguous = input.inner_stride().abs() <= 1;
    input.len() <= SMALL || is_contiguous && (columns <= SMALL || rows >= 64 && columns <= 1 << 22)
}

/// The threads for each row: enough that one sweep covers it, up to a workgroup.
fn team_size(rows: usize, columns: usize) -> usize {
    let sizes = [1, 8, 64].into_iter().skip(usize::from(rows < 1024));
    sizes.into_iter().find(|team| columns <= team * CHUNKS * 4).unwrap_or(THREADS)
}

pub(super) fn rows(context: Context<'_>) -> Dispatch {
    let extents = &context.fused.sites[0].extents;
    let (rows, columns) = (extents[0], extents[1]);
    let team = team_size(rows, columns);
    let holds = columns <= team * CHUNKS * 4;
    let mut builder = Builder::new(context, Template::Rows, THREADS, context.graph[context.fused.root].dtype);
    builder.numbers([("TEAM", team), ("CHUNKS", CHUNKS)]);
    builder.flags([("HOLDS", holds)]);
    builder.params([("rows", rows), ("columns", columns)]);
    builder.store(
        &Call {
            team: Some(RowTeam { threads: team as u32, chunks: CHUNKS as u32, holds }),
            ..Call::new("store", extents)
        },
        None,
    );
    builder.finish(rows.div_ceil(THREADS / team), 32 * (rows * columns) as u64)
}

pub(super) fn lower(context: Context<'_>, reducer: Reducer) -> Program {
    let extents = &context.fused.sites[1].extents;
    let dtype = context.graph[context.fused.core.expect("a reduction is a core")].dtype;
    // Reductions inside the operand need each row to stay with one team.
    let is_staged = context.terms(1).any(|(_, term)| matches!(term.source, fuse::Source::Row(_)));
    let across = !is_staged && context.steps(1)[0] == 1;
    let reduction = Reduction { reducer, dtype, rows: extents[0], columns: extents[1], across, may_split: !is_staged };
    let (first, parts) = reduction.dispatch(context, |builder, call| builder.operand(call, 1));
    join_parts(context, first, reducer, dtype, extents[0], parts)
}

/// Follows `first`, if it stored several `parts` of `len` results, with the dispatch that combines them.
pub(super) fn join_parts(
    context: Context<'_>,
    first: Dispatch,
    reducer: Reducer,
    dtype: DType,
    len: usize,
    parts: usize,
) -> Program {
    if parts == 1 {
        return first.into();
    }
    let walk = Layout::from_axes([(len, 1), (parts, len as isize)], 0);
    let reduction = Reduction { reducer, dtype, rows: len, columns: parts, across: len > 1, may_split: false };
    let (second, _) =
        reduction.dispatch(context, |builder, call| builder.plain_operand(call, Source::Scratch, codec(dtype), &walk));
    Program::split(first, dtype.bytes(len * parts), second)
}

struct Reduction {
    reducer: Reducer,
    dtype: DType,
    rows: usize,
    columns: usize,
    /// Whether it is neighbouring rows that lie together in memory.
    across: bool,
    may_split: bool,
}

impl Reduction {
    /// The dispatch, and the number of parts that it stores.
    fn dispatch(&self, context: Context<'_>, add_terms: impl FnOnce(&mut Builder<'_>, &Call)) -> (Dispatch, usize) {
        let Self { rows, columns, across, .. } = *self;
        let team = match across {
            false => team_size(rows, columns),
            true if columns <= 32 => 1,
            true if rows >= 128 => 8,
            true => 64,
        };
        // One of the two axes is taken in quads.
        let (rows_per_group, step) =
            if across { (THREADS / team * 4, team * CHUNKS) } else { (THREADS / team, team * CHUNKS * 4) };
        let groups = rows.div_ceil(rows_per_group);
        let parts = match self.may_split && rows * columns > SMALL {
            true => Parts::new(columns, step, (1024 / groups).min(columns / (4 * step))),
            false => Parts::whole(columns, step),
        };

        let combine = combining(self.reducer);
        let mut builder =
            Builder::new(context, if across { Template::ReduceColumns } else { Template::Reduce }, THREADS, self.dtype);
        builder.numbers([("TEAM", team), ("CHUNKS", CHUNKS)]);
        builder.params([("rows", rows), ("columns", columns)]);
        builder.parts(parts);
        builder.team("team", combine, team, if across { THREADS / team } else { 1 });
        let row_team = (!across).then_some(RowTeam { threads: team as u32, chunks: CHUNKS as u32, holds: false });
        add_terms(
            &mut builder,
            &Call {
                along: usize::from(!across),
                padding: combine,
                team: row_team,
                ..Call::new("terms", &[rows, columns])
            },
        );
        builder.store_core(across.then_some(rows), rows, parts.count);
        (builder.finish(groups * parts.count, 8 * (rows * columns) as u64), parts.count)
    }
}

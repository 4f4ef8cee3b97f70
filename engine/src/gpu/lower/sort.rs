//! Sorting.

use wefter_shaders::Template;

use super::{
    Context, Dispatch, THREADS,
    builder::{Builder, Call},
};
use crate::{DType, graph::MERGE_WAYS};

pub(super) fn merge(context: Context<'_>, run: usize) -> Dispatch {
    let len = context.fused.sites[1].extents[0];
    let mut builder = Builder::new(context, Template::Merge, THREADS, DType::U64);
    builder.params([("len", len), ("run", run), ("ways", MERGE_WAYS)]);
    builder.operand(&Call { aligned: false, ..Call::new("keys", &[len]).guarding(None) }, 1);
    builder.store_core(None, len, 1);
    builder.finish(len.div_ceil(THREADS), 1000 * len as u64)
}

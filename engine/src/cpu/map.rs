//! Maps: decode a block of each input, apply the function, encode the block.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::{
    codec,
    func::{self, select},
    parallel,
    source::{Scratch, Source, by_width, room},
};
use crate::{DType, graph::Func, memory::Health};

/// Elements that are worked on at a time: few enough to stay in the first-level cache.
pub(super) const BLOCK: usize = 2048;
/// Elements that are worth a task of their own.
pub(super) const TASK: usize = 32 * BLOCK;

pub(super) fn run(func: Func, sources: &[Source<'_>], dtype: DType, out: &mut [u8]) -> Health {
    let width = codec::width(dtype);
    if func == Func::Bitcast || func == Func::Cast && sources[0].dtype == dtype {
        parallel::chunks(out, TASK * width, |start, task| sources[0].copy(start / width, task));
        return Health::good();
    }
    let operands = sources[0].dtype.compute();
    let fault = OnceLock::new();
    parallel::chunks(out, TASK * width, |start, task| {
        let mut scratches: [Scratch; 3] = Default::default();
        let mut computed = Vec::new();
        for (block, start) in task.chunks_mut(BLOCK * width).zip((start / width..).step_by(BLOCK)) {
            let len = block.len() / width;
            // Selecting only moves elements, and so keeps every NaN as it is.
            let read = |source, scratch| {
                if func == Func::Select {
                    Source::stored(source, start, len, scratch)
                } else {
                    Source::block(source, start, len, scratch)
                }
            };
            let inputs: SmallVec<[&[u8]; 3]> =
                sources.iter().zip(&mut scratches).map(|(source, scratch)| read(*source, scratch)).collect();
            if func == Func::Select {
                by_width!(dtype, select(&inputs, block));
            } else if func == Func::Index {
                if let Err(error) = func::index(operands, &inputs, block) {
                    fault.get_or_init(|| error);
                }
            } else if dtype == dtype.compute() {
                func::apply(func, operands, dtype, &inputs, block);
            } else {
                let computed = room(&mut computed, len * codec::width(dtype.compute()));
                func::apply(func, operands, dtype, &inputs, computed);
                codec::encode(dtype, computed, block);
            }
        }
    });
    fault.into_inner().map_or_else(Health::good, Health::Failed)
}

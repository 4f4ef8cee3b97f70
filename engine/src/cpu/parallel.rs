//! Loops that use every core where there are threads.
//!
//! Work is cut by size alone, never by the number of threads, so results do not depend on it.

#[cfg(not(target_family = "wasm"))]
use rayon::prelude::*;

/// Calls `work` with each chunk of `size` items and the position of its first item.
pub(super) fn chunks<T: Send>(items: &mut [T], size: usize, work: impl Fn(usize, &mut [T]) + Sync) {
    let numbered = |(index, chunk): (usize, &mut [T])| work(index * size, chunk);
    #[cfg(not(target_family = "wasm"))]
    if items.len() > size {
        return items.par_chunks_mut(size).enumerate().for_each(numbered);
    }
    items.chunks_mut(size).enumerate().for_each(numbered);
}

/// Calls `work` with each number below `count`.
pub(super) fn each(count: usize, work: impl Fn(usize) + Sync) {
    chunks(&mut vec![(); count], 1, |index, _| work(index));
}

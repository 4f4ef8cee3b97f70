//! Loops that use every core where there are threads.
//!
//! Work is cut by size alone, never by the number of threads, so results do not depend on it.

/// Calls `work` with each chunk of `size` items and the position of its first item.
pub(super) fn chunks<T: Send>(items: &mut [T], size: usize, work: impl Fn(usize, &mut [T]) + Sync) {
    let numbered = |(index, chunk): (usize, &mut [T])| work(index * size, chunk);
    #[cfg(not(target_family = "wasm"))]
    if let Some(pool) = (items.len() > size).then(|| threads::POOL.as_ref()).flatten() {
        use rayon::prelude::*;
        return threads::run(pool, || items.par_chunks_mut(size).enumerate().for_each(numbered));
    }
    items.chunks_mut(size).enumerate().for_each(numbered);
}

/// Calls `work` with each number below `count`.
pub(super) fn each(count: usize, work: impl Fn(usize) + Sync) {
    chunks(&mut vec![(); count], 1, |index, _| work(index));
}

/// A kernel runs with its device locked. So it must neither wait for threads that the user's own
/// tasks can occupy, nor take up one of those tasks while it waits: either may need that lock.
#[cfg(not(target_family = "wasm"))]
mod threads {
    use std::sync::LazyLock;

    use rayon::{ThreadPool, ThreadPoolBuilder};

    pub static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| ThreadPoolBuilder::new().build().ok());

    pub fn run(pool: &ThreadPool, work: impl FnOnce() + Send) {
        // A worker of another pool would take up that pool's tasks, so a plain thread waits for it.
        if rayon::current_thread_index().is_some() && pool.current_thread_index().is_none() {
            std::thread::scope(|scope| drop(scope.spawn(|| pool.install(work))));
        } else {
            pool.install(work);
        }
    }
}

//! Recycles buffers, so that a steady loop allocates nothing.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
    iter,
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex},
};

use super::lock;
use crate::{Result, stats::Counters};

/// Idle memory that is kept however little has been in use.
const IDLE_ALLOWANCE: u64 = 128 << 20;

/// Idle buffers by size class.
pub(crate) struct Pool<T> {
    state: Mutex<State<T>>,
    /// The size of the largest buffer; no class is rounded past it.
    largest: u64,
    counters: Arc<Counters>,
    #[cfg(not(target_family = "wasm"))]
    on_release: std::sync::OnceLock<Box<dyn Fn(u64) + Send + Sync>>,
}

struct State<T> {
    /// Keyed by size and id, with the time of release. Taking the lowest id first gives a repeated
    /// program the same buffers each time, which is what lets it reuse its bind groups.
    idle: BTreeMap<(u64, u64), (T, u64)>,
    idle_bytes: u64,
    live_bytes: u64,
    peak_bytes: u64,
    /// Counts creations and releases; a buffer's id is its time of creation.
    clock: u64,
    /// Buffers created before this time are not handed out again.
    trusted_from: u64,
}

/// A buffer on loan from a [`Pool`].
pub(crate) struct Lease<T> {
    item: Option<T>,
    bytes: u64,
    id: u64,
    pool: Arc<Pool<T>>,
}

impl<T> Pool<T> {
    pub fn new(largest: u64, counters: Arc<Counters>) -> Arc<Self> {
        let state =
            State { idle: BTreeMap::new(), idle_bytes: 0, live_bytes: 0, peak_bytes: 0, clock: 0, trusted_from: 0 };
        Arc::new(Self {
            state: Mutex::new(state),
            largest,
            counters,
            #[cfg(not(target_family = "wasm"))]
            on_release: std::sync::OnceLock::new(),
        })
    }

    /// Has `listener` told the id of each buffer that comes back, before it can be lent again.
    #[cfg(not(target_family = "wasm"))]
    pub fn on_release(&self, listener: impl Fn(u64) + Send + Sync + 'static) {
        self.on_release.get_or_init(|| Box::new(listener));
    }

    /// Lends an idle buffer of at least `bytes` that passes `usable`, or else one from `create`,
    /// which is given the size to make.
    pub fn lease(
        self: &Arc<Self>,
        bytes: u64,
        usable: impl Fn(&T) -> bool,
        create: impl FnOnce(u64) -> Result<T>,
    ) -> Result<Lease<T>> {
        // Eight classes to a power of two waste at most an eighth.
        let granule = bytes.div_ceil(16).next_power_of_two().max(256);
        let bytes = bytes.max(1).div_ceil(granule).saturating_mul(granule).min(self.largest);
        let (id, item) = match self.take_idle(bytes, usable) {
            Some(found) => found,
            None => {
                let item = create(bytes)?;
                self.counters.buffers.add(1);
                (lock(&self.state).tick(), item)
            }
        };
        let mut state = lock(&self.state);
        state.live_bytes += bytes;
        state.peak_bytes = state.peak_bytes.max(state.live_bytes);
        self.counters.bytes_live.add(bytes);
        Ok(Lease { item: Some(item), bytes, id, pool: Arc::clone(self) })
    }

    /// A lease of something that is not the pool's: it has an id, takes no bytes, and does not come back.
    #[cfg(not(target_family = "wasm"))]
    pub fn adopt(self: &Arc<Self>, item: T) -> Lease<T> {
        Lease { item: Some(item), bytes: 0, id: lock(&self.state).tick(), pool: Arc::clone(self) }
    }

    fn take_idle(&self, bytes: u64, usable: impl Fn(&T) -> bool) -> Option<(u64, T)> {
        let mut state = lock(&self.state);
        let class = (bytes, state.trusted_from)..=(bytes, u64::MAX);
        let (&key, _) = state.idle.range(class).find(|(_, (item, _))| usable(item))?;
        Some((key.1, self.remove(&mut state, key)?))
    }

    fn remove(&self, state: &mut State<T>, key: (u64, u64)) -> Option<T> {
        let (item, _) = state.idle.remove(&key)?;
        state.idle_bytes -= key.0;
        self.counters.bytes_pooled.subtract(key.0);
        Some(item)
    }

    /// Gives up the longest-idle buffers once more is idle than was ever in use at one time.
    pub fn surplus(&self) -> Vec<T> {
        let mut state = lock(&self.state);
        let allowance = state.peak_bytes.max(IDLE_ALLOWANCE);
        if state.idle_bytes <= allowance {
            return Vec::new();
        }
        // Going well under the allowance keeps the next few allocations from coming back here.
        self.shrink(&mut state, allowance / 2)
    }

    /// Gives up every idle buffer.
    pub fn drain(&self) -> Vec<T> {
        let mut state = lock(&self.state);
        state.peak_bytes = state.live_bytes;
        self.shrink(&mut state, 0)
    }

    fn shrink(&self, state: &mut State<T>, target: u64) -> Vec<T> {
        let mut by_age: BinaryHeap<_> = state.idle.iter().map(|(&key, &(_, freed))| (Reverse(freed), key)).collect();
        iter::from_fn(|| {
            by_age.pop().filter(|_| state.idle_bytes > target).and_then(|(_, key)| self.remove(state, key))
        })
        .collect()
    }

    /// Never lends a buffer that exists now again. A browser reports a failed allocation late and
    /// does not say which it was.
    pub fn distrust(&self) {
        let mut state = lock(&self.state);
        state.trusted_from = state.tick();
    }
}

impl<T> State<T> {
    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }
}

impl<T> Lease<T> {
    /// Identifies the buffer for as long as its pool exists.
    pub fn id(&self) -> u64 {
        self.id
    }
}

impl<T> Deref for Lease<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.item.as_ref().expect("a lease holds its buffer until it is dropped")
    }
}

impl<T> DerefMut for Lease<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.item.as_mut().expect("a lease holds its buffer until it is dropped")
    }
}

impl<T> Drop for Lease<T> {
    fn drop(&mut self) {
        let Some(item) = self.item.take() else { return };
        #[cfg(not(target_family = "wasm"))]
        if let Some(listener) = self.pool.on_release.get() {
            listener(self.id);
        }
        if self.bytes == 0 {
            return;
        }
        let mut state = lock(&self.pool.state);
        let released = state.tick();
        state.idle.insert((self.bytes, self.id), (item, released));
        state.idle_bytes += self.bytes;
        state.live_bytes -= self.bytes;
        self.pool.counters.bytes_pooled.add(self.bytes);
        self.pool.counters.bytes_live.subtract(self.bytes);
    }
}

//! How calls are timed.

use std::time::{Duration, Instant};

use wefter::{Result, prelude::*};

const BATCHES: usize = 5;
/// A batch this long hides its one wait.
const BATCH_TIME: Duration = Duration::from_millis(50);

/// The cost of one call.
pub struct Measurement {
    /// With nothing planned or compiled yet.
    pub first: Duration,
    /// When warm, in the median batch.
    pub seconds: f64,
    pub dispatches: u64,
}

/// The result of `work`, and the time until the device has finished it.
pub fn timed<T>(device: &Device, work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    device.synchronize()?;
    let start = Instant::now();
    let result = work()?;
    device.synchronize()?;
    Ok((result, start.elapsed()))
}

/// The most calls that [`measure`] makes with this `batch_limit`.
pub const fn most_calls(batch_limit: u32) -> usize {
    (2 + BATCHES) * batch_limit as usize
}

/// Warms up on batches that double until they are long enough or reach `batch_limit`, a power of
/// two. Then takes the median of five such batches.
pub fn measure(
    device: &Device,
    first: Duration,
    batch_limit: u32,
    mut call: impl FnMut() -> Result<()>,
) -> Result<Measurement> {
    let mut batch = |calls: u32| timed(device, || (0..calls).try_for_each(|_| call())).map(|((), time)| time);
    let mut calls = 1;
    while batch(calls)? < BATCH_TIME && calls < batch_limit {
        calls *= 2;
    }
    let before = device.stats().dispatches;
    let mut times = (0..BATCHES).map(|_| batch(calls)).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(Measurement {
        first,
        seconds: times[BATCHES / 2].as_secs_f64() / f64::from(calls),
        dispatches: (device.stats().dispatches - before) / (BATCHES as u64 * u64::from(calls)),
    })
}

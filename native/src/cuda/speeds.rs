//! What a card is expected to do, for routing.

use super::driver::Card;
use crate::accelerator::Speeds;

/// The WGSL kernels' operations per cycle of one multiprocessor. On an H100, the best of their
/// prototypes reached 945 on the matrix units and 165 without.
const WGSL_UNITS: f64 = 1024.0;
const WGSL_PLAIN: f64 = 200.0;

/// On an H100, a small product took 24 µs, and a round trip 330 to 430 µs.
const LAUNCH: f64 = 25e-6;
const ROUND_TRIP: f64 = 450e-6;

pub(super) fn estimate(card: &Card) -> Speeds {
    // cuBLASLt on 16-bit floats, and twice that on 8-bit ones, where an H100 reached 4,500 to 5,400.
    // The others are shares of what their matrix units can do with float32 sums.
    let per_cycle = match card.capability {
        (8, 0) => 1400.0,
        (9, _) => 2250.0,
        (10, _) => 3600.0,
        // GeForce cards peak at 512, and cannot be told from their professional twins.
        _ => 420.0,
    };
    Speeds {
        float8: 2.0 * per_cycle * card.cycles,
        float16: per_cycle * card.cycles,
        wgsl_units: WGSL_UNITS * card.cycles,
        wgsl_plain: WGSL_PLAIN * card.cycles,
        bandwidth: card.bandwidth,
        launch: LAUNCH,
        round_trip: ROUND_TRIP,
    }
}

//! The list of benchmark cases, in a file for each family of ops.

mod basic;
mod generic;
mod gradient;
mod network;
mod resident;
mod serving;
mod structured;

use super::Bench;

/// Every case, at the sizes of the speed targets or else `small` enough for a software adapter.
pub fn benches(small: bool) -> Vec<Bench> {
    let size = |full: usize, reduced: usize| if small { reduced } else { full };
    [
        basic::benches(size),
        generic::benches(size),
        gradient::benches(size),
        network::benches(size),
        serving::benches(size),
        resident::benches(size),
        structured::benches(size),
    ]
    .into_iter()
    .flatten()
    .collect()
}

// The record of indices that were out of range.

@group(0) @binding(2) var<storage, read_write> status: array<atomic<u32>>;

// The first thread to claim the slot describes its fault there.
fn report_index(index: u32, negative: bool, size: i32, last: i32) {
    let slot = p.status_slot * 4u;
    if atomicOr(&status[slot], 1u) == 0u {
        atomicOr(&status[slot], u32(negative) << 1u);
        atomicStore(&status[slot + 1u], index);
        atomicStore(&status[slot + 2u], u32(size));
        atomicStore(&status[slot + 3u], u32(last));
    }
}

// Integer helpers.

fn div_ceil(a: u32, b: u32) -> u32 {
    return (a + b - 1u) / b;
}

// Shifts right by 1 to 31 places, rounding to the nearest and ties to even.
fn shift_to_even(value: u32, places: u32) -> u32 {
    let kept = value >> places;
    let dropped = value & ((1u << places) - 1u);
    return kept + u32(dropped + (kept & 1u) > (1u << (places - 1u)));
}

// The whole product, low word first.
fn multiply_wide(a: u32, b: u32) -> vec2u {
    let low = (a & 0xffffu) * (b & 0xffffu);
    let middle = (a >> 16u) * (b & 0xffffu) + (low >> 16u);
    let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
    return vec2u(a * b, (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u));
}

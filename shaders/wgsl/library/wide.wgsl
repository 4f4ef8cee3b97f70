// Unsigned numbers of two words, low word first: what the 64-bit integers and float64 are built on.

const TOP_BIT = 0x80000000u;

// The bit of the high word that makes a 64-bit integer negative.
const SIGN_OF_i64 = TOP_BIT;
const SIGN_OF_u64 = 0u;

fn wide_is_zero(a: vec2u) -> bool {
    return (a.x | a.y) == 0u;
}

fn wide_less(a: vec2u, b: vec2u) -> bool {
    return select(a.y < b.y, a.x < b.x, a.y == b.y);
}

fn wide_add(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn wide_sub(a: vec2u, b: vec2u) -> vec2u {
    return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn wide_negated_if(condition: bool, a: vec2u) -> vec2u {
    return select(a, wide_sub(vec2u(), a), condition);
}

// The low half of the product.
fn wide_mul(a: vec2u, b: vec2u) -> vec2u {
    return multiply_wide(a.x, b.x) + vec2u(0u, a.x * b.y + a.y * b.x);
}

// The whole product, low word first. No sum here can carry out of its two words.
fn wide_product(a: vec2u, b: vec2u) -> vec4u {
    let low = multiply_wide(a.x, b.x);
    let middle = wide_add(multiply_wide(a.y, b.x), vec2u(low.y, 0u));
    let other = wide_add(multiply_wide(a.x, b.y), vec2u(middle.x, 0u));
    let high = wide_add(wide_add(multiply_wide(a.y, b.y), vec2u(middle.y, 0u)), vec2u(other.y, 0u));
    return vec4u(low.x, other.x, high);
}

// By 0 to 63 places.
fn wide_left(a: vec2u, places: u32) -> vec2u {
    let within = places & 31u;
    let low = a.x << within;
    return select(vec2u(low, (a.y << within) | ((a.x >> 1u) >> (31u - within))), vec2u(0u, low), places >= 32u);
}

// By 0 to 63 places.
fn wide_right(a: vec2u, places: u32) -> vec2u {
    let within = places & 31u;
    let high = a.y >> within;
    return select(vec2u((a.x >> within) | ((a.y << 1u) << (31u - within)), high), vec2u(high, 0u), places >= 32u);
}

// The 64 bits that begin 0 to 63 places into `high` and run on into `low`.
fn wide_window(high: vec2u, low: vec2u, places: u32) -> vec2u {
    return wide_left(high, places) | wide_right(wide_right(low, 1u), 63u - places);
}

// Rounds to odd: the lowest bit records that something was dropped after it.
fn wide_sticky(a: vec2u, inexact: bool) -> vec2u {
    return vec2u(a.x | u32(inexact), a.y);
}

// By any number of places, rounding to odd.
fn wide_right_sticky(a: vec2u, places: u32) -> vec2u {
    let dropped = select(vec2u(a.x, 0u), a.yx, places >= 32u);
    let within = min(places, 63u) & 31u;
    return wide_sticky(wide_right(a, min(places, 63u)), (((dropped.x << 1u) << (31u - within)) | dropped.y) != 0u);
}

// For a number other than zero.
fn wide_leading_zeros(a: vec2u) -> u32 {
    return countLeadingZeros(select(a.y, a.x, a.y == 0u)) + select(0u, 32u, a.y == 0u);
}

// For a number other than zero.
fn wide_trailing_zeros(a: vec2u) -> u32 {
    return countTrailingZeros(select(a.x, a.y, a.x == 0u)) + select(0u, 32u, a.x == 0u);
}

struct Division { quotient: vec2u, remainder: vec2u }

// Divides dividend 2^places by a divisor of at least 2^62, which must be below 2^63 unless `places`
// is 0. The quotient wraps.
//
// This is long division in digits of 14 bits. Each is guessed from the high words, and is never too
// large and at most one too small. So the remainder stays below twice the divisor, where it fits
// two words, and the next digit makes up the difference.
fn wide_divide_shifted(dividend: vec2u, divisor: vec2u, places: u32) -> Division {
    var quotient = vec2u();
    var remainder = dividend;
    for (var left = places; left != 0u; left -= min(left, 14u)) {
        let width = min(left, 14u);
        let digit = vec2u(remainder.y / ((divisor.y >> width) + 1u), 0u);
        remainder = wide_sub(wide_left(remainder, width), wide_mul(divisor, digit));
        quotient = wide_add(wide_left(quotient, width), digit);
    }
    // At most three times.
    while !wide_less(remainder, divisor) {
        remainder = wide_sub(remainder, divisor);
        quotient = wide_add(quotient, vec2u(1u, 0u));
    }
    return Division(quotient, remainder);
}

// By zero, both results are zero.
fn wide_divide(dividend: vec2u, divisor: vec2u) -> Division {
    let by_zero = wide_is_zero(divisor);
    let safe = wide_sticky(divisor, by_zero);
    let places = max(wide_leading_zeros(safe), 1u) - 1u;
    let result = wide_divide_shifted(select(dividend, vec2u(), by_zero), wide_left(safe, places), places);
    return Division(result.quotient, wide_right(result.remainder, places));
}

// Stein's binary method, which takes at most 64 rounds for most operands and 128 for any.
fn wide_gcd(a: vec2u, b: vec2u) -> vec2u {
    if wide_is_zero(a) | wide_is_zero(b) {
        return a | b;
    }
    var least = wide_right(a, wide_trailing_zeros(a));
    var rest = b;
    while !wide_is_zero(rest) {
        let odd = wide_right(rest, wide_trailing_zeros(rest));
        let is_less = wide_less(odd, least);
        rest = wide_negated_if(is_less, wide_sub(odd, least));
        least = select(least, odd, is_less);
    }
    return wide_left(least, wide_trailing_zeros(a | b));
}

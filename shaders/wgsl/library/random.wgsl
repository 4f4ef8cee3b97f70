// Random numbers. All of it is integer arithmetic, which alone gives the same bits on every adapter.

fn threefry_round(x: vec2u, turn: u32) -> vec2u {
    let sum = x.x + x.y;
    return vec2u(sum, sum ^ ((x.y << turn) | (x.y >> (32u - turn))));
}

fn threefry_rounds(x: vec2u, turns: vec4u) -> vec2u {
    return threefry_round(threefry_round(threefry_round(threefry_round(x, turns.x), turns.y), turns.z), turns.w);
}

// Threefry-2x32 with 20 rounds. Its first word is the high one.
fn u64_threefry(key: vec2u, counter: vec2u) -> vec2u {
    let k = vec3u(key.yx, key.x ^ key.y ^ 0x1bd11bdau);
    let odd = vec4u(13u, 15u, 26u, 6u);
    let even = vec4u(17u, 29u, 16u, 24u);
    var x = counter.yx + k.xy;
    x = threefry_rounds(x, odd) + k.yz + vec2u(0u, 1u);
    x = threefry_rounds(x, even) + k.zx + vec2u(0u, 2u);
    x = threefry_rounds(x, odd) + k.xy + vec2u(0u, 3u);
    x = threefry_rounds(x, even) + k.yz + vec2u(0u, 4u);
    x = threefry_rounds(x, odd) + k.zx + vec2u(0u, 5u);
    return x.yx;
}

// ln(1 + 2^-k) for k from 1, in units of 2^-32.
const STEP_LOGS = array(
    0x67cc8fb3u, 0x391fef8fu, 0x1e27076eu, 0xf851860u, 0x7e0a6c4u, 0x3f81516u, 0x1fe02a7u, 0xff8055u,
    0x7fe00bu, 0x3ff801u, 0x1ffe00u, 0xfff80u, 0x7ffe0u, 0x3fff8u, 0x1fffeu, 0x10000u,
);

// -ln(fraction / 2^32), in units of 2^-27: the sum of the logarithms of the steps that raise it to 1.
fn fixed_negative_ln(fraction: u32) -> u32 {
    let doublings = countLeadingZeros(fraction);
    var rest = fraction << doublings;
    var sum = 0u;
    for (var k = 0u; k < 16u; k++) {
        let raised = rest + (rest >> (k + 1u));
        sum += select(0u, STEP_LOGS[k], raised > rest);
        rest = max(rest, raised);
    }
    return doublings * 0x58b90c0u + ((sum - rest) >> 5u);
}

// The square root of square * 2^22, rounded down, a bit at a time.
fn fixed_sqrt(square: u32) -> u32 {
    var digits = square;
    var rest = 0u;
    var root = 0u;
    for (var k = 0u; k < 27u; k++) {
        rest = (rest << 2u) | (digits >> 30u);
        digits <<= 2u;
        let fits = rest > 4u * root;
        rest -= select(0u, 4u * root + 1u, fits);
        root = 2u * root + u32(fits);
    }
    return root;
}

// (pi / 2)^k / k! for odd k from 13 down, in units of 2^-31.
const SINE_TERMS = array(0x7au, 0x1e30u, 0x541e1u, 0x996966u, 0xa335e34u, 0x52aef399u, 0xc90fdaa2u);

// The sine of fraction / 2^32 of a right angle, in units of 2^-31.
fn fixed_sine(fraction: u32) -> u32 {
    let square = multiply_wide(fraction, fraction).y;
    var sum = 0u;
    for (var k = 0u; k < 7u; k++) {
        sum = SINE_TERMS[k] - multiply_wide(sum, square).y;
    }
    return multiply_wide(sum, fraction).y;
}

// Box and Muller's transform: the high word gives the radius, and the low one the sign and angle.
fn u64_normal(bits: vec2u) -> vec2u {
    let size = multiply_wide(fixed_sqrt(fixed_negative_ln(bits.y | 1u)), fixed_sine((bits.x << 1u) | 1u));
    return wide_negated_if(bits.x >= TOP_BIT, size);
}

// A Feistel network permutes a power of two of places, and is repeated until it lands below `len`.
fn u64_shuffle(key: vec2u, position: vec2u, len: vec2u) -> vec2u {
    let bits = max(32u - countLeadingZeros(len.x + 1u), 6u);
    let low_bits = bits / 2u;
    // A lane past the end of the tensor might never land.
    var place = min(position.x, len.x - 1u);
    loop {
        var high = place >> low_bits;
        var low = place - (high << low_bits);
        for (var turn = 0u; turn < 10u; turn += 2u) {
            high ^= u64_threefry(key, vec2u(low, turn)).x >> (32u - bits + low_bits);
            low ^= u64_threefry(key, vec2u(high, turn + 1u)).x >> (32u - low_bits);
        }
        place = (high << low_bits) | low;
        if place < len.x {
            break;
        }
    }
    return vec2u(place, 0u);
}

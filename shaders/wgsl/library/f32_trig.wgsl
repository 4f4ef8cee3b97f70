// Sine and cosine of float32. WGSL's own promise nothing outside [-pi, pi], and little inside.

// An angle as a number of quarter turns and a rest of at most an eighth of a turn.
struct Angle { quarters: u32, rest: f32 }

// The first 224 bits of 2 / pi, after a word of zeros.
const TWO_OVER_PI = array(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu);

// Subtracts pi / 2 in pieces of twelve bits, which a count below 4096 multiplies exactly.
fn reduce_near(x: f32) -> Angle {
    let n = round(x * 0.6366197723675814);
    let rest = pin(pin(pin(x - n * 0x1.92p+0f) - n * 0x1.fb4p-12f) - n * 0x1.444p-24f) - n * 0x1.68c234p-39f;
    return Angle(u32(n), pin(rest));
}

// The 32 bits of 2 / pi from a position in the table.
fn two_over_pi(position: u32) -> u32 {
    var table = TWO_OVER_PI;
    let word = position / 32u;
    return (table[word] << (position % 32u)) | ((table[word + 1u] >> 1u) >> (31u - position % 32u));
}

// Multiplies by just those 96 bits of 2 / pi that matter modulo 4 (Payne and Hanek's method).
fn reduce_far(x: f32) -> Angle {
    let mantissa = (bitcast<u32>(x) & 0x7fffffu) | 0x800000u;
    let position = (bitcast<u32>(x) >> 23u) - 120u;
    let middle = multiply_wide(mantissa, two_over_pi(position + 32u));
    let low = middle.x + multiply_wide(mantissa, two_over_pi(position + 64u)).y;
    let high = mantissa * two_over_pi(position) + middle.y + u32(low < middle.x);
    // The top two bits count quarter turns. Read as signed, the others are the distance to the nearest.
    let upper = f32(bitcast<i32>((high << 2u) | (low >> 30u)));
    let fraction = pin(upper + f32((low >> 14u) & 0xffffu) * 0x1p-16f) + f32(low & 0x3fffu) * 0x1p-30f;
    return Angle((high + 0x20000000u) >> 30u, pin(fraction) * (1.5707963267948966 * 0x1p-32));
}

// sin(|x| + quarters pi / 2).
fn shifted_sine(x: f32, quarters: u32) -> f32 {
    if !is_finite(x) {
        return float(NAN);
    }
    var angle = reduce_near(abs(x));
    if abs(x) >= 2048.0 {
        angle = reduce_far(abs(x));
    }
    let r = angle.rest;
    let z = r * r;
    let sine = r + pin(r * z * (-1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z * (1.0 / 362880.0)))));
    let cosine = 1.0 + pin(z * (-0.5 + z * (1.0 / 24.0 + z * (-1.0 / 720.0 + z * (1.0 / 40320.0 + z * (-1.0 / 3628800.0))))));
    let turn = angle.quarters + quarters;
    return with_sign(pin(select(sine, cosine, (turn & 1u) != 0u)), (turn & 2u) << 30u);
}

fn f32_sin(x: f32) -> f32 {
    return f32_select(magnitude(x) < TINY, x, with_sign(shifted_sine(x, 0u), sign_bit(x)));
}

fn f32_cos(x: f32) -> f32 {
    return shifted_sine(x, 1u);
}

// Trigonometry of float32. WGSL's own promises nothing outside [-pi, pi], and little inside.
// Polynomials that are not plain series are near-minimax fits.

const HALF_PI = 1.5707963267948966;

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
    let distance = wide_left(vec2u(low, high), 2u);
    let size = i64_abs(distance);
    let places = wide_leading_zeros(size);
    // Scaling by pi / 2 in integers leaves only one rounding.
    let scaled = multiply_wide(wide_left(size, places).y, 0xc90fdaa2u).y;
    let rest = f32(scaled) * power_of_two(-31 - i32(places));
    return Angle((high + 0x20000000u) >> 30u, with_sign(pin(rest), distance.y & TOP_BIT));
}

// Of a finite |x|.
fn reduced_angle(x: f32) -> Angle {
    if abs(x) >= 2048.0 {
        return reduce_far(abs(x));
    }
    return reduce_near(abs(x));
}

// sin(|x| + quarters pi / 2).
fn shifted_sine(x: f32, quarters: u32) -> f32 {
    if !is_finite(x) {
        return float(NAN);
    }
    let angle = reduced_angle(x);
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

fn f32_tan(x: f32) -> f32 {
    if !is_finite(x) {
        return float(NAN);
    }
    let angle = reduced_angle(x);
    let r = angle.rest;
    let z = r * r;
    let tail = 0.0212492492 + z * (0.0109185823 + z * (-1.30077488e-5 + z * 0.00442599012));
    let tangent = pin(r + pin(r * z * (0.333333518 + z * (0.133326007 + z * (0.0540665773 + z * tail)))));
    let value = select(tangent, f32_div(-1.0, tangent), (angle.quarters & 1u) != 0u);
    return f32_select(magnitude(x) < TINY, x, with_sign(value, sign_bit(x)));
}

// atan t, for t from 0 to 1.
fn arctangent(t: f32) -> f32 {
    let z = t * t;
    let tail = -0.0839493112 + z * (0.0578153604 + z * (-0.031039157 + z * (0.0108415435 + z * -0.00177755884)));
    return pin(t + pin(t * z * (-0.33333297 + z * (0.199984898 + z * (-0.142636468 + z * (0.109491825 + z * tail))))));
}

// A magnitude below 1 times 2^24, from its bits, since multiplying might flush a subnormal.
fn lifted(size: u32) -> f32 {
    return select(float(size + (24u << 23u)), f32(size) * 0x1p-125f, size < 0x800000u);
}

// Measures the angle from the nearest axis.
fn f32_atan2(y: f32, x: f32) -> f32 {
    let small = min(magnitude(x), magnitude(y));
    let large = max(magnitude(x), magnitude(y));
    let lifts = large < ONE;
    let ratio = f32_div(f32_select(lifts, lifted(small), float(small)), f32_select(lifts, lifted(large), float(large)));
    let rest = arctangent(f32_select(small == large, f32(small != 0u), ratio));

    let is_steep = magnitude(y) > magnitude(x);
    let is_behind = sign_bit(x) != 0u;
    let quarters = select(select(0.0f, 2.0f, is_behind), 1.0f, is_steep);
    // pi / 2 as the float32 nearest to it and the rest.
    let low = pin(select(rest, -rest, is_steep != is_behind) + quarters * (HALF_PI - 0x1.921fb6p+0));
    return f32_select(large > INFINITY, float(NAN), with_sign(pin(quarters * 0x1.921fb6p+0f + low), sign_bit(y)));
}

// Trigonometry of float64. Each function works in the format of real.wgsl and rounds to float64
// once, at its end.

// Below this exponent, sin x and tan x round to x, and cos x to 1.
const TINY_ANGLE = -32;

// The fraction of a turn that |x| radians leave, in 128 bits with the low word first. It multiplies
// by just those 192 bits of 1 / 2 pi that matter (Payne and Hanek's method). No float64 comes nearer
// than 2^-64 of a turn to a multiple of pi / 2, so 64 bits always remain.
fn real_turns(x: Real) -> vec4u {
    // The table opens with 128 zeros, and the last of x's digits has the weight 2^(exponent - 63).
    let position = u32(clamp(x.exponent, TINY_ANGLE, 1023) + 65);
    var table = TURNS_PER_RADIAN;
    var turns = vec4u();
    var carry = vec2u();
    for (var step = 0u; step < 3u; step++) {
        let at = position / 64u + 2u - step;
        let product = wide_product(x.digits, wide_window(table[at], table[at + 1u], position % 64u));
        turns = vec4u(turns.zw, wide_add(product.xy, carry));
        carry = wide_add(product.zw, vec2u(u32(wide_less(turns.zw, carry)), 0u));
    }
    return turns;
}

// The second quarter of a turn mirrors the first, and the second half negates the first.
fn sine_of_turns(turns: vec4u) -> Real {
    let folded = select(turns, ~turns, (turns.w & 0x40000000u) != 0u) & vec4u(~vec3u(), 0x3fffffffu);
    let places = wide_leading_zeros(wide_sticky(folded.zw, true));
    let quarters = real_normalized(turns.w & TOP_BIT, 1 - i32(places), wide_window(folded.zw, folded.xy, places));
    return real_odd_polynomial(SINE_POLYNOMIAL, quarters, TOP_BIT);
}

fn cosine_of_turns(turns: vec4u) -> Real {
    return sine_of_turns(turns + vec4u(0u, 0u, 0u, 0x40000000u));
}

// Finishes an odd function that starts out as x, from its value at |x|.
fn odd_result(x: vec2u, at_size: Real) -> vec2u {
    let result = f64_result(at_size, !f64_is_finite(x)) ^ (x & F64_SIGN);
    return select(result, x, i32(f64_field(x)) < 1023 + TINY_ANGLE);
}

fn f64_sin(x: vec2u) -> vec2u {
    return odd_result(x, sine_of_turns(real_turns(f64_to_real(x))));
}

fn f64_cos(x: vec2u) -> vec2u {
    return f64_result(cosine_of_turns(real_turns(f64_to_real(x))), !f64_is_finite(x));
}

fn f64_tan(x: vec2u) -> vec2u {
    let turns = real_turns(f64_to_real(x));
    return odd_result(x, real_div(sine_of_turns(turns), cosine_of_turns(turns)));
}

// Measures the angle from the nearest axis or diagonal.
fn f64_atan2(y: vec2u, x: vec2u) -> vec2u {
    let is_steep = wide_less(f64_abs(x), f64_abs(y));
    let small = f64_to_real(f64_abs(select(y, x, is_steep)));
    // The origin counts as lying on the x axis.
    let large = f64_to_real(wide_sticky(f64_abs(select(x, y, is_steep)), f64_is_zero(x | y)));
    // 106 / 256 is about tan(pi / 8).
    let is_diagonal = (small.digits.y >> u32(min(large.exponent - small.exponent, 31))) > (large.digits.y >> 8u) * 106u;
    let rise = real_select(is_diagonal, real_sub(small, large), small);
    let run = real_select(is_diagonal, real_add(small, large), large);
    let rest = real_odd_polynomial(ARCTANGENT_POLYNOMIAL, real_div(rise, run), TOP_BIT);

    let in_quadrant = select(i32(is_diagonal), 2 - i32(is_diagonal), is_steep);
    let eighths = select(in_quadrant, 4 - in_quadrant, f64_is_negative(x));
    let angle = real_add(i32_to_real(eighths), real_select(is_steep != f64_is_negative(x), real_neg(rest), rest));
    return f64_result(real_with_sign(real_mul(angle, REAL_QUARTER_PI), y.y & TOP_BIT), f64_unordered(x, y));
}

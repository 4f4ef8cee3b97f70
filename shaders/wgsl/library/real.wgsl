// The working format of float64 arithmetic and of conversions: a float with 64 significant bits and
// an exponent that cannot overflow, computed in integers.
//
// Operations round to odd, so one operation on float64 operands, rounded again to float64, is
// correctly rounded. A longer formula has eleven bits to spare. Zero and infinity are merely very
// small and very large, which gives most of IEEE 754's special cases with no code. NaN is left to
// the caller.

// The number digits 2^(exponent - 63). `sign` is 0 or TOP_BIT. The top bit of `digits` is set,
// unless the number is zero.
struct Real { sign: u32, exponent: i32, digits: vec2u }

// The exponent of infinity, and negated that of zero.
const BEYOND = 0x10000;

const REAL_ONE = Real(0u, 0, vec2u(0u, TOP_BIT));

fn real_normalized(sign: u32, exponent: i32, digits: vec2u) -> Real {
    let places = wide_leading_zeros(digits);
    return Real(sign, select(exponent - i32(places), -BEYOND, wide_is_zero(digits)), wide_left(digits, places));
}

fn real_select(condition: bool, a: Real, b: Real) -> Real {
    let digits = select(b.digits, a.digits, condition);
    return Real(select(b.sign, a.sign, condition), select(b.exponent, a.exponent, condition), digits);
}

fn real_with_sign(x: Real, sign: u32) -> Real {
    return Real(sign, x.exponent, x.digits);
}

fn real_neg(x: Real) -> Real {
    return real_with_sign(x, x.sign ^ TOP_BIT);
}

// x 2^n.
fn real_scaled(x: Real, n: i32) -> Real {
    return Real(x.sign, x.exponent + n, x.digits);
}

// Whether |a| < |b|.
fn real_is_smaller(a: Real, b: Real) -> bool {
    return select(a.exponent < b.exponent, wide_less(a.digits, b.digits), a.exponent == b.exponent);
}

fn real_add(a: Real, b: Real) -> Real {
    let swap = real_is_smaller(a, b);
    let large = real_select(swap, b, a);
    let small = wide_right_sticky(select(b.digits, a.digits, swap), u32(abs(a.exponent - b.exponent)));
    let opposed = a.sign != b.sign;
    let sum = wide_add(large.digits, wide_negated_if(opposed, small));
    let carries = !opposed & wide_less(sum, small);
    let digits = select(sum, wide_right_sticky(sum, 1u) | vec2u(0u, TOP_BIT), carries);
    let sign = select(large.sign, a.sign & b.sign, wide_is_zero(digits));
    return real_normalized(sign, large.exponent + i32(carries), digits);
}

fn real_sub(a: Real, b: Real) -> Real {
    return real_add(a, real_neg(b));
}

fn real_mul(a: Real, b: Real) -> Real {
    let product = wide_product(a.digits, b.digits);
    let carries = product.w >= TOP_BIT;
    let digits = select(wide_window(product.zw, product.xy, 1u), product.zw, carries);
    let inexact = (product.x | (product.y << u32(!carries))) != 0u;
    return Real(a.sign ^ b.sign, a.exponent + b.exponent + i32(carries), wide_sticky(digits, inexact));
}

// The digits as wide_divide_shifted takes them. Those of zero become those of a power of two.
fn real_divisor(x: Real) -> vec2u {
    return wide_right(x.digits | vec2u(0u, TOP_BIT), 1u);
}

fn real_div(a: Real, b: Real) -> Real {
    let divisor = real_divisor(b);
    let borrows = wide_less(wide_right(a.digits, 1u), divisor);
    let result = wide_divide_shifted(a.digits, divisor, 62u + u32(borrows));
    let digits = wide_sticky(result.quotient, !wide_is_zero(result.remainder));
    return Real(a.sign ^ b.sign, a.exponent - b.exponent - i32(borrows), digits);
}

// The exact remainder of a truncating division. It means nothing if a is infinite or b is zero.
fn real_rem(a: Real, b: Real) -> Real {
    let gap = a.exponent - b.exponent;
    let places = select(u32(gap), 0u, (gap < 0) | (gap > BEYOND / 2));
    let remainder = wide_divide_shifted(wide_right(a.digits, 1u), real_divisor(b), places).remainder;
    return real_select(gap < 0, a, real_normalized(a.sign, b.exponent + 1, remainder));
}

// The root of a word of at least 2^30, rounded down: three steps of Heron's method from 2^15.5.
fn word_root(x: u32) -> u32 {
    let first = (46341u + x / 46341u) / 2u;
    let second = (first + x / first) / 2u;
    let third = min((second + x / second) / 2u, 0xffffu);
    return third - u32(third * third > x);
}

// The root of |x|, to 55 bits, for an x of no more than 53. Like wide_divide_shifted, it finds
// several bits at a time from guesses that are never too large.
fn real_sqrt(x: Real) -> Real {
    // From 1 to 4, in units of 2^-62.
    let square = wide_right(x.digits | vec2u(0u, TOP_BIT), u32(~x.exponent & 1));
    let seed = word_root(square.y);
    // In units of 2^-60. The remainder is square - root^2, over the weight of the root's last known bit.
    var root = vec2u(0u, seed << 13u);
    var remainder = wide_left(square - vec2u(0u, seed * seed), 13u);
    for (var place = 45u; place > 6u; place -= 13u) {
        let digit = vec2u(remainder.y / ((root.y >> 12u) + 2u), 0u);
        let next = wide_add(root, wide_left(digit, place - 13u));
        remainder = wide_sub(wide_left(remainder, 13u), wide_mul(wide_add(root, next), digit));
        root = next;
    }
    let next = wide_add(root, vec2u(64u, 0u));
    let cost = wide_add(root, next);
    let inexact = !wide_is_zero(remainder) & any(remainder != cost);
    let digits = wide_left(select(next, root, wide_less(remainder, cost)), 3u);
    return Real(x.sign, x.exponent >> 1u, wide_sticky(digits, inexact));
}

fn i32_to_real(a: i32) -> Real {
    return i64_to_real(i32_to_i64(a));
}

// Decodes a float from its exponent field and its fraction, which ends just below the top bit.
fn real_decoded(sign: u32, field: u32, bias: u32, fraction: vec2u) -> Real {
    let exponent = select(i32(max(field, 1u)) - i32(bias), BEYOND, field > 2u * bias);
    let leading = select(TOP_BIT, 0u, field == 0u);
    return real_normalized(sign, exponent, vec2u(fraction.x, (fraction.y & ~TOP_BIT) | leading));
}

fn f32_to_real(x: f32) -> Real {
    return real_decoded(sign_bit(x), magnitude(x) >> 23u, 127u, vec2u(0u, magnitude(x) << 8u));
}

fn f64_to_real(x: vec2u) -> Real {
    return real_decoded(x.y & TOP_BIT, f64_field(x), 1023u, wide_left(x, 11u));
}

// A float before rounding. Adding its rounded digits to its field lets the leading one count as a
// step of the exponent, so that subnormals, carries and overflow need no cases of their own.
struct Unrounded { field: u32, digits: vec2u }

fn real_unrounded(x: Real, bias: i32) -> Unrounded {
    let field = x.exponent + bias - 1;
    let digits = select(wide_right_sticky(x.digits, u32(max(-field, 0))), REAL_ONE.digits, x.exponent > bias);
    return Unrounded(u32(clamp(field, 0, 2 * bias)), digits);
}

fn real_to_f64(x: Real) -> vec2u {
    let parts = real_unrounded(x, 1023);
    let kept = wide_right(parts.digits, 11u);
    let rounds_up = (parts.digits.x & 0x7ffu) + (kept.x & 1u) > 0x400u;
    return wide_add(kept, vec2u(u32(rounds_up), x.sign | (parts.field << 20u)));
}

fn real_to_f32(x: Real) -> f32 {
    let parts = real_unrounded(x, 127);
    return float(x.sign | ((parts.field << 23u) + shift_to_even(wide_right_sticky(parts.digits, 32u).x, 8u)));
}

// Rounds to odd, so that rounding again to a narrower float gives what rounding once would.
fn real_to_narrow_float(x: Real) -> f32 {
    let parts = real_unrounded(x, 127);
    let size = (parts.field << 23u) + wide_right_sticky(parts.digits, 40u).x;
    return float(x.sign | min(size, INFINITY - u32(x.exponent < BEYOND)));
}

// Arithmetic, comparisons and conversions of float32.
//
// A shader compiler may assume that there is no NaN or infinity, and may reorder arithmetic as if
// it were exact. So special values are told by their bits, and `pin` stands wherever an
// intermediate result has to be rounded.

const INFINITY = 0x7f800000u;
const NAN = 0x7fc00000u;
const ONE = 0x3f800000u;

// The compiler cannot see that p.zero is zero, so it cannot see through this.
fn float(bits: u32) -> f32 {
    return bitcast<f32>(bits | p.zero);
}

fn pin(x: f32) -> f32 {
    return float(bitcast<u32>(x));
}

fn magnitude(x: f32) -> u32 {
    return bitcast<u32>(x) & 0x7fffffffu;
}

fn sign_bit(x: f32) -> u32 {
    return bitcast<u32>(x) & 0x80000000u;
}

fn with_sign(x: f32, sign: u32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) ^ sign);
}

fn is_nan(x: f32) -> bool {
    return magnitude(x) > INFINITY;
}

fn is_finite(x: f32) -> bool {
    return magnitude(x) < INFINITY;
}

// An integer that orders as the float does, with both zeros equal.
fn rank_of(x: f32) -> i32 {
    return select(i32(magnitude(x)), -i32(magnitude(x)), sign_bit(x) != 0u);
}

// The same with negative zero first, and a NaN of either sign last or first.
fn strict_rank_of(x: f32, nan: i32) -> i32 {
    let bits = bitcast<i32>(x);
    return select(bits ^ ((bits >> 31u) & 0x7fffffff), nan, is_nan(x));
}

fn f32_select(condition: bool, a: f32, b: f32) -> f32 {
    return bitcast<f32>(select(bitcast<u32>(b), bitcast<u32>(a), condition));
}

fn f32_add(a: f32, b: f32) -> f32 {
    return pin(a + b);
}

fn f32_sub(a: f32, b: f32) -> f32 {
    return pin(a - b);
}

fn f32_mul(a: f32, b: f32) -> f32 {
    return pin(a * b);
}

// Whether `fma` rounds once: (1 + e)^2 - (1 + 2e) is e^2 if so, and 0 if not.
fn fma_is_fused() -> bool {
    let x = float(ONE + 0x400u);
    return fma(x, x, -float(ONE + 0x800u)) != 0.0;
}

// GPUs multiply by a reciprocal, which vanishes for the largest divisors and can miss an exact
// quotient by a unit or two. Scaling mends the first, and a step of Newton's method the second.
fn f32_div(a: f32, b: f32) -> f32 {
    let scale = select(1.0, 0.25, magnitude(b) > 0x7e800000u);
    let n = pin(a * scale);
    let d = pin(b * scale);
    let quotient = pin(n / d);
    let refined = fma(pin(fma(-quotient, d, n)), 1.0 / d, quotient);
    return f32_select(fma_is_fused() & is_finite(refined) & (magnitude(quotient) != 0u), pin(refined), quotient);
}

fn f32_sqrt(x: f32) -> f32 {
    let root = f32_select(sign_bit(x) == 0u, pin(sqrt(x)), float(NAN));
    return f32_select(magnitude(x) == 0u || bitcast<u32>(x) == INFINITY, x, root);
}

fn f32_rem(a: f32, b: f32) -> f32 {
    let invalid = !is_finite(a) | (magnitude(b) == 0u) | is_nan(b);
    return f32_select(invalid, float(NAN), real_to_f32(real_rem(f32_to_real(a), f32_to_real(b))));
}

fn f32_neg(x: f32) -> f32 {
    return float(bitcast<u32>(x) ^ 0x80000000u);
}

fn f32_abs(x: f32) -> f32 {
    return bitcast<f32>(magnitude(x));
}

// Some drivers lose the sign of a zero result, or round through an integer that overflows.
fn rounded(x: f32, whole: f32) -> f32 {
    return f32_select(magnitude(x) < 0x4b000000u, bitcast<f32>(magnitude(whole) | sign_bit(x)), x);
}

fn f32_floor(x: f32) -> f32 {
    return rounded(x, floor(x));
}

fn f32_ceil(x: f32) -> f32 {
    return rounded(x, ceil(x));
}

fn f32_round(x: f32) -> f32 {
    return rounded(x, round(x));
}

fn f32_trunc(x: f32) -> f32 {
    return rounded(x, trunc(x));
}

fn f32_max(a: f32, b: f32) -> f32 {
    return f32_select(strict_rank_of(a, 0x7fffffff) >= strict_rank_of(b, 0x7fffffff), a, b);
}

fn f32_min(a: f32, b: f32) -> f32 {
    return f32_select(strict_rank_of(a, -0x7fffffff) <= strict_rank_of(b, -0x7fffffff), a, b);
}

fn f32_eq(a: f32, b: f32) -> bool {
    return (rank_of(a) == rank_of(b)) & !is_nan(a);
}

fn f32_ne(a: f32, b: f32) -> bool {
    return !f32_eq(a, b);
}

fn f32_lt(a: f32, b: f32) -> bool {
    return (rank_of(a) < rank_of(b)) & !is_nan(a) & !is_nan(b);
}

fn f32_le(a: f32, b: f32) -> bool {
    return (rank_of(a) <= rank_of(b)) & !is_nan(a) & !is_nan(b);
}

fn f32_add_identity() -> f32 {
    return 0.0;
}

fn f32_mul_identity() -> f32 {
    return 1.0;
}

fn f32_max_identity() -> f32 {
    return float(INFINITY | 0x80000000u);
}

fn f32_min_identity() -> f32 {
    return float(INFINITY);
}

fn f32_to_bool(x: f32) -> bool {
    return magnitude(x) != 0u;
}

// WGSL saturates at the greatest float that fits, which falls short of the greatest integer.
fn f32_to_i32(x: f32) -> i32 {
    return select(select(i32(x), 0x7fffffff, rank_of(x) >= 0x4f000000), 0, is_nan(x));
}

fn f32_to_u32(x: f32) -> u32 {
    return select(select(u32(x), 0xffffffffu, rank_of(x) >= 0x4f800000), 0u, is_nan(x));
}

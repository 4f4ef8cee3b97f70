// Arithmetic, comparisons and conversions of float64, held as its two words with the low one first.

const F64_INFINITY = vec2u(0u, 0x7ff00000u);
const F64_NAN = vec2u(0u, 0x7ff80000u);
const F64_ONE = vec2u(0u, 0x3ff00000u);
const F64_HALF = vec2u(0u, 0x3fe00000u);
const F64_SIGN = vec2u(0u, TOP_BIT);

// The biased exponent.
fn f64_field(x: vec2u) -> u32 {
    return (x.y >> 20u) & 0x7ffu;
}

fn f64_is_nan(x: vec2u) -> bool {
    return wide_less(F64_INFINITY, f64_abs(x));
}

fn f64_is_finite(x: vec2u) -> bool {
    return f64_field(x) != 0x7ffu;
}

fn f64_is_zero(x: vec2u) -> bool {
    return wide_is_zero(f64_abs(x));
}

// Negative zero is, and a NaN may be.
fn f64_is_negative(x: vec2u) -> bool {
    return x.y >= TOP_BIT;
}

fn f64_unordered(a: vec2u, b: vec2u) -> bool {
    return f64_is_nan(a) | f64_is_nan(b);
}

// Rounds a result, or gives NaN.
fn f64_result(x: Real, invalid: bool) -> vec2u {
    return select(real_to_f64(x), F64_NAN, invalid);
}

fn f64_select(condition: bool, a: vec2u, b: vec2u) -> vec2u {
    return select(b, a, condition);
}

fn f64_add_in_integers(a: vec2u, b: vec2u) -> vec2u {
    let invalid = f64_unordered(a, b) | (!f64_is_finite(a) & all(a == f64_neg(b)));
    return f64_result(real_add(f64_to_real(a), f64_to_real(b)), invalid);
}

fn f64_mul_in_integers(a: vec2u, b: vec2u) -> vec2u {
    let indefinite = (f64_is_zero(a) | f64_is_zero(b)) & !(f64_is_finite(a) & f64_is_finite(b));
    return f64_result(real_mul(f64_to_real(a), f64_to_real(b)), f64_unordered(a, b) | indefinite);
}

// f64_hardware.wgsl has another form of this and of f64_mul.
fn f64_add(a: vec2u, b: vec2u) -> vec2u {
    return f64_add_in_integers(a, b);
}

fn f64_sub(a: vec2u, b: vec2u) -> vec2u {
    return f64_add(a, f64_neg(b));
}

fn f64_mul(a: vec2u, b: vec2u) -> vec2u {
    return f64_mul_in_integers(a, b);
}

fn f64_div(a: vec2u, b: vec2u) -> vec2u {
    let indefinite = (f64_is_zero(a) & f64_is_zero(b)) | !(f64_is_finite(a) | f64_is_finite(b));
    return f64_result(real_div(f64_to_real(a), f64_to_real(b)), f64_unordered(a, b) | indefinite);
}

fn f64_sqrt(x: vec2u) -> vec2u {
    return f64_result(real_sqrt(f64_to_real(x)), !f64_le(vec2u(), x));
}

fn f64_rem(a: vec2u, b: vec2u) -> vec2u {
    return f64_result(real_rem(f64_to_real(a), f64_to_real(b)), !f64_is_finite(a) | f64_is_zero(b) | f64_is_nan(b));
}

fn f64_neg(x: vec2u) -> vec2u {
    return x ^ F64_SIGN;
}

fn f64_abs(x: vec2u) -> vec2u {
    return x & ~F64_SIGN;
}

// A float cut at its binary point. Adding `unit` to the bits of `whole` moves it one away from zero.
struct Cut { whole: vec2u, fraction: vec2u, unit: vec2u }

fn f64_cut(x: vec2u) -> Cut {
    let below_one = f64_field(x) < 1023u;
    let unit = wide_left(vec2u(1u, 0u), 1075u - min(f64_field(x), 1075u));
    let fraction = x & select(wide_sub(unit, vec2u(1u, 0u)), ~F64_SIGN, below_one);
    return Cut(x ^ fraction, fraction, select(unit, F64_ONE, below_one));
}

fn cut_is_odd(cut: Cut) -> bool {
    return !wide_is_zero(cut.whole & cut.unit);
}

fn cut_rounded(cut: Cut, away: bool) -> vec2u {
    return select(cut.whole, wide_add(cut.whole, cut.unit), away & !wide_is_zero(cut.fraction));
}

fn f64_floor(x: vec2u) -> vec2u {
    return cut_rounded(f64_cut(x), f64_is_negative(x));
}

fn f64_ceil(x: vec2u) -> vec2u {
    return cut_rounded(f64_cut(x), !f64_is_negative(x));
}

fn f64_round(x: vec2u) -> vec2u {
    let cut = f64_cut(x);
    let tie = select(wide_right(cut.unit, 1u), F64_HALF, f64_is_zero(cut.whole));
    return cut_rounded(cut, wide_less(tie, wide_add(cut.fraction, vec2u(u32(cut_is_odd(cut)), 0u))));
}

fn f64_trunc(x: vec2u) -> vec2u {
    return f64_cut(x).whole;
}

// Whether a comes before b, with negative zero before positive. It means nothing for NaN.
fn f64_precedes(a: vec2u, b: vec2u) -> bool {
    let flip = select(vec2u(), ~vec2u(), f64_is_negative(a & b));
    return i64_lt(a ^ flip, b ^ flip);
}

fn f64_max(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, !f64_is_nan(a) & (f64_is_nan(b) | f64_precedes(a, b)));
}

fn f64_min(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, !f64_is_nan(a) & (f64_is_nan(b) | f64_precedes(b, a)));
}

fn f64_eq(a: vec2u, b: vec2u) -> bool {
    return (all(a == b) & !f64_is_nan(a)) | f64_is_zero(a | b);
}

fn f64_ne(a: vec2u, b: vec2u) -> bool {
    return !f64_eq(a, b);
}

fn f64_lt(a: vec2u, b: vec2u) -> bool {
    return f64_precedes(a, b) & !f64_is_zero(a | b) & !f64_unordered(a, b);
}

fn f64_le(a: vec2u, b: vec2u) -> bool {
    return (!f64_precedes(b, a) | f64_is_zero(a | b)) & !f64_unordered(a, b);
}

fn f64_add_identity() -> vec2u {
    return vec2u();
}

fn f64_mul_identity() -> vec2u {
    return F64_ONE;
}

fn f64_max_identity() -> vec2u {
    return f64_neg(F64_INFINITY);
}

fn f64_min_identity() -> vec2u {
    return F64_INFINITY;
}

fn f64_to_bool(x: vec2u) -> bool {
    return !f64_is_zero(x);
}

fn f64_to_i32(x: vec2u) -> i32 {
    return i64_to_i32(i64_max(i64_min(f64_to_i64(x), i32_to_i64(0x7fffffff)), i32_to_i64(-0x7fffffff - 1)));
}

fn f64_to_u32(x: vec2u) -> u32 {
    return u64_min(f64_to_u64(x), u32_to_u64(0xffffffffu)).x;
}

// As in hardware, a converted NaN turns quiet and keeps its sign and the start of its payload.
fn narrowed_nan(x: vec2u) -> f32 {
    return float((x.y & TOP_BIT) | NAN | (wide_left(x, 3u).y & 0x7fffffu));
}

fn f64_to_f32(x: vec2u) -> f32 {
    return f32_select(f64_is_nan(x), narrowed_nan(x), real_to_f32(f64_to_real(x)));
}

fn f64_to_narrow_float(x: vec2u) -> f32 {
    return f32_select(f64_is_nan(x), narrowed_nan(x), real_to_narrow_float(f64_to_real(x)));
}

fn f32_to_f64(x: f32) -> vec2u {
    let nan = vec2u(0u, sign_bit(x)) | F64_NAN | wide_left(vec2u(magnitude(x), 0u), 29u);
    return select(real_to_f64(f32_to_real(x)), nan, is_nan(x));
}

fn bool_to_f64(a: bool) -> vec2u {
    return select(vec2u(), F64_ONE, a);
}

fn i32_to_f64(a: i32) -> vec2u {
    return real_to_f64(i32_to_real(a));
}

fn u32_to_f64(a: u32) -> vec2u {
    return u64_to_f64(u32_to_u64(a));
}

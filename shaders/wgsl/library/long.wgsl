// Functions of 64-bit integers, held as two words with the low one first. They wrap. The linker
// reads this file twice, with `long` standing for i64 and then for u64.

fn long_is_negative(a: vec2u) -> bool {
    return (a.y & SIGN_OF_long) != 0u;
}

fn long_add(a: vec2u, b: vec2u) -> vec2u {
    return wide_add(a, b);
}

fn long_sub(a: vec2u, b: vec2u) -> vec2u {
    return wide_sub(a, b);
}

fn long_mul(a: vec2u, b: vec2u) -> vec2u {
    return wide_mul(a, b);
}

fn long_div(a: vec2u, b: vec2u) -> vec2u {
    return wide_negated_if(long_is_negative(a ^ b), wide_divide(long_abs(a), long_abs(b)).quotient);
}

fn long_rem(a: vec2u, b: vec2u) -> vec2u {
    return wide_negated_if(long_is_negative(a), wide_divide(long_abs(a), long_abs(b)).remainder);
}

// A negative power is 1 / base to the opposite power, which leaves only 0, 1 or -1 to raise.
fn long_pow(base: vec2u, exponent: vec2u) -> vec2u {
    let one = long_mul_identity();
    var factor = select(base, vec2u(), long_is_negative(exponent) & long_ne(long_abs(base), one));
    var result = one;
    for (var rest = long_abs(exponent); !wide_is_zero(rest); rest = wide_right(rest, 1u)) {
        result = wide_mul(result, select(one, factor, (rest.x & 1u) != 0u));
        factor = wide_mul(factor, factor);
    }
    return result;
}

fn long_gcd(a: vec2u, b: vec2u) -> vec2u {
    return wide_gcd(long_abs(a), long_abs(b));
}

fn long_neg(a: vec2u) -> vec2u {
    return wide_sub(vec2u(), a);
}

fn long_abs(a: vec2u) -> vec2u {
    return wide_negated_if(long_is_negative(a), a);
}

fn long_max(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, long_lt(a, b));
}

fn long_min(a: vec2u, b: vec2u) -> vec2u {
    return select(b, a, long_lt(a, b));
}

fn long_eq(a: vec2u, b: vec2u) -> bool {
    return all(a == b);
}

fn long_ne(a: vec2u, b: vec2u) -> bool {
    return any(a != b);
}

fn long_lt(a: vec2u, b: vec2u) -> bool {
    return wide_less(a ^ long_max_identity(), b ^ long_max_identity());
}

fn long_le(a: vec2u, b: vec2u) -> bool {
    return !long_lt(b, a);
}

fn long_and(a: vec2u, b: vec2u) -> vec2u {
    return a & b;
}

fn long_or(a: vec2u, b: vec2u) -> vec2u {
    return a | b;
}

fn long_xor(a: vec2u, b: vec2u) -> vec2u {
    return a ^ b;
}

fn long_not(a: vec2u) -> vec2u {
    return ~a;
}

// Read as unsigned, a negative count is too large as well.
fn long_shl(a: vec2u, count: vec2u) -> vec2u {
    return select(vec2u(), wide_left(a, count.x), wide_less(count, vec2u(64u, 0u)));
}

fn long_shr(a: vec2u, count: vec2u) -> vec2u {
    let fill = select(vec2u(), ~vec2u(), long_is_negative(a));
    return select(vec2u(), wide_right(a ^ fill, count.x), wide_less(count, vec2u(64u, 0u))) ^ fill;
}

fn long_select(condition: bool, a: vec2u, b: vec2u) -> vec2u {
    return select(b, a, condition);
}

fn long_add_identity() -> vec2u {
    return vec2u();
}

fn long_mul_identity() -> vec2u {
    return vec2u(1u, 0u);
}

fn long_max_identity() -> vec2u {
    return vec2u(0u, SIGN_OF_long);
}

fn long_min_identity() -> vec2u {
    return ~long_max_identity();
}

fn long_to_bool(a: vec2u) -> bool {
    return !wide_is_zero(a);
}

fn long_to_i32(a: vec2u) -> i32 {
    return bitcast<i32>(a.x);
}

fn long_to_u32(a: vec2u) -> u32 {
    return a.x;
}

fn long_to_i64(a: vec2u) -> vec2u {
    return a;
}

fn long_to_u64(a: vec2u) -> vec2u {
    return a;
}

fn long_to_real(a: vec2u) -> Real {
    return real_normalized(a.y & SIGN_OF_long, 63, long_abs(a));
}

fn long_to_f32(a: vec2u) -> f32 {
    return real_to_f32(long_to_real(a));
}

fn long_to_narrow_float(a: vec2u) -> f32 {
    return real_to_narrow_float(long_to_real(a));
}

fn long_to_f64(a: vec2u) -> vec2u {
    return real_to_f64(long_to_real(a));
}

// Truncates and saturates.
fn real_to_long(x: Real) -> vec2u {
    let limit = select(long_min_identity(), long_max_identity(), x.sign != 0u);
    let size = select(wide_right(x.digits, u32(63 - x.exponent)), vec2u(), x.exponent < 0);
    return select(limit, wide_negated_if(x.sign != 0u, size), (x.exponent < 64) & wide_less(size, limit));
}

fn bool_to_long(a: bool) -> vec2u {
    return vec2u(u32(a), 0u);
}

fn i32_to_long(a: i32) -> vec2u {
    return bitcast<vec2u>(vec2i(a, a >> 31u));
}

fn u32_to_long(a: u32) -> vec2u {
    return vec2u(a, 0u);
}

fn f32_to_long(x: f32) -> vec2u {
    return select(real_to_long(f32_to_real(x)), vec2u(), is_nan(x));
}

fn f64_to_long(x: vec2u) -> vec2u {
    return select(real_to_long(f64_to_real(x)), vec2u(), f64_is_nan(x));
}

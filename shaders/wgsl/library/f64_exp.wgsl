// Exponentials and logarithms of float64, and the functions built on them. Each works in the
// format of real.wgsl and rounds to float64 once, at its end.

// A polynomial at an x of magnitude below 1, in fixed point. Every partial sum of Horner's rule has
// to lie between -1/4 and 7/4, which the script that fits the tables checks.
fn real_polynomial(coefficients: Polynomial, x: Real) -> Real {
    let size = wide_right(x.digits, u32(min(-1 - x.exponent, 63)));
    var table = coefficients;
    var sum = table[0];
    for (var term = 1u; term < POLYNOMIAL_TERMS; term++) {
        let product = wide_sub(wide_product(sum, size).zw, select(vec2u(), size, sum.y >= 0xe0000000u));
        sum = wide_add(table[term], wide_negated_if(x.sign != 0u, product));
    }
    return real_normalized(0u, 0, sum);
}

// x P(x^2), or x P(-x^2) if `sign` is set, which is how a series with alternating signs is stored.
fn real_odd_polynomial(coefficients: Polynomial, x: Real, sign: u32) -> Real {
    return real_mul(x, real_polynomial(coefficients, real_with_sign(real_mul(x, x), sign)));
}

// The number 2^n (1 + excess), with 1 + excess within a factor of sqrt(2) of 1.
struct NearPower { n: i32, excess: Real }

fn near_power_to_real(x: NearPower) -> Real {
    return real_scaled(real_add(REAL_ONE, x.excess), x.n);
}

fn real_to_near_power(x: Real) -> NearPower {
    let n = x.exponent + i32(x.digits.y > 0xb504f333u);
    return NearPower(n, real_sub(Real(0u, x.exponent - n, x.digits), REAL_ONE));
}

// From 2^12 on, every exponent overflows or vanishes alike.
fn real_exp2(x: Real) -> NearPower {
    let whole_bits = u32(clamp(x.exponent + 1, 0, 13));
    let fraction = wide_left(x.digits, whole_bits);
    let rounds_up = (fraction.y >= TOP_BIT) & (x.exponent >= -1);
    let n = i32((x.digits.y >> 1u) >> (31u - whole_bits)) + i32(rounds_up);
    let sign = x.sign ^ select(0u, TOP_BIT, rounds_up);
    let rest = real_normalized(sign, min(x.exponent, -1), wide_negated_if(rounds_up, fraction));
    return NearPower(select(n, -n, x.sign != 0u), real_mul(rest, real_polynomial(EXP2_POLYNOMIAL, rest)));
}

fn real_exp(x: Real) -> NearPower {
    return real_exp2(real_mul(x, REAL_LOG2_E));
}

fn real_expm1(x: Real) -> Real {
    let power = real_exp(x);
    return real_select(power.n == 0, power.excess, real_sub(near_power_to_real(power), REAL_ONE));
}

fn f64_exp2(x: vec2u) -> vec2u {
    return f64_result(near_power_to_real(real_exp2(f64_to_real(x))), f64_is_nan(x));
}

fn f64_exp(x: vec2u) -> vec2u {
    return f64_result(near_power_to_real(real_exp(f64_to_real(x))), f64_is_nan(x));
}

fn f64_expm1(x: vec2u) -> vec2u {
    return f64_result(real_expm1(f64_to_real(x)), f64_is_nan(x));
}

// x / (x + 2).
fn over_two_more(x: Real) -> Real {
    return real_div(x, real_add(x, real_scaled(REAL_ONE, 1)));
}

fn f64_tanh(x: vec2u) -> vec2u {
    return f64_result(over_two_more(real_expm1(real_scaled(f64_to_real(x), 1))), f64_is_nan(x));
}

// The logarithms of zero and infinity are infinite.
fn real_log2(x: NearPower) -> Real {
    let fraction = real_scaled(real_odd_polynomial(LOG2_POLYNOMIAL, over_two_more(x.excess), 0u), 1);
    let sum = real_add(i32_to_real(x.n), fraction);
    return real_scaled(sum, select(0, BEYOND / 2, abs(x.n) > BEYOND / 2));
}

// Of |x|.
fn f64_real_log2(x: vec2u) -> Real {
    return real_log2(real_to_near_power(f64_to_real(x)));
}

fn f64_log2(x: vec2u) -> vec2u {
    return f64_result(f64_real_log2(x), !f64_le(vec2u(), x));
}

fn f64_ln(x: vec2u) -> vec2u {
    return f64_result(real_mul(f64_real_log2(x), REAL_LN_2), !f64_le(vec2u(), x));
}

fn f64_log10(x: vec2u) -> vec2u {
    return f64_result(real_mul(f64_real_log2(x), REAL_LOG10_2), !f64_le(vec2u(), x));
}

fn f64_log1p(x: vec2u) -> vec2u {
    let excess = f64_to_real(x);
    let sum = real_to_near_power(real_add(REAL_ONE, excess));
    let logarithm = real_log2(NearPower(sum.n, real_select(sum.n == 0, excess, sum.excess)));
    return f64_result(real_with_sign(real_mul(logarithm, REAL_LN_2), excess.sign), !f64_le(f64_neg(F64_ONE), x));
}

fn f64_pow(x: vec2u, y: vec2u) -> vec2u {
    let is_one = f64_is_zero(y) | all(x == F64_ONE) | (all(x == f64_neg(F64_ONE)) & all(f64_abs(y) == F64_INFINITY));
    let cut = f64_cut(y);
    let is_whole = wide_is_zero(cut.fraction);
    let is_odd = is_whole & (f64_field(y) <= 1075u) & cut_is_odd(cut);
    let is_complex = f64_lt(x, vec2u()) & f64_is_finite(x) & !is_whole;
    let size = near_power_to_real(real_exp2(real_mul(f64_to_real(y), f64_real_log2(x))));
    let power = f64_result(real_with_sign(size, select(0u, x.y & TOP_BIT, is_odd)), f64_unordered(x, y) | is_complex);
    return select(power, F64_ONE, is_one);
}

// A series below 1, and 1 - erfc from there. At 6 it has reached 1.
fn f64_erf(x: vec2u) -> vec2u {
    let t = f64_to_real(u64_min(f64_abs(x), vec2u(0u, 0x40180000u)));
    let is_near = t.exponent < 0;
    let minus_square = real_neg(real_mul(t, t));
    var table = ERF_POLYNOMIAL;
    var argument = minus_square;
    var factor = t;
    if !is_near {
        table = ERFC_POLYNOMIAL;
        argument = real_neg(over_two_more(real_scaled(real_sub(t, REAL_ONE), -1)));
        factor = near_power_to_real(real_exp(minus_square));
    }
    let product = real_mul(factor, real_polynomial(table, argument));
    let size = real_select(is_near, product, real_sub(REAL_ONE, product));
    return f64_result(real_with_sign(size, x.y & TOP_BIT), f64_is_nan(x));
}

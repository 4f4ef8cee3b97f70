// Exponentials and logarithms of float32, and the functions built on them. WGSL's own promise too
// little: no relative accuracy for log near 1, no negative base for pow, and a tanh that overflows.
// Polynomials that are not plain series are minimax fits on the stated interval.

const LOG2_E = 1.4426950408889634;
const LOG10_E = 0.4342944819032518;
// ln 2, as nine bits that any exponent multiplies exactly, and the rest.
const LN_2_HIGH = 0.693359375;
const LN_2_LOW = -2.1219444005469057e-4;

// exp(r) - 1 for |r| <= ln(2) / 2.
fn expm1_reduced(r: f32) -> f32 {
    let tail = 0.500000006 + r * (0.166665442 + r * (0.0416662927 + r * (0.00836646988 + r * 0.00139456399)));
    return pin(r + pin(r * r * tail));
}

// Writes high + low as n ln 2 + r, and gives (n, exp(r) - 1).
fn exp_parts(high: f32, low: f32) -> vec2f {
    let n = round((high + low) * LOG2_E);
    return vec2f(n, expm1_reduced(pin(pin(high - n * LN_2_HIGH) + pin(low - n * LN_2_LOW))));
}

fn power_of_two(n: i32) -> f32 {
    return bitcast<f32>(u32(n + 127) << 23u);
}

// 2^n (1 + excess). Scaling in two steps reaches both ends of the range.
fn exp_joined(n: i32, excess: f32) -> f32 {
    return pin(pin(pin(1.0 + excess) * power_of_two(n >> 1u)) * power_of_two(n - (n >> 1u)));
}

// exp(high + low), for a low that is small.
fn exp_sum(high: f32, low: f32) -> f32 {
    let parts = exp_parts(clamp(high, -110.0, 110.0), select(0.0, low, abs(high) < 110.0));
    return exp_joined(i32(parts.x), parts.y);
}

fn f32_exp2(x: f32) -> f32 {
    let power = clamp(x, -160.0, 160.0);
    let n = round(power);
    return f32_select(is_nan(x), x, exp_joined(i32(n), expm1_reduced(pin(pin(power - n) * (LN_2_HIGH + LN_2_LOW)))));
}

fn f32_exp(x: f32) -> f32 {
    return f32_select(is_nan(x), x, exp_sum(x, 0.0));
}

// For x up to 40.
fn expm1_moderate(x: f32) -> f32 {
    let parts = exp_parts(max(x, -40.0), 0.0);
    let scale = power_of_two(i32(parts.x));
    return pin(scale * parts.y + pin(scale - 1.0));
}

// Below this magnitude, a function that starts out as x rounds to x.
const TINY = 0x32000000u;

fn f32_expm1(x: f32) -> f32 {
    return f32_select(is_nan(x) | (magnitude(x) < TINY), x, f32_select(x > 40.0, exp_sum(x, 0.0), expm1_moderate(x)));
}

fn f32_tanh(x: f32) -> f32 {
    let t = expm1_moderate(2.0 * min(abs(x), 20.0));
    return f32_select(is_nan(x) | (magnitude(x) < TINY), x, with_sign(f32_div(t, t + 2.0), sign_bit(x)));
}

// Writes a finite, non-zero |x| as 2^n m with m within a factor of sqrt(2) of 1, and gives (n, m).
fn log_parts(x: f32) -> vec2f {
    let subnormal = magnitude(x) < 0x800000u;
    let bits = select(magnitude(x), bitcast<u32>(f32(magnitude(x))), subnormal);
    let n = (i32(bits) - 0x3f3504f3) >> 23u;
    return vec2f(f32(n - select(0, 149, subnormal)), bitcast<f32>(bits - (bitcast<u32>(n) << 23u)));
}

// With s = (m - 1) / (m + 1), ln m is s (2 + this).
fn log_series(s: f32) -> f32 {
    let z = s * s;
    return z * (2.0 / 3.0 + z * (2.0 / 5.0 + z * (2.0 / 7.0 + z * (2.0 / 9.0 + z * (2.0 / 11.0)))));
}

// A logarithm of x, given its value if x is positive and finite.
fn logarithm_or_special(x: f32, value: f32) -> f32 {
    let nonzero = f32_select(sign_bit(x) == 0u, f32_select(is_finite(x), value, x), float(NAN));
    return f32_select(magnitude(x) == 0u, float(INFINITY | 0x80000000u), nonzero);
}

fn f32_ln(x: f32) -> f32 {
    let parts = log_parts(x);
    let f = pin(parts.y - 1.0);
    let s = f / (2.0 + f);
    // 2s is f - sf, which lets the exact f lead.
    let value = pin(parts.x * LN_2_HIGH + pin(f + pin(parts.x * LN_2_LOW - s * (f - log_series(s)))));
    return logarithm_or_special(x, value);
}

fn f32_log1p(x: f32) -> f32 {
    let sum = pin(1.0 + x);
    let logarithm = f32_ln(sum);
    let corrected = pin(logarithm + pin(x - pin(sum - 1.0)) / sum);
    return f32_select(magnitude(x) < TINY, x, f32_select(is_finite(logarithm) & (magnitude(x) < 0x4b000000u), corrected, logarithm));
}

// The first twelve bits. The product of two such numbers is exact.
fn upper_half(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) & 0xfffff000u);
}

// ln |x| for a finite, non-zero x, as its first twelve bits and the rest.
fn log_pair(x: f32) -> vec2f {
    let parts = log_parts(x);
    let m = parts.y;
    let f = pin(m - 1.0);
    let s = f / (m + 1.0);
    let s_high = upper_half(s);
    let sum_high = upper_half(m + 1.0);
    let missed = pin(pin(f - s_high * sum_high) - s_high * pin(m - pin(sum_high - 1.0)));
    // The series runs on s_high, whose square is exact, and its slope 2 / (1 - s^2) takes it on to s.
    let small = pin(2.0 * missed / ((m + 1.0) * (1.0 - s_high * s)) + s_high * log_series(s_high));
    let whole = pin(parts.x * LN_2_HIGH);
    let log_high = upper_half(whole + 2.0 * s_high + parts.x * LN_2_LOW + small);
    let log_low = pin(pin(pin(pin(whole - log_high) + 2.0 * s_high) + small) + parts.x * LN_2_LOW);
    return vec2f(log_high, log_low);
}

// ln x (high + low), for a high of twelve bits. It errs by little more than its last rounding, so
// exact powers of the base give whole numbers.
fn scaled_log(x: f32, high: f32, low: f32) -> f32 {
    let logarithm = log_pair(x);
    return logarithm_or_special(x, pin(logarithm.x * high + pin(logarithm.x * low + logarithm.y * (high + low))));
}

fn f32_log2(x: f32) -> f32 {
    return scaled_log(x, 0x1.714p+0f, LOG2_E - 0x1.714p+0);
}

fn f32_log10(x: f32) -> f32 {
    return scaled_log(x, 0x1.bccp-2f, LOG10_E - 0x1.bccp-2);
}

// |x|^y for finite, non-zero operands. The logarithm takes two floats, because y magnifies its error.
fn pow_finite(x: f32, y: f32) -> f32 {
    let logarithm = log_pair(x);
    let y_high = upper_half(y);
    return exp_sum(pin(y_high * logarithm.x), pin(pin(y - y_high) * logarithm.x + y * logarithm.y));
}

fn f32_pow(x: f32, y: f32) -> f32 {
    if magnitude(y) == 0u || bitcast<u32>(x) == ONE {
        return 1.0;
    }
    if is_nan(x) || is_nan(y) {
        return float(NAN);
    }
    if y == 2.0 {
        return f32_mul(x, x);
    }
    let is_whole = magnitude(y) >= 0x4b000000u || (magnitude(y) >= ONE && y == trunc(y));
    let is_odd = is_whole && magnitude(y) < 0x4b800000u && (i32(y) & 1) != 0;
    let sign = select(0u, sign_bit(x), is_odd);
    if magnitude(x) == 0u || !is_finite(x) || !is_finite(y) {
        let grows = (magnitude(x) > ONE) == (sign_bit(y) == 0u);
        return float(select(select(0u, INFINITY, grows), ONE, magnitude(x) == ONE) | sign);
    }
    return f32_select(sign_bit(x) != 0u && !is_whole, float(NAN), with_sign(pow_finite(x, y), sign));
}

fn f32_erf(x: f32) -> f32 {
    let t = min(abs(x), 4.0);
    let z = t * t;
    // erf(t) / t - 1 up to 0.875, and log2(1 - erf(t)) / t from there on.
    let near = 0.128379159 + z * (-0.376125572 + z * (0.112825242 + z * (-0.0267939549 + z * (0.00503587219 + z * -0.000622242282))));
    let far = -1.62811378 + t * (-0.917108629 + t * (-0.15191145 + t * (0.033055309 + t * (-0.00464807208 + t * 0.000309898044))));
    // For a tiny t the second term alone might be subnormal, and flush.
    let series = select(t + t * near, t * 1.128379167, magnitude(x) < TINY);
    let value = select(1.0 - exp2(t * far), series, t < 0.875);
    return f32_select(is_nan(x), x, with_sign(pin(value), sign_bit(x)));
}

// a b + c with one rounding. WGSL's own `fma` may round twice.

// The product is cut into two parts of 53 bits, which makes a sum of three. Rounding to odd loses
// nothing if the term that is far the largest comes last. If none is, the two large ones add up exactly.
fn real_fma(a: Real, b: Real, c: Real) -> Real {
    let product = wide_product(a.digits, b.digits);
    let exponent = a.exponent + b.exponent + 1;
    let high = real_normalized(a.sign ^ b.sign, exponent, vec2u(product.z & ~0x7ffu, product.w));
    let low = real_normalized(high.sign, exponent - 53, wide_window(product.zw, product.xy, 53u));
    let gap = high.exponent - c.exponent;
    let first = real_add(real_select(gap > 2, low, high), real_select(gap < -2, low, c));
    return real_add(first, real_select(gap > 2, high, real_select(gap < -2, c, low)));
}

fn f32_fma(a: f32, b: f32, c: f32) -> f32 {
    if fma_is_fused() | !is_finite(a) | !is_finite(b) | is_nan(c) {
        return pin(fma(a, b, c));
    }
    return real_to_f32(real_fma(f32_to_real(a), f32_to_real(b), f32_to_real(c)));
}

fn f64_fma(a: vec2u, b: vec2u, c: vec2u) -> vec2u {
    if !f64_is_finite(a) | !f64_is_finite(b) | f64_is_nan(c) {
        return f64_add(f64_mul(a, b), c);
    }
    return real_to_f64(real_fma(f64_to_real(a), f64_to_real(b), f64_to_real(c)));
}

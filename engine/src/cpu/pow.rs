//! Powers of floats. For a base near 1 and a huge exponent, `libm::pow` is hundreds of ulp off and
//! `libm::powf` overflows early.

/// Where `libm::pow` changes to its inexact method.
const HUGE_EXPONENT: f64 = (1u64 << 31) as f64;

pub(super) fn pow(base: f64, exponent: f64) -> f64 {
    let excess = base.abs() - 1.0;
    let leading = exponent * excess;
    if !(exponent.abs() > HUGE_EXPONENT && leading.abs() < 1000.0) {
        return libm::pow(base, exponent);
    }
    // The excess is below 2^-21, so four terms of its logarithm's series are enough.
    let series = excess * (-0.5 + excess * (1.0 / 3.0 - excess / 4.0));
    let trailing = libm::fma(exponent, excess, -leading) + leading * series;
    let logarithm = leading + trailing;
    let size = libm::exp(logarithm) * (1.0 + (trailing - (logarithm - leading)));
    size * libm::pow(base.signum(), exponent)
}

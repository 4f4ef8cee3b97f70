//! The floats of eight bits or fewer, by arithmetic on their values where the shaders work on bits.

use wefter_shaders::{FloatFormat, Specials};

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The sign bit, and the code of infinity in a format that has one.
fn landmarks(FloatFormat { exponent, mantissa, .. }: FloatFormat) -> (u32, u32) {
    (1 << (exponent + mantissa), ((1 << exponent) - 1) << mantissa)
}

pub(super) fn decode(format @ FloatFormat { mantissa, bias, specials, .. }: FloatFormat, code: u8) -> f32 {
    let (code, (sign, infinity)) = (u32::from(code), landmarks(format));
    let size = code & (sign - 1);
    let (exponent, fraction) = ((size >> mantissa) as i32, size & ((1 << mantissa) - 1));
    let magnitude = match specials {
        Specials::Ieee if size == infinity => f64::INFINITY,
        Specials::Ieee if size > infinity => f64::NAN,
        Specials::NanAtTop | Specials::PowersOfTwo if size == sign - 1 => f64::NAN,
        Specials::NanAtNegativeZero if code == sign => f64::NAN,
        Specials::PowersOfTwo => power_of_two(exponent - bias as i32),
        _ => {
            f64::from(fraction + (u32::from(exponent > 0) << mantissa))
                * power_of_two(exponent.max(1) - (bias + mantissa) as i32)
        }
    };
    (magnitude as f32).copysign(if code & sign == 0 { 1.0 } else { -1.0 })
}

/// Overflow gives infinity where there is one, and otherwise the greatest value.
pub(super) fn encode(format @ FloatFormat { mantissa, bias, specials, .. }: FloatFormat, value: f32) -> u8 {
    let (sign_bit, infinity) = landmarks(format);
    let sign = if value.is_sign_negative() { sign_bit } else { 0 };
    let size = f64::from(value).abs().min(power_of_two(200));
    let least = i32::from(specials != Specials::PowersOfTwo) - bias as i32;
    let exponent = ((size.to_bits() >> 52) as i32 - 1023).max(least);
    // The size in units of the last place. Codes count on evenly from one exponent into the next.
    let units = size * power_of_two(mantissa as i32 - exponent);
    let nearest = (((exponent - least) as u32) << mantissa) + units.round_ties_even() as u32;
    let code = match (specials, value.is_nan()) {
        (Specials::PowersOfTwo, _) if value > 0.0 => nearest.saturating_sub(1).min(sign_bit - 2),
        (Specials::PowersOfTwo, _) => sign_bit - 1,
        (Specials::Ieee, true) => infinity | 1 << (mantissa - 1) | sign,
        (Specials::Ieee, false) => nearest.min(infinity) | sign,
        (Specials::NanAtTop, true) => (sign_bit - 1) | sign,
        (Specials::NanAtTop, false) => nearest.min(sign_bit - 2) | sign,
        (Specials::NanAtNegativeZero, true) => sign_bit,
        (Specials::NanAtNegativeZero, false) if nearest == 0 => 0,
        // As ml_dtypes has it: the zero of the other sign.
        (Specials::NoSpecials, true) => sign ^ sign_bit,
        (Specials::NanAtNegativeZero | Specials::NoSpecials, false) => nearest.min(sign_bit - 1) | sign,
    };
    code as u8
}

// The one codec of float16 and every smaller float. Its format is a constant, so the compiler
// keeps only the lines that apply. It works in integers, because WGSL's own conversions may flush
// subnormals and mangle infinities.

struct Minifloat { exponent: u32, mantissa: u32, bias: u32, specials: u32 }

const IEEE = 0u;
const NAN_AT_TOP = 1u;
const NAN_AT_NEGATIVE_ZERO = 2u;
const NO_SPECIALS = 3u;
const POWERS_OF_TWO = 4u;

fn minifloat_decode(code: u32, kind: Minifloat) -> f32 {
    if kind.specials == POWERS_OF_TWO {
        // The least power is a subnormal of float32.
        return bitcast<f32>(select(max(code << 23u, 0x400000u), NAN, code == 0xffu));
    }
    let width = kind.exponent + kind.mantissa;
    let size = code & ((1u << width) - 1u);
    let sign = ((code >> width) & 1u) << 31u;
    let aligned = size << (23u - kind.mantissa);
    let subnormal = bitcast<u32>(f32(size) * bitcast<f32>((128u - kind.bias - kind.mantissa) << 23u));
    var bits = select(aligned + ((127u - kind.bias) << 23u), subnormal, (size >> kind.mantissa) == 0u);
    if kind.specials == IEEE {
        bits = select(bits, aligned | INFINITY, (size >> kind.mantissa) == (1u << kind.exponent) - 1u);
    } else if kind.specials == NAN_AT_TOP {
        bits = select(bits, NAN, size == (1u << width) - 1u);
    } else if kind.specials == NAN_AT_NEGATIVE_ZERO {
        bits = select(bits, NAN, code == (1u << width));
    }
    return bitcast<f32>(bits | sign);
}

// Overflow gives infinity where there is one, and otherwise the greatest value.
fn minifloat_encode(value: f32, kind: Minifloat) -> u32 {
    let size = magnitude(value);
    if kind.specials == POWERS_OF_TWO {
        // Halfway between two powers goes up.
        let power = select(min((size + 0x400000u) >> 23u, 0xfeu), 0u, size < 0x600000u);
        return select(power, 0xffu, size == 0u || sign_bit(value) != 0u || is_nan(value));
    }
    let width = kind.exponent + kind.mantissa;
    let top = (1u << width) - 1u;
    let infinity = ((1u << kind.exponent) - 1u) << kind.mantissa;
    let dropped = 23u - kind.mantissa;
    let least_normal = 128u - kind.bias;
    let normal = shift_to_even(size - ((least_normal - 1u) << 23u), dropped);
    let subnormal = shift_to_even((size & 0x7fffffu) | 0x800000u, clamp(dropped + least_normal - (size >> 23u), 1u, 31u));
    let greatest = select(top - u32(kind.specials == NAN_AT_TOP), infinity, kind.specials == IEEE);
    let code = min(select(normal, subnormal, (size >> 23u) < least_normal), greatest);
    let sign = (sign_bit(value) >> 31u) << width;

    if kind.specials == NAN_AT_NEGATIVE_ZERO {
        return select(select(code | sign, 0u, code == 0u), 1u << width, is_nan(value));
    }
    var nan = top | sign;
    if kind.specials == IEEE {
        let payload = (size & 0x7fffffu) >> dropped;
        nan = infinity | select(payload, 1u << (kind.mantissa - 1u), payload == 0u) | sign;
    } else if kind.specials == NO_SPECIALS {
        // As ml_dtypes has it: the zero of the other sign.
        nan = sign ^ (1u << width);
    }
    return select(code | sign, nan, is_nan(value));
}

// Storage formats. A code is the stored bits of one element, in the low bits of a word. Decoding
// and then encoding gives every code back, NaNs too, so a copy is exact.

fn unpack_32(words: vec4u) -> vec4u {
    return words;
}

fn pack_32(codes: vec4u) -> vec4u {
    return codes;
}

fn unpack_16(words: vec2u) -> vec4u {
    return vec4u(words.x & 0xffffu, words.x >> 16u, words.y & 0xffffu, words.y >> 16u);
}

fn pack_16(codes: vec4u) -> vec2u {
    return codes.xz | (codes.yw << vec2u(16u));
}

fn unpack_8(word: u32) -> vec4u {
    return (vec4u(word) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(0xffu);
}

fn pack_8(codes: vec4u) -> u32 {
    return codes.x | (codes.y << 8u) | (codes.z << 16u) | (codes.w << 24u);
}

// Writes one code of a word whose other codes belong to other threads.
fn write_field(at: u32, bits: u32, code: u32) {
    let place = at % (32u / bits) * bits;
    atomicAnd(&output[at / (32u / bits)], ~(((1u << bits) - 1u) << place));
    atomicOr(&output[at / (32u / bits)], code << place);
}

fn bool_decode(code: u32) -> bool {
    return code != 0u;
}

fn bool_encode(value: bool) -> u32 {
    return u32(value);
}

fn i32_decode(code: u32) -> i32 {
    return bitcast<i32>(code);
}

fn i32_encode(value: i32) -> u32 {
    return bitcast<u32>(value);
}

fn u32_decode(code: u32) -> u32 {
    return code;
}

fn u32_encode(value: u32) -> u32 {
    return value;
}

fn f32_decode(code: u32) -> f32 {
    return bitcast<f32>(code);
}

fn f32_encode(value: f32) -> u32 {
    return bitcast<u32>(value);
}

fn bf16_decode(code: u32) -> f32 {
    return bitcast<f32>(code << 16u);
}

fn bf16_encode(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    let nan = (bits >> 16u) | select(0u, 0x40u, (bits & 0x7f0000u) == 0u);
    return select(shift_to_even(bits, 16u), nan, is_nan(value));
}

fn f32_round_bf16(value: f32) -> f32 {
    return bf16_decode(bf16_encode(value));
}

// In integers, because WGSL's own conversions may flush subnormals and mangle infinities.
fn f16_decode(code: u32) -> f32 {
    let size = code & 0x7fffu;
    let normal = (size << 13u) + select(112u << 23u, 224u << 23u, size >= 0x7c00u);
    let subnormal = bitcast<u32>(f32(size) * 0x1p-24f);
    return bitcast<f32>(select(normal, subnormal, size < 0x400u) | ((code & 0x8000u) << 16u));
}

fn f16_encode(value: f32) -> u32 {
    let size = magnitude(value);
    let normal = min(shift_to_even(size - (112u << 23u), 13u), 0x7c00u);
    let subnormal = shift_to_even((size & 0x7fffffu) | 0x800000u, clamp(126u - (size >> 23u), 14u, 31u));
    let payload = (size >> 13u) & 0x3ffu;
    let nan = 0x7c00u | select(payload, 0x200u, payload == 0u);
    let code = select(select(normal, subnormal, size < (113u << 23u)), nan, is_nan(value));
    return code | (sign_bit(value) >> 16u);
}

fn f32_round_f16(value: f32) -> f32 {
    return f16_decode(f16_encode(value));
}

// One instruction, for the operands of products, where the exact decoder would cost more than the
// multiplication. Like a matrix unit, it leaves subnormals to the hardware.
fn f16_operand_decode(code: u32) -> f32 {
    return unpack2x16float(code).x;
}

fn f16_add_identity() -> f16 {
    return 0.0h;
}

fn f16_select(condition: bool, a: f16, b: f16) -> f16 {
    return select(b, a, condition);
}

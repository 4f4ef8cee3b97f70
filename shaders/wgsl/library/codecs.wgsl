// Storage formats. A code is the stored bits of one element, in the low bits of a word. Decoding
// and then encoding gives every code back, NaNs too, so a copy is exact.

fn unpack_64(words: array<vec4u, 2>) -> array<vec2u, 4> {
    return array(words[0].xy, words[0].zw, words[1].xy, words[1].zw);
}

fn pack_64(codes: array<vec2u, 4>) -> array<vec4u, 2> {
    return array(vec4u(codes[0], codes[1]), vec4u(codes[2], codes[3]));
}

fn half_of(words: vec4u, at: u32) -> vec2u {
    return select(words.xy, words.zw, at % 2u == 1u);
}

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

// Four codes of eight bits or fewer, from the low end of a word.
fn unpack_word(word: u32, bits: u32) -> vec4u {
    return (vec4u(word) >> (vec4u(0u, 1u, 2u, 3u) * bits)) & vec4u((1u << bits) - 1u);
}

fn pack_word(codes: vec4u, bits: u32) -> u32 {
    return codes.x | (codes.y << bits) | (codes.z << (2u * bits)) | (codes.w << (3u * bits));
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

fn i64_decode(code: vec2u) -> vec2u {
    return code;
}

fn i64_encode(value: vec2u) -> vec2u {
    return value;
}

fn u64_decode(code: vec2u) -> vec2u {
    return code;
}

fn u64_encode(value: vec2u) -> vec2u {
    return value;
}

fn f64_decode(code: vec2u) -> vec2u {
    return code;
}

fn f64_encode(value: vec2u) -> vec2u {
    return value;
}

fn bf16_decode(code: u32) -> f32 {
    return bitcast<f32>(code << 16u);
}

fn bf16_encode(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    let nan = (bits >> 16u) | select(0u, 0x40u, (bits & 0x7f0000u) == 0u);
    return select(shift_to_even(bits, 16u), nan, is_nan(value));
}

// Float16 in one instruction, for the operands of products, where the exact decoder would cost
// more than the multiplication. Like a matrix unit, it leaves subnormals to the hardware.
fn f16_operand_decode(code: u32) -> f32 {
    return unpack2x16float(code).x;
}

fn f32_to_f16(value: f32) -> f16 {
    return f16(value);
}

fn f16_add_identity() -> f16 {
    return 0.0h;
}

fn f16_select(condition: bool, a: f16, b: f16) -> f16 {
    return select(b, a, condition);
}

//! Declares a kernel's buffers, with the functions that read and write their elements.

use crate::{Codec, Input, Lanes, Type, binding, emit};

/// The array element that holds four codes, or for the narrowest codes more.
fn cell(codec: Codec) -> &'static str {
    match codec.bits {
        _ if codec.compute == Type::F16 => "vec4<f16>",
        64 => "array<vec4u, 2>",
        32 => "vec4u",
        16 => "vec2u",
        _ => "u32",
    }
}

/// Writes `read_{index}(at)` and `read_quad_{index}(at)`.
pub(crate) fn input(text: &mut String, index: usize, Input { codec, in_place }: Input) {
    let Codec { name, bits, compute, .. } = codec;
    let buffer = if in_place { "output".to_owned() } else { format!("input_{index}") };
    let slot = binding::INPUTS + index as u32;
    emit!(text, "@group(0) @binding({slot}) var<storage, read> input_{index}: array<{}>;\n", cell(codec));

    let four = format!("{buffer}[at / 4u]");
    let (one, quad) = if compute == Type::F16 {
        (format!("return {four}[at % 4u];"), format!("return {four};"))
    } else {
        // In a word of small codes, the one at a position comes first after this shift.
        let shifted = || format!("{buffer}[at / {per_word}u] >> (at % {per_word}u * {bits}u)", per_word = 32 / bits);
        let code = match bits {
            64 => format!("half_of({four}[at / 2u % 2u], at)"),
            32 => format!("{four}[at % 4u]"),
            16 => format!("({four}[at / 2u % 2u] >> (at % 2u * 16u)) & 0xffffu"),
            _ => format!("({}) & {:#x}u", shifted(), (1u32 << bits) - 1),
        };
        let codes =
            if bits > 8 { format!("unpack_{bits}({four})") } else { format!("unpack_word({}, {bits}u)", shifted()) };
        let decoded = compute.quad_of(|lane| format!("{name}_decode(codes[{lane}])"));
        (format!("return {name}_decode({code});"), format!("let codes = {codes};\n    return {decoded};"))
    };
    emit!(text, "fn read_{index}(at: u32) -> {} {{\n    {one}\n}}\n", compute.one());
    emit!(text, "fn read_quad_{index}(at: u32) -> {} {{\n    {quad}\n}}\n", compute.quad());
}

/// Writes `write_quad(at, quad)` for a packed store, and `write_one(at, value)` for any other.
pub(crate) fn output(text: &mut String, codec: Codec, lanes: Lanes) {
    let Codec { name, bits, compute, .. } = codec;
    let is_packed = lanes == Lanes::Packed;
    let shares_words = if is_packed { 4 * bits < 32 } else { bits < 32 };
    let cell = match (shares_words, is_packed) {
        (true, _) => "atomic<u32>",
        (false, true) => cell(codec),
        (false, false) => codec.code().one(),
    };
    emit!(text, "@group(0) @binding({}) var<storage, read_write> output: array<{cell}>;\n", binding::OUTPUT);

    let write = |at: &str, bits: u32| {
        if shares_words { format!("write_field({at}, {bits}u, code)") } else { format!("output[{at}] = code") }
    };
    if is_packed {
        let codes = codec.code().quad_of(|lane| format!("{name}_encode(quad[{lane}])"));
        let code = if bits > 8 { format!("pack_{bits}({codes})") } else { format!("pack_word({codes}, {bits}u)") };
        emit!(
            text,
            "fn write_quad(at: u32, quad: {}) {{\n    let code = {code};\n    {};\n}}\n",
            compute.quad(),
            write("at / 4u", 4 * bits)
        );
    } else {
        emit!(
            text,
            "fn write_one(at: u32, value: {}) {{\n    let code = {name}_encode(value);\n    {};\n}}\n",
            compute.one(),
            write("at", bits)
        );
    }
}

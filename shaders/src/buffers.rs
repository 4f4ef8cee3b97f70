//! Declares a kernel's buffers, with the functions that read and write their elements.

use crate::{Codec, Input, Lanes, Type, binding, emit};

/// The array element that holds four codes.
fn four_codes(codec: Codec) -> &'static str {
    match codec.bits {
        _ if codec.compute == Type::F16 => "vec4<f16>",
        8 => "u32",
        16 => "vec2u",
        _ => "vec4u",
    }
}

/// Writes `read_{index}(at)` and `read_quad_{index}(at)`.
pub(crate) fn input(text: &mut String, index: usize, Input { codec, in_place }: Input) {
    let Codec { name, bits, compute } = codec;
    let buffer = if in_place { "output".to_owned() } else { format!("input_{index}") };
    let (slot, cell, quad) = (binding::INPUTS + index as u32, four_codes(codec), compute.quad());
    emit!(text, "@group(0) @binding({slot}) var<storage, read> input_{index}: array<{cell}>;\n");

    let (one, four) = if compute == Type::F16 {
        (format!("return {buffer}[at / 4u][at % 4u];"), format!("return {buffer}[at / 4u];"))
    } else {
        let code = match bits {
            8 => format!("({buffer}[at / 4u] >> (at % 4u * 8u)) & 0xffu"),
            16 => format!("({buffer}[at / 4u][at / 2u % 2u] >> (at % 2u * 16u)) & 0xffffu"),
            _ => format!("{buffer}[at / 4u][at % 4u]"),
        };
        let decoded = compute.quad_of(|lane| format!("{name}_decode(codes[{lane}])"));
        (
            format!("return {name}_decode({code});"),
            format!("let codes = unpack_{bits}({buffer}[at / 4u]);\n    return {decoded};"),
        )
    };
    emit!(text, "fn read_{index}(at: u32) -> {compute} {{\n    {one}\n}}\n");
    emit!(text, "fn read_quad_{index}(at: u32) -> {quad} {{\n    {four}\n}}\n");
}

/// Writes `write_quad(at, quad)` for a packed store, and `write_one(at, value)` for any other.
pub(crate) fn output(text: &mut String, codec: Codec, lanes: Lanes) {
    let Codec { name, bits, compute } = codec;
    let cell = match lanes {
        Lanes::Packed => four_codes(codec),
        _ if bits == 32 => "u32",
        _ => "atomic<u32>",
    };
    emit!(text, "@group(0) @binding({}) var<storage, read_write> output: array<{cell}>;\n", binding::OUTPUT);
    if lanes == Lanes::Packed {
        let codes = Type::U32.quad_of(|lane| format!("{name}_encode(quad[{lane}])"));
        emit!(
            text,
            "fn write_quad(at: u32, quad: {}) {{\n    output[at / 4u] = pack_{bits}({codes});\n}}\n",
            compute.quad()
        );
    } else {
        let write = if bits == 32 { "output[at] = code" } else { &format!("write_field(at, {bits}u, code)") };
        emit!(
            text,
            "fn write_one(at: u32, value: {compute}) {{\n    let code = {name}_encode(value);\n    {write};\n}}\n"
        );
    }
}

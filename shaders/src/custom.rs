//! A user's own shader, and the functions through which it reaches its tensors.

use crate::{Codec, Input, Type, binding, buffers, emit, link};

/// Stands before every name of the library's, so that none can clash with the user's.
const PREFIX: &str = "wefter_";

const ATOMICS: [(&str, &str); 7] = [
    ("add", "atomicAdd"),
    ("min", "atomicMin"),
    ("max", "atomicMax"),
    ("and", "atomicAnd"),
    ("or", "atomicOr"),
    ("xor", "atomicXor"),
    ("exchange", "atomicExchange"),
];

/// Everything that decides the text of a user's shader.
///
/// The outputs share [`binding::OUTPUT`], and the inputs take the slots from [`binding::INPUTS`] on.
/// The params are [`Custom::HEADER_WORDS`] zeros, and then [`Custom::RECORD_WORDS`] for each name.
/// A tensor's record is its length, the position of its first element, its rank and its sizes; a
/// scalar's starts with its bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Custom {
    /// The user's WGSL, with the entry point `main`.
    pub source: String,
    /// What it is given.
    pub names: Vec<Named>,
}

/// A tensor or a number that a user's shader knows by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named {
    /// The start of the names of its functions.
    pub name: String,
    /// Which functions it has.
    pub usage: Usage,
    /// How it is stored.
    pub codec: Codec,
}

/// What a user's shader does with something [`Named`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// Loads its elements.
    Input,
    /// Loads, stores and updates its elements.
    Output,
    /// Takes its value.
    Scalar,
}

impl Custom {
    /// The words of the params before the first record.
    pub const HEADER_WORDS: usize = 4;
    /// The words of a record.
    pub const RECORD_WORDS: usize = 12;

    /// The shader. It starts with the source, so that a compiler's line numbers are the user's own.
    pub fn wgsl(&self) -> String {
        let is_narrow = |named: &Named| named.usage == Usage::Output && named.codec.bits < 32;
        let (word, get, set) = if self.source.contains("_atomic_") || self.names.iter().any(is_narrow) {
            ("atomic<u32>", "atomicLoad(&output[at])", "atomicStore(&output[at], word)")
        } else {
            ("u32", "output[at]", "output[at] = word")
        };
        let (mut own, mut public) = (String::new(), String::new());
        emit!(own, "struct Params {{ zero: u32, records: array<array<vec4u, 3>, {}> }}", self.names.len());
        emit!(own, "@group(0) @binding({}) var<uniform> p: Params;", binding::PARAMS);
        emit!(own, "@group(0) @binding({}) var<storage, read_write> output: array<{word}>;", binding::OUTPUT);
        emit!(own, "fn get_word(at: u32) -> u32 {{ return {get}; }}");
        emit!(own, "fn set_word(at: u32, word: u32) {{ {set}; }}");

        let mut inputs = 0;
        for (position, named @ Named { name, usage, codec }) in self.names.iter().enumerate() {
            let (record, ty) = (format!("wefter_p.records[{position}]"), codec.compute);
            codec.write(&mut own);
            match usage {
                Usage::Scalar => {
                    let bits = if ty.is_wide() { "xy" } else { "x" };
                    emit!(
                        public,
                        "fn {name}_value() -> {} {{ return wefter_{ty}_decode({record}[0].{bits}); }}",
                        ty.one()
                    );
                    continue;
                }
                Usage::Input => {
                    buffers::input(&mut own, inputs, Input { codec: *codec, in_place: false });
                    named.input(&mut public, inputs);
                    inputs += 1;
                }
                Usage::Output => named.output(&mut public, &format!("{record}[0].y"), &self.source),
            }
            emit!(
                public,
                "fn {name}_len() -> u32 {{ return {record}[0].x; }}
fn {name}_rank() -> u32 {{ return {record}[0].z; }}
fn {name}_shape(axis: u32) -> u32 {{
    if axis >= {name}_rank() {{ return 1u; }}
    return {record}[(axis + 3u) / 4u][(axis + 3u) % 4u];
}}"
            );
        }
        let text = format!("{}\n{public}", self.source);
        let library = link::prefixed(&own, &text, PREFIX);
        text + &library
    }
}

impl Named {
    /// Writes the loads. `one` reads the element `at`, and `four` may return a whole quad.
    fn loads(&self, text: &mut String, one: &str, four: &str) {
        let (name, ty) = (&self.name, self.codec.compute);
        // Near the greatest u32, a later lane would wrap round to the first element.
        let lanes = ty.quad_of(|lane| format!("{name}_load(min(at, 0x80000000u) + {lane}u)"));
        let (element, quad) = (ty.one(), ty.quad());
        emit!(
            text,
            "fn {name}_load(at: u32) -> {element} {{
    if at >= {name}_len() {{ return {element}(); }}
    return {one};
}}
fn {name}_load4(at: u32) -> {quad} {{
    {four}
    return {lanes};
}}"
        );
    }

    fn input(&self, text: &mut String, index: usize) {
        let is_whole = format!("at % 4u == 0u && at / 4u < {}_len() / 4u", self.name);
        let four = format!("if {is_whole} {{ return wefter_read_quad_{index}(at); }}");
        self.loads(text, &format!("wefter_read_{index}(at)"), &four);
    }

    fn output(&self, text: &mut String, start: &str, source: &str) {
        let (name, Codec { name: codec, bits, compute: ty, .. }) = (&self.name, self.codec);
        let at = format!("({start} + at)");
        let (get, set) = match bits {
            64 => (
                format!("vec2u(wefter_get_word({at} * 2u), wefter_get_word({at} * 2u + 1u))"),
                format!("wefter_set_word({at} * 2u, code.x); wefter_set_word({at} * 2u + 1u, code.y)"),
            ),
            32 => (format!("wefter_get_word({at})"), format!("wefter_set_word({at}, code)")),
            _ => (
                format!("extractBits(wefter_get_word({at} / {0}u), {at} % {0}u * {bits}u, {bits}u)", 32 / bits),
                format!("wefter_write_field({at}, {bits}u, code)"),
            ),
        };
        self.loads(text, &format!("wefter_{codec}_decode({get})"), "");
        let (element, quad) = (ty.one(), ty.quad());
        let lanes = [0, 1, 2, 3].map(|lane| format!("{name}_store(min(at, 0x80000000u) + {lane}u, values[{lane}]);"));
        emit!(
            text,
            "fn {name}_store(at: u32, value: {element}) {{
    let code = wefter_{codec}_encode(value);
    if at < {name}_len() {{ {set}; }}
}}
fn {name}_store4(at: u32, values: {quad}) {{ {} }}",
            lanes.join(" ")
        );

        let word = format!("&wefter_output[{at}]");
        for (op, builtin) in ATOMICS {
            let (function, is_bitwise) = (format!("{name}_atomic_{op}"), matches!(op, "and" | "or" | "xor"));
            if bits != 32 || !source.contains(&function) || is_bitwise && ty == Type::F32 {
                continue;
            }
            // The words are unsigned, so floats and signed comparisons take a loop.
            let update = if ty == Type::U32 || op == "exchange" || ty == Type::I32 && !op.starts_with('m') {
                format!("let old = {builtin}({word}, bitcast<u32>(value));")
            } else {
                format!(
                    "var old = atomicLoad({word});
    loop {{
        let updated = wefter_{ty}_{op}(bitcast<{ty}>(old), value);
        let outcome = atomicCompareExchangeWeak({word}, old, bitcast<u32>(updated));
        if outcome.exchanged {{ break; }}
        old = outcome.old_value;
    }}"
                )
            };
            emit!(
                text,
                "fn {function}(at: u32, value: {ty}) -> {ty} {{
    if at >= {name}_len() {{ return {ty}(); }}
    {update}
    return bitcast<{ty}>(old);
}}"
            );
        }
    }
}

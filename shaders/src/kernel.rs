//! The description of a shader, and its assembly.

use std::fmt;

use crate::{
    Codec, Function, Instruction, Role, Team, Template, Type, Value, buffers, emit, function, link, preprocess,
};

/// The slots of a kernel's one bind group.
pub mod binding {
    /// The uniform buffer, with one word for each of the kernel's params.
    pub const PARAMS: u32 = 0;
    /// The buffer that the kernel writes.
    pub const OUTPUT: u32 = 1;
    /// The record of indices out of range, if the kernel checks any: four words to a slot. They
    /// are flags (1 for a fault, 2 if the index is negative), the index, the size of the axis and
    /// the greatest valid index.
    pub const STATUS: u32 = 2;
    /// The first input; the others follow. An input that is in place leaves its slot empty.
    pub const INPUTS: u32 = 3;
}

/// A buffer that a kernel reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// How to read it.
    pub codec: Codec,
    /// Whether it is the output buffer, each quad of which is read before it is overwritten.
    pub in_place: bool,
}

/// A word of the uniform buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    /// A name that the template uses, or a role if `number` is there to make it unique.
    pub name: &'static str,
    /// Appended to the name.
    pub number: Option<u16>,
}

impl Param {
    pub(crate) fn field(self) -> String {
        self.number.map_or_else(|| self.name.to_owned(), |number| format!("{}_{number}", self.name))
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "p.{}", self.field())
    }
}

/// A value that is fixed when the shader is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// A `u32`, which may bound an unrolled loop.
    Number(u32),
    /// A `bool`, which may also keep or drop lines.
    Flag(bool),
}

/// Everything that decides a shader's text.
///
/// Each kernel has the constant `THREADS` and the params `groups`, `grid_width` and `zero`; one
/// that checks indices also has `status_slot`. Dispatch `grid_width` workgroups along x, and along
/// y as many as it takes to reach `groups`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// The algorithm.
    pub template: Template,
    /// What the template calls `Element`; four of them are a `Quad`.
    pub element: Type,
    /// The template's constants.
    pub constants: Vec<(&'static str, Constant)>,
    /// The uniform buffer, word by word.
    pub params: Vec<Param>,
    /// The buffers read.
    pub inputs: Vec<Input>,
    /// How the output is stored.
    pub output: Codec,
    /// The operand functions, and the one that stores.
    pub functions: Vec<Function>,
    /// The reductions across threads that the template calls.
    pub teams: Vec<Team>,
    /// The least size that a subgroup may have; 1 not to use subgroups.
    pub subgroup: u32,
    /// Whether float64 may be added and multiplied in the adapter's own `f64`. The results are the same.
    pub hardware_f64: bool,
}

impl Kernel {
    /// Whether the kernel binds [`binding::STATUS`].
    pub fn checks_indices(&self) -> bool {
        self.values().any(|value| matches!(value.instruction, Instruction::Call { checks: true, .. }))
    }

    fn values(&self) -> impl Iterator<Item = &Value> {
        self.functions.iter().flat_map(|function| &function.values)
    }

    /// The shader's source. Its entry point is `main`.
    pub fn wgsl(&self) -> String {
        let mut constants = self.constants.clone();
        constants.push(("SUBGROUPS", Constant::Flag(self.subgroup > 1)));

        let mut text = String::new();
        for (name, constant) in &constants {
            match constant {
                Constant::Number(value) => emit!(text, "const {name} = {value}u;"),
                Constant::Flag(value) => emit!(text, "const {name} = {value};"),
            }
        }
        emit!(text, "alias Element = {};", self.element.one());
        emit!(text, "alias Quad = {};\n", self.element.quad());
        emit!(text, "struct Params {{");
        self.params.iter().for_each(|param| emit!(text, "    {}: u32,", param.field()));
        emit!(text, "}}\n\n@group(0) @binding({}) var<uniform> p: Params;", binding::PARAMS);

        let store = self.functions.iter().find_map(|function| match &function.role {
            Role::Store(address) => Some(address.lanes),
            Role::Operand { .. } => None,
        });
        buffers::output(&mut text, self.output, store.expect("a kernel stores its result"));
        self.inputs.iter().enumerate().for_each(|(index, &input)| buffers::input(&mut text, index, input));
        let converted = self.values().filter_map(|value| match value.instruction {
            Instruction::Encode(codec, _) | Instruction::Decode(codec, _) => Some(codec),
            _ => None,
        });
        let codecs = self.inputs.iter().map(|input| input.codec).chain([self.output]).chain(converted);
        codecs.for_each(|codec| codec.write(&mut text));
        self.teams.iter().for_each(|team| team.write(&mut text, team.name, self.subgroup));
        self.functions.iter().for_each(|function| function::write(&mut text, function, self.subgroup));

        let sources = [self.template.source(), include_str!("../wgsl/tile.wgsl"), include_str!("../wgsl/entry.wgsl")];
        let template = preprocess::expand(&sources.join("\n"), &constants);
        link::link(&template, &text, self.hardware_f64)
    }
}

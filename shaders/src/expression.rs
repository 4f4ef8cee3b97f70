//! The scalar expressions that are fused into a kernel.

use crate::{Codec, Param, Type};

/// A function that a template calls with coordinates, to get or store the quad that starts there.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// The name that the template calls it by.
    pub name: &'static str,
    /// For each coordinate, its extent if the template may go past that. A read past an unlisted
    /// extent is safe, and gives arbitrary values.
    pub bounds: Vec<Option<Param>>,
    /// The coordinate that a quad runs along.
    pub along: usize,
    /// The expression. A value refers to earlier ones by position.
    pub values: Vec<Value>,
    /// The position of the result.
    pub result: usize,
    /// What becomes of the result.
    pub role: Role,
    /// Given where the coordinates are a row and a column, and the expression may reduce its row.
    /// The template first calls `{name}_prepare(row, thread)` from every thread.
    pub team: Option<RowTeam>,
}

/// What a [`Function`] does with its result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// `fn(coordinates...) -> quad`.
    Operand {
        /// The library function whose identity fills the lanes that are out of bounds.
        padding: &'static str,
    },
    /// `fn(coordinates..., count)` writes the first `count` lanes to the output. It takes a quad as
    /// well if the expression has an [`Instruction::Argument`].
    Store(Address),
}

/// The threads that share a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowTeam {
    /// How many; they are consecutive.
    pub threads: u32,
    /// The quads that each thread takes in one sweep.
    pub chunks: u32,
    /// Whether one sweep covers the row, which then stays in registers and is read only once.
    /// The template sets the private variable `chunk` before each call.
    pub holds: bool,
}

/// One step of an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    /// The type of each lane.
    pub ty: Type,
    /// Whether the four lanes may differ. If not, the value is computed once.
    pub varies: bool,
    /// How to compute it.
    pub instruction: Instruction,
}

/// How a [`Value`] is computed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    /// The quad that the template has computed.
    Argument,
    /// A number whose bits are a param, or for a wide type two.
    Scalar(Vec<Param>),
    /// The code of a value.
    Encode(Codec, usize),
    /// The value of a code.
    Decode(Codec, usize),
    /// An address itself, as an `i32`.
    Position(Address),
    /// An element of the input with this index.
    Load(usize, Address),
    /// The library function `{ty}_{name}`.
    Call {
        /// The type that the function belongs to.
        ty: Type,
        /// The rest of its name.
        name: &'static str,
        /// Its arguments.
        args: Vec<usize>,
        /// Whether it reports faults, and so is also told if its lane is within bounds.
        checks: bool,
    },
    /// A value combined over the whole row by the library function with this name.
    Reduce(&'static str, usize),
}

/// The position in a buffer that belongs to some coordinates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// The position at the origin.
    pub offset: Param,
    /// Each coordinate as a mixed-radix number, from its least significant digit.
    pub coordinates: Vec<Vec<Digit>>,
    /// An `i32` value, and a stride to multiply it by, that move the position. A store skips the
    /// lanes where the value is negative.
    pub shift: Option<(usize, Param)>,
    /// How the positions of a quad's lanes are related.
    pub lanes: Lanes,
}

/// One digit of a coordinate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digit {
    /// Its base; the most significant digit has none.
    pub size: Option<Param>,
    /// The distance that one unit of it moves.
    pub stride: Param,
}

/// How the four positions of a quad are related.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lanes {
    /// They are one position.
    Same,
    /// They are consecutive from a multiple of four, so one access serves them all.
    Packed,
    /// Any other way.
    Each,
}

impl Instruction {
    /// The values that this one reads at its own coordinates.
    pub(crate) fn operands(&self) -> Vec<usize> {
        match self {
            Self::Call { args, .. } => args.clone(),
            Self::Encode(_, value) | Self::Decode(_, value) => vec![*value],
            Self::Position(address) | Self::Load(_, address) => address.shift.iter().map(|&(value, _)| value).collect(),
            Self::Argument | Self::Scalar(_) | Self::Reduce(..) => Vec::new(),
        }
    }
}

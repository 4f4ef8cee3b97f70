//! The op list, as both languages see it.

/// The files and folders under `ops/` whose ops only `wefter/full` has, to keep the main download in its budget.
pub const EXTRA_FAMILIES: &[&str] = &["cache", "experts", "layouts", "lcg", "packing", "scaled"];

/// The ops, and the types that are declared beside them.
pub struct Api {
    /// The extra ops come last, and ops of one signature are neighbours. An op's position is its number on the wire.
    pub ops: Vec<Op>,
    pub options: Vec<Options>,
    pub choices: Vec<Choice>,
}

pub struct Op {
    pub name: String,
    pub docs: String,
    pub signature: Signature,
    /// One for each of the signature's parameters.
    pub parameter_names: Vec<String>,
    /// Whether it is of one of the [`EXTRA_FAMILIES`].
    pub is_extra: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signature {
    pub receiver: Receiver,
    pub parameters: Vec<Type>,
    /// A tensor, or a list or tuple of them.
    pub output: Type,
    pub is_async: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Receiver {
    Tensor,
    /// A tensor that the op consumes, to update it in place.
    OwnedTensor,
    Device,
    /// An associated function of `Tensor`, such as `concat`.
    None,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Leaf(&'static Leaf),
    /// The name of an [`Options`].
    Options(String),
    /// The name of a [`Choice`].
    Choice(String),
    Reference(Box<Type>),
    Option(Box<Type>),
    Slice(Box<Type>),
    Vec(Box<Type>),
    Array(Box<Type>, usize),
    Tuple(Vec<Type>),
}

/// A type with an encoder in `web/src/encode.ts` and a decoder in `web/rust/bindings/src/decode.rs`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Leaf {
    pub rust: &'static str,
    pub typescript: &'static str,
    pub encoder: &'static str,
}

pub const LEAVES: &[Leaf] = &[
    Leaf { rust: "Tensor", typescript: "Tensor", encoder: "tensor" },
    Leaf { rust: "Operand", typescript: "encode.Operand", encoder: "operand" },
    Leaf { rust: "Scalar", typescript: "encode.Scalar", encoder: "scalar" },
    Leaf { rust: "Axes", typescript: "encode.Axes", encoder: "axes" },
    Leaf { rust: "Span", typescript: "encode.Span", encoder: "span" },
    Leaf { rust: "DType", typescript: "DType", encoder: "dtype" },
    Leaf { rust: "bool", typescript: "boolean", encoder: "boolean" },
    Leaf { rust: "str", typescript: "string", encoder: "string" },
    Leaf { rust: "f64", typescript: "number", encoder: "number" },
    Leaf { rust: "isize", typescript: "number", encoder: "integer" },
    Leaf { rust: "i32", typescript: "number", encoder: "integer" },
    Leaf { rust: "usize", typescript: "number", encoder: "size" },
    Leaf { rust: "u32", typescript: "number", encoder: "size" },
];

/// A struct with public fields and a `Default`: an object whose fields are all optional.
pub struct Options {
    pub name: String,
    pub docs: String,
    pub fields: Vec<(Member, Type)>,
}

/// An enum without fields: a union of strings.
pub struct Choice {
    pub name: String,
    pub docs: String,
    pub variants: Vec<Member>,
    /// The position of the variant that is marked `#[default]`.
    pub default: Option<usize>,
}

/// A field or a variant.
pub struct Member {
    pub name: String,
    pub docs: String,
}

impl Type {
    /// Whether this is the leaf that Rust calls `name`.
    pub fn is(&self, name: &str) -> bool {
        matches!(self, Self::Leaf(leaf) if leaf.rust == name)
    }
}

impl Signature {
    /// The parameter that a last argument, `keepDims`, applies to.
    pub fn reduced_axes(&self) -> Option<usize> {
        self.parameters.iter().position(|parameter| parameter.is("Axes"))
    }
}

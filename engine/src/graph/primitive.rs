//! The primitives: all that a backend has to implement.

use std::sync::Arc;

use crate::{gpu::custom::Call, layout::Layout};

/// How a node's elements follow from its inputs.
///
/// Only the order of an input's elements matters, never its shape. Arithmetic is done in the
/// compute type of the dtype, and rounded to the node's dtype.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// A value that has been computed or uploaded already.
    Input,
    /// One number. It is data to the plan, so another number needs no other plan.
    Scalar,
    /// The int32 positions 0, 1, 2 and so on.
    Iota,
    /// Memory that updates are about to fill.
    Uninit,
    /// A function of the matching element of each input.
    Map(Func),
    /// Inputs `source` and `index`: each address of `source` is moved by `index * stride`.
    /// The indices have been through [`Func::Index`].
    Gather { stride: isize },
    /// Inputs `source` and `fill`: each address of `source` is moved to a position on each of these
    /// axes, and gives way to `fill` if one of them is in the padding.
    Window(Box<[WindowAxis]>),
    /// Inputs `target`, `value` and optionally `index`: the whole of `target`, with `value` written
    /// at the addresses of `region`, each moved by `index * stride`. An element with a negative
    /// index is skipped. No address is written twice.
    Update { region: Box<Layout>, stride: isize },
    /// An update in which addresses may repeat. Values are written in order, or combined with what
    /// is there, which is for compute types only. A composite.
    Scatter { region: Box<Layout>, stride: isize, combine: Option<Reducer> },
    /// One pass of a sort of distinct uint64s: joins each [`MERGE_WAYS`] sorted runs of this length.
    Merge { run: usize },
    /// Combines equal runs of the input's elements, one run for each of the node's. Compute types only.
    Reduce(Reducer),
    /// Inputs `[batch, m, k]` and `[batch, k, n]`. Compute types only. A composite: where a
    /// backend has no kernel for the shape, the op builds its decomposition instead.
    Matmul(MatmulShape),
    /// Inputs `[m, k]`, `[batch, k, n]` and the checked int32 `sizes` of `[batch]`. The rows come in
    /// groups of those sizes, each with its own matrix. The last group takes all the rows that are left.
    GroupedMatmul(MatmulShape),
    /// The inputs that [`AttentionShape`] describes. A composite too.
    Attention(Box<AttentionShape>),
    /// A step of the backward pass of [`Op::Attention`], for a backend that has that.
    AttentionGradient(Box<AttentionShape>, AttentionPart),
    /// A user's shader, which only a GPU is given.
    Custom(Arc<Call>),
}

pub(crate) const MERGE_WAYS: usize = 8;

/// An axis of the source of an [`Op::Window`], along which windows may reach into padding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WindowAxis {
    /// Gives each of the node's elements its position on the padded axis.
    pub coordinate: Layout,
    /// The source's elements lie at `padding`, `padding + dilation` and so on.
    pub padding: isize,
    pub dilation: usize,
    /// The axis in the source.
    pub size: usize,
    pub stride: isize,
}

macro_rules! funcs {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// The scalar functions. Operands have one dtype, unless noted.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Func {
            $($(#[$doc])* $variant,)*
        }

        impl Func {
            /// Its name in the shader library, after the prefix of the compute type.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }
        }
    };
}

funcs! {
    /// Converts to the node's dtype; between equal dtypes, a copy.
    Cast = "cast",
    /// Between a float and the unsigned integer of its size.
    Bitcast = "bitcast",
    /// Takes a bool, the value for true and the value for false.
    Select = "select",
    /// Takes an int32 or uint32 index, and the int32s `size` and `last`. Adds `size` to a
    /// negative index. A result outside `0..=last` is clamped, and fails the reads that depend on it.
    Index = "index",
    /// Takes a code of up to 32 bits, a float scale and optionally a zero point of the code's dtype.
    /// Gives the float32 `(code - zero) * scale`. A product reads through it as through a view.
    Dequantize = "dequantize",
    Add = "add",
    Sub = "sub",
    Mul = "mul",
    Div = "div",
    /// `a * b + c` of floats, with one rounding.
    Fma = "fma",
    /// The remainder of a truncating division.
    Rem = "rem",
    Gcd = "gcd",
    Pow = "pow",
    Max = "max",
    Min = "min",
    Eq = "eq",
    Ne = "ne",
    Lt = "lt",
    Le = "le",
    And = "and",
    Or = "or",
    Xor = "xor",
    Not = "not",
    Shl = "shl",
    Shr = "shr",
    Neg = "neg",
    Abs = "abs",
    Floor = "floor",
    Ceil = "ceil",
    Round = "round",
    Trunc = "trunc",
    Sqrt = "sqrt",
    Exp = "exp",
    Exp2 = "exp2",
    Expm1 = "expm1",
    Ln = "ln",
    Log2 = "log2",
    Log10 = "log10",
    Log1p = "log1p",
    Sin = "sin",
    Cos = "cos",
    Tan = "tan",
    Atan2 = "atan2",
    Tanh = "tanh",
    Erf = "erf",
    /// Takes a key and a counter, both uint64, and gives their random bits.
    Threefry = "threefry",
    /// Takes 64 random bits, and gives a standard normal deviate as an int64 in units of 2^-55.
    Normal = "normal",
    /// Takes a key, a position and a length, all uint64, and gives the position in a random order.
    Shuffle = "shuffle",
}

impl Func {
    /// Whether the result is a bool whatever the operands are.
    pub fn compares(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le)
    }

    /// Whether the result is always a value of the operands' dtype, and needs no rounding.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::Select | Self::Max | Self::Min)
    }
}

/// The ways to combine many elements into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reducer {
    Sum,
    Prod,
    Max,
    Min,
}

/// `batch` products of an `m` by `k` matrix and a `k` by `n` one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MatmulShape {
    pub batch: usize,
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl MatmulShape {
    /// The extents of the two operands.
    pub fn operands(self) -> [[usize; 3]; 2] {
        [[self.batch, self.m, self.k], [self.batch, self.k, self.n]]
    }
}

/// The operands of attention, all float32 but `counts`:
///
/// | input | shape | |
/// |---|---|---|
/// | query | `[heads, queries, depth]` | already scaled |
/// | key | `[heads / sharing, keys, depth]` | |
/// | value | `[heads / sharing, keys, width]` | |
/// | counts | `[heads, 2]` | how many of the keys exist, and of the queries; checked int32s |
/// | slope | `[heads]` | if `sloped`: what a score loses for each position between query and key |
/// | mask | `[heads, queries, keys]` | optional: added to the scores; negative infinity hides a key |
///
/// The last query that exists stands at the position of the last key that does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AttentionShape {
    /// Query heads, over the whole batch.
    pub heads: usize,
    /// How many consecutive query heads share a key and value head.
    pub sharing: usize,
    pub queries: usize,
    pub keys: usize,
    pub depth: usize,
    pub width: usize,
    /// How many positions before and after its own a query sees; at most `keys` and `queries`.
    pub reach: [usize; 2],
    pub sloped: bool,
}

/// What an [`Op::AttentionGradient`] gives. Its first inputs are attention's query, key, counts and mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AttentionPart {
    /// Four floats for each query, which the other parts need. Its other inputs are the slopes and
    /// before them the drifts: each query's sum of its result times the result's gradient.
    Summary,
    /// The gradient of that input. The other inputs are the summary, the value and the result's gradient.
    Query,
    Key,
    Value,
}

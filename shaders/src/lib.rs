//! Wefter's WGSL, and the code that assembles a kernel's text from it.
//!
//! A [`Kernel`] describes a shader by its structure alone, so it can key a pipeline cache: sizes,
//! strides and scalars are fields of a uniform buffer. [`Kernel::wgsl`] puts the text together from
//!
//! - a [`Template`] in `wgsl/kernels/`, which holds the algorithm and calls functions to get its
//!   operands and store its results;
//! - those [`Function`]s, generated from the scalar expressions fused into the kernel;
//! - what they use of the codecs and scalar functions in `wgsl/library/`.
//!
//! Operands travel as *quads*: four consecutive elements along one coordinate.
//!
//! This crate knows nothing of wgpu or tensors.

mod buffers;
mod codec;
mod custom;
mod expression;
mod function;
mod kernel;
mod link;
mod preprocess;
mod team;
mod template;

pub use codec::{Codec, FloatFormat, Format, Specials, Type};
pub use custom::{Custom, Named, Usage};
pub use expression::{Address, Digit, Function, Instruction, Lanes, Role, RowTeam, Value};
pub use kernel::{Constant, Input, Kernel, Param, binding};
pub use team::Team;
pub use template::Template;

/// Appends a formatted line to a `String`.
macro_rules! emit {
    ($text:expr, $($line:tt)+) => {{
        $text.push_str(&format!($($line)+));
        $text.push('\n');
    }};
}
use emit;

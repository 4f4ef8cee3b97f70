//! The public ops. Each is a short function over the primitives, written once for all backends.
//!
//! Every `pub fn` of `Tensor` and `Device` in this folder is an op, and takes only the kinds of
//! argument that [`args`] and the standard types offer, so that bindings can follow from the source.

mod activation;
mod args;
mod arithmetic;
mod attention;
mod compare;
mod creation;
mod elementwise;
mod index;
mod math;
mod matmul;
mod norm;
mod operators;
mod reduce;
mod update;
mod view;

pub use args::{Axes, Operand, Span, keep};
pub use attention::Attention;
pub use creation::Nested;

//! Reverse-mode automatic differentiation.
//!
//! While a function runs, each op on a tensor that is being differentiated is noted on a [`tape`].
//! The [`backward`] pass goes through those notes last first, and builds the gradients from ordinary
//! ops. So they fuse, compile and can be differentiated like anything else.
//!
//! Each [`primitive`] has a rule, and views need none: a [`cotangent`] undoes any layout. An op
//! that is a formula over other ops therefore has a gradient already. One whose formula would give a
//! NaN, a wrong value at a kink or wasteful kernels takes a [`rule`] of its own.

mod backward;
mod cotangent;
mod plain;
mod primitive;
mod rule;
mod tape;
mod transform;
mod tree;

pub(crate) use plain::follows_primitives;
pub(crate) use primitive::{note_primitive, remainder_slope};
pub(crate) use rule::{Backward, gradient_of};
pub(crate) use tape::Marks;
pub use transform::{Pullback, checkpoint, custom_vjp, grad, value_and_grad, value_and_grad_with_aux, vjp};
pub use tree::Tree;
pub(crate) use tree::{leaves, refilled};

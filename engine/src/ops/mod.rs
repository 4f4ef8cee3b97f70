//! The public ops. Each is a short function over the primitives, written once for all backends.
//!
//! Every `pub fn` of `Tensor` and `Device` in this folder is an op, and takes only the kinds of
//! argument that [`args`] and the standard types offer, so that bindings can follow from the source.

mod activation;
mod args;
mod arithmetic;
mod attention;
mod bitwise;
mod cache;
mod cast;
mod channels;
mod companion;
mod compare;
mod complex;
mod conv;
mod creation;
mod elementwise;
mod experts;
mod floats;
mod heads;
mod index;
mod loss;
mod math;
mod matmul;
mod norm;
mod operators;
mod optimizers;
mod patches;
mod pool;
mod quantize;
mod random;
mod rearrange;
mod rectifiers;
mod reduce;
mod resize;
mod sample;
mod scaled;
mod scaling;
mod scatter;
mod trig;
mod update;
mod view;
mod window;

pub use args::{Axes, Operand, Span, keep};
pub use attention::Attention;
pub use cast::Overflow;
pub use channels::Norm;
pub use conv::Conv;
pub use creation::Nested;
pub use floats::Closeness;
pub use loss::{ClassLoss, Loss, Reduction};
pub use optimizers::{Adam, Came, Sgd, Step};
pub use pool::Pool;
pub use quantize::{Calibration, Quantization};
pub use rearrange::PadMode;
pub use resize::{Interpolation, Resize};
pub use sample::{Filter, GridSample, Outside};
pub use scaled::{ScaledMatmul, ZeroPoints};
pub use scaling::LossScaling;
pub use window::Window;

//! Automatic differentiation.

mod costs;
mod ops;
mod transforms;
mod views;

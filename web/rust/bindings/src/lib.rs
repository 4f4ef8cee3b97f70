//! The WebAssembly module of the npm package. Only the package's TypeScript calls it, and that has
//! checked the type of every argument.
//!
//! Tensors, devices and dtypes cross as numbers ([`registry`]), and all ops through one function ([`ops`]).

#![cfg(target_family = "wasm")]

mod autodiff;
mod callback;
mod check;
mod compile;
mod decode;
mod device;
mod dtype;
mod js;
mod kernels;
mod ops;
mod registry;
mod tensor;
mod upload;

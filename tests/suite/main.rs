//! Every test, in one binary so that they share devices and compiled shaders.

mod autodiff;
mod bench;
mod catalog;
mod chat;
mod codecs;
mod compiled;
mod counts;
mod cuda;
mod dtypes;
mod errors;
mod files;
#[path = "../../native/examples/shared/hub/mod.rs"]
mod hub;
mod kernels;
mod memory;
mod numerics;
mod oracle;
mod printing;
mod profile;
mod serving;
mod shaders;
mod structured;
mod support;
mod table;
mod training;

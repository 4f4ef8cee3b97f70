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
mod memory;
mod numerics;
mod oracle;
mod printing;
mod serving;
mod shaders;
mod support;
mod table;

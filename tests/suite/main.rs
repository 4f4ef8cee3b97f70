//! Every test, in one binary so that they share devices and compiled shaders.

mod bench;
mod chat;
mod compiled;
mod counts;
mod errors;
mod files;
mod memory;
mod oracle;
mod printing;
mod shaders;
mod support;
mod table;

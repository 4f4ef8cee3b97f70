//! What docs/numerics.md promises: exact 64-bit arithmetic, and a bound on each math function's error.

mod accuracy;
mod exact;
mod functions;
mod named;

//! Writes as many pairs of float64 operands as its argument says, as bytes, for `numerics.py`.

use std::{error::Error, io::Write};

use wefter_tests::samples::Format;

fn main() -> Result<(), Box<dyn Error>> {
    let count = std::env::args().nth(1).ok_or("give the number of pairs")?.parse()?;
    let bytes: Vec<u8> = Format::F64.random_pairs().take(count).flatten().flat_map(f64::to_le_bytes).collect();
    Ok(std::io::stdout().write_all(&bytes)?)
}

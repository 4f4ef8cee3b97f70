//! The handwritten digits of `digits.txt`, which gives their source.

use wefter::{Result, prelude::*};

const TEXT: &str = include_str!("digits.txt");

/// Every fifth image is kept for testing.
const TEST_EVERY: usize = 5;

/// Images of `[count, 1, 8, 8]` from 0 to 1, and their labels.
pub struct Digits {
    pub images: Tensor,
    pub labels: Tensor,
}

impl Digits {
    /// The images to train on, and those to test on.
    pub fn load(device: &Device) -> Result<[Self; 2]> {
        let number = |symbol: char| symbol.to_digit(17).expect("the file holds numbers of base 17");
        let part = |is_test: bool| {
            let rows = TEXT.lines().filter(|line| !line.starts_with('#')).enumerate();
            let rows: Vec<Vec<u32>> = rows
                .filter(|(index, _)| (index % TEST_EVERY == 0) == is_test)
                .map(|(_, line)| line.chars().filter(|&symbol| symbol != ' ').map(number).collect())
                .collect();
            let table = device.tensor(rows)?;
            let images = table.slice(1, 1..)?.to_dtype(DType::F32)?.div(16)?.reshape(&[-1, 1, 8, 8])?;
            Result::Ok(Self { images: images.eval()?, labels: table.select(1, 0)?.to_dtype(DType::I32)?.eval()? })
        };
        Ok([part(false)?, part(true)?])
    }
}

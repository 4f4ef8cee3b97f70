//! The gradients of seeded chains of views, against where each element is seen to come from.

use fastrand::Rng;
use wefter::{Result, prelude::*};

use crate::support::CORE;

/// One to four views of `x`, each of the last.
fn chain(mut x: Tensor, rng: &mut Rng) -> Result<Tensor> {
    for _ in 0..rng.usize(1..5) {
        let axis = rng.isize(0..x.rank() as isize);
        let size = x.shape()[axis as usize] as isize;
        x = match rng.u8(..8) {
            0 => x.transpose(axis, -1),
            1 => x.flip(&[axis]),
            2 => x.slice(axis, Span::from(rng.isize(0..size)..).step([1, 2, 3, -1, -2][rng.usize(..5)])),
            3 => x.slice(axis, ..rng.isize(1..=size)),
            4 if x.rank() > 1 => x.diagonal(0),
            5 if x.rank() < 5 => x.broadcast_to(&[&[2], x.shape()].concat()),
            6 => x.reshape(&[size, -1]),
            _ if x.rank() > 1 => x.select(axis, rng.isize(0..size)),
            _ => Ok(x),
        }?;
    }
    Ok(x)
}

fn check(device: &Device, seed: u64) -> Result<()> {
    const LEN: usize = 4 * 6 * 5;
    let views = |x: &Tensor| {
        let mut rng = Rng::with_seed(seed);
        // Some share their start, as the parts of a split do.
        let start = if rng.bool() { x.clone() } else { chain(x.clone(), &mut rng)? };
        let mut views = if rng.bool() { start.chunk(3, rng.isize(0..start.rank() as isize))? } else { Vec::new() };
        for _ in 0..rng.usize(usize::from(views.is_empty())..4) {
            views.push(chain(start.clone(), &mut rng)?);
        }
        Ok(views)
    };
    // Each element holds its own position. The input is itself a view, of any kind.
    let positions = device.arange(0, LEN, 1, DType::F32)?.reshape(&[4, 6, 5])?;
    let x = match seed % 3 {
        0 => positions,
        1 => positions.transpose(0, 2)?.flip(&[1])?.contiguous()?.flip(&[1])?.transpose(0, 2)?,
        _ => positions.pad(&[[1, 2]], 0)?.slice(-1, 1..6)?,
    };
    let (outputs, pullback) = wefter::vjp(&x, views)?;
    let (mut expected, mut grads) = (vec![0f32; LEN], Vec::new());
    for output in &outputs {
        let weights: Vec<f32> = (0..output.len()).map(|turn| (turn % 31 + grads.len() + 1) as f32).collect();
        output.to_vec::<f32>()?.iter().zip(&weights).for_each(|(&from, weight)| expected[from as usize] += weight);
        grads.push(device.from_slice(&weights, output.shape())?);
    }
    assert_eq!(pullback.call(&grads)?.to_vec::<f32>()?, expected, "seed {seed}");
    Ok(())
}

#[test]
fn every_element_gets_the_gradients_of_the_places_where_it_is_seen() -> Result<()> {
    let cpu = Device::cpu();
    (0..3000).try_for_each(|seed| check(&cpu, seed))?;
    (0..8).try_for_each(|seed| check(&CORE, seed))
}

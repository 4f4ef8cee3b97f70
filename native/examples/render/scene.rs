//! What the engine computes: particles that circle a centre, the inner ones faster.

use std::f64::consts::TAU;

use wefter::{Result, map, prelude::*};

/// The `[count, 2]` positions at `time` of particles whose radii lie in the renderer's own buffer.
pub fn positions(radii: &Tensor, time: f64) -> Result<Tensor> {
    const ARMS: i32 = 3;
    let numbers = radii.device().iota(radii.len())?;
    let [x, y] = map(&[radii.clone(), numbers], |[radius, number]| {
        let arm = number.remainder(ARMS)?.to_dtype(DType::F32)?.mul(TAU / f64::from(ARMS))?;
        let angle = radius.rdiv(time)?.add(arm)?;
        Ok([angle.cos()?.mul(radius)?, angle.sin()?.mul(radius)?])
    })?;
    Tensor::stack(&[&x, &y], 1)
}

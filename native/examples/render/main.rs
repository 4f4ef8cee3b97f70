//! A renderer with its own wgpu device draws particles that the engine moves. They never leave the GPU.
//!
//! ```text
//! cargo run --release --example render
//! ```

mod renderer;
mod scene;

use std::io::{self, Write};

use wefter::prelude::*;

use crate::renderer::{Renderer, SIDE};

const PARTICLES: u32 = 3000;

fn main() -> anyhow::Result<()> {
    let renderer = Renderer::new()?;
    let radii: Vec<f32> = (0..PARTICLES).map(|number| 0.15 + 0.8 * number as f32 / PARTICLES as f32).collect();
    let radii = renderer.storage(&radii);

    let device = Device::from_wgpu(&renderer.adapter, &renderer.device, &renderer.queue)?;
    let radii = device.wrap_wgpu_buffer(&radii, &[PARTICLES as usize], DType::F32)?;
    let mut points = scene::positions(&radii, 1.0)?;
    let pixels = renderer.draw(&points.wgpu_buffer()?, PARTICLES)?;

    // A character stands for four columns of eight rows.
    let (side, mut out) = (SIDE as usize, io::stdout().lock());
    for band in pixels.chunks(8 * side) {
        let is_lit = |column: usize| band.chunks(side).any(|row| row[column..column + 4].contains(&u8::MAX));
        let line: String = (0..side).step_by(4).map(|column| if is_lit(column) { '*' } else { ' ' }).collect();
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

//! Turns an image file into a network's input, as timm does.

use std::{fs, io::Cursor, path::Path};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use wefter::{Interpolation, MAX_LEN, Resize, prelude::*};

/// The `pretrained_cfg` of a timm model's `config.json`.
#[derive(Deserialize)]
pub struct Preparation {
    input_size: [usize; 3],
    /// The share of the shorter side that the centre crop takes.
    crop_pct: f64,
    interpolation: String,
    mean: [f32; 3],
    std: [f32; 3],
}

/// Reads a JPEG or PNG file as `[3, height, width]` bytes, the right way up.
pub fn read(path: &Path, device: &Device) -> Result<Tensor> {
    let decode = || {
        let bytes = fs::read(path)?;
        let pixels =
            if bytes.starts_with(b"\x89PNG") { decode_png(&bytes, device) } else { decode_jpeg(&bytes, device) }?;
        // Grey stands for all three colours, and alpha is dropped.
        let (shape, colours) = ([3, pixels.shape()[0], pixels.shape()[1]], if pixels.shape()[2] < 3 { 1 } else { 3 });
        upright(&pixels.narrow(2, 0, colours)?.permute(&[2, 0, 1])?.broadcast_to(&shape)?, &bytes)
    };
    decode().with_context(|| format!("cannot read {} as a JPEG or PNG image", path.display()))
}

fn decode_png(bytes: &[u8], device: &Device) -> Result<Tensor> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let mut pixels = vec![0; reader.output_buffer_size().filter(|&len| len <= MAX_LEN).context("it is too large")?];
    let frame = reader.next_frame(&mut pixels)?;
    let shape = [frame.height as usize, frame.width as usize, frame.color_type.samples()];
    Ok(device.from_slice(&pixels[..frame.buffer_size()], &shape)?)
}

fn decode_jpeg(bytes: &[u8], device: &Device) -> Result<Tensor> {
    let mut decoder = zune_jpeg::JpegDecoder::new(Cursor::new(bytes));
    let pixels = decoder.decode()?;
    let (width, height) = decoder.dimensions().context("it has no size")?;
    Ok(device.from_slice(&pixels, &[height, width, pixels.len() / (height * width).max(1)])?)
}

/// Turns the image as the file's Exif data says. A camera stores it as the sensor lay.
fn upright(image: &Tensor, file: &[u8]) -> Result<Tensor> {
    let exif = exif::Reader::new().read_from_container(&mut Cursor::new(file)).ok();
    let orientation =
        exif.and_then(|exif| exif.get_field(exif::Tag::Orientation, exif::In::PRIMARY)?.value.get_uint(0));
    let (flips, is_transposed): (&[isize], _) = match orientation {
        Some(turn @ 1..=8) => ([&[][..], &[2], &[1, 2], &[1]][(turn as usize - 1) % 4], turn > 4),
        _ => (&[], false),
    };
    Ok(if is_transposed { image.t()? } else { image.clone() }.flip(flips)?)
}

impl Preparation {
    /// Resizes, crops and normalises what [`read`] gives, into a batch of one.
    pub fn apply(&self, pixels: &Tensor) -> Result<Tensor> {
        let ([_, side, _], own, device) = (self.input_size, &pixels.shape()[1..], pixels.device());
        ensure!(self.crop_pct > 0.0 && self.crop_pct <= 1.0, "config.json: crop_pct must be above 0 and at most 1");
        let shorter = (side as f64 / self.crop_pct) as usize;
        let size: Vec<usize> = own.iter().map(|len| len * shorter / own[0].min(own[1]).max(1)).collect();
        let mode = if self.interpolation == "bicubic" { Interpolation::Cubic } else { Interpolation::Linear };
        let mut image =
            pixels.to_dtype(DType::F32)?.interpolate(&size, Resize { mode, antialias: true, ..Resize::default() })?;
        for (axis, len) in (1..).zip(size) {
            image = image.narrow(axis, ((len - side) as f64 / 2.0).round_ties_even() as usize, side)?;
        }
        let per_channel = |values: [f32; 3]| device.from_slice(&values, &[1, 3, 1, 1]);
        Ok(image.clamp(0, 255)?.div(255)?.sub(per_channel(self.mean)?)?.div(per_channel(self.std)?)?)
    }
}

//! The examples' models: the digits from scratch, and ResNet-18 and MiniLM with their real weights.

use std::fs::File;

use serde::Deserialize;
use wefter::{nn::Layers, prelude::*};

use super::{
    assert_within,
    digits::Digits,
    encoder::Encoder,
    fixture,
    model::{Training, accuracy},
    notes,
    picture::{self, Preparation},
    resnet::resnet18,
    wave,
};
use crate::{
    hub::Files,
    support::{CORE, open_gpu},
};

#[test]
fn the_digits_reach_97_percent_on_the_gpu_in_flat_memory() -> anyhow::Result<()> {
    const EPOCHS: usize = 3;
    let device = open_gpu(Tier::Core, false);
    let [train, test] = Digits::load(&device)?;
    assert_eq!((train.labels.len(), test.labels.len()), (1437, 360));
    let (mut training, mut memory) = (Training::new(&train, EPOCHS, 0)?, Vec::new());
    for epoch in 0..EPOCHS {
        training.epoch(epoch, || {})?;
        let stats = device.stats();
        memory.push((stats.bytes_live, stats.bytes_pooled, stats.buffers, stats.pipelines, stats.copies));
    }
    assert_eq!(memory[1], memory[2]);
    assert_eq!((memory[2].0, memory[2].4), (memory[0].0, 0));
    let accuracy = accuracy(&training.trainer.weights()?, &test)?;
    assert!(accuracy >= 0.97, "{accuracy}");
    Ok(())
}

#[test]
fn resnet18_matches_pytorch() -> anyhow::Result<()> {
    let path = Files::new("timm/resnet18.a1_in1k")?.find(&["model.safetensors"])?;
    for device in [&Device::cpu(), &CORE] {
        let logits = resnet18(&Layers::new(&device.load_safetensors(&path)?), &wave(device, &[1, 3, 224, 224])?, 1000)?;
        assert_within(&logits, &fixture(device, "pretrained")["logits"], 1e-4);
    }
    Ok(())
}

#[test]
fn minilm_matches_pytorch() -> anyhow::Result<()> {
    let texts = Vec::<String>::deserialize(&notes()["texts"])?;
    for device in [&Device::cpu(), &CORE] {
        let embeddings = Encoder::load("sentence-transformers/all-MiniLM-L6-v2", device)?.embed(&texts)?;
        assert_within(&embeddings, &fixture(device, "pretrained")["embeddings"], 1e-4);
    }
    Ok(())
}

#[test]
fn a_picture_is_read_cropped_and_normalised() -> anyhow::Result<()> {
    let (device, folder) = (Device::cpu(), tempfile::tempdir()?);
    let path = folder.path().join("grey.png");
    png::Encoder::new(File::create(&path)?, 4, 2).write_header()?.write_image_data(&[9, 0, 51, 9, 9, 102, 255, 9])?;
    let config = r#"{"input_size": [3, 2, 2], "crop_pct": 1, "interpolation": "bicubic", "mean": [0, 1, 0], "std": [1, 1, 0.5]}"#;
    let input = serde_json::from_str::<Preparation>(config)?.apply(&picture::read(&path, &device)?)?;
    let expected =
        device.tensor([[[[0f32, 0.2], [0.4, 1.0]], [[-1.0, -0.8], [-0.6, 0.0]], [[0.0, 0.4], [0.8, 2.0]]]])?;
    assert_within(&input, &expected, 1e-6);

    std::fs::write(&path, "no image")?;
    assert!(picture::read(&path, &device).unwrap_err().to_string().contains("grey.png as a JPEG or PNG"));
    Ok(())
}

//! Loading safetensors.

use std::path::PathBuf;

use safetensors::{Dtype, tensor::TensorView};
use wefter::{ErrorKind, bf16, prelude::*};

use crate::support::{assert_fails, on_both};

fn sample() -> Vec<u8> {
    let weights = [1.5f32, -2.0, 0.25].map(|value| bf16::from_f32(value).to_le_bytes()).concat();
    let views = [
        ("weights", TensorView::new(Dtype::BF16, vec![3, 1], &weights)),
        ("flags", TensorView::new(Dtype::BOOL, vec![3], &[0, 1, 255])),
        ("step", TensorView::new(Dtype::I32, vec![], &[7, 0, 0, 0])),
        ("nothing", TensorView::new(Dtype::F32, vec![0, 4], &[])),
    ];
    safetensors::serialize(views.map(|(name, view)| (name, view.unwrap())), None).unwrap()
}

fn save(name: &str, bytes: &[u8]) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

#[test]
fn a_file_loads() {
    let path = save("modèle à tester.SAFETENSORS", &sample());
    on_both(|device| {
        let tensors = device.load_safetensors(&path)?;
        assert_eq!(tensors["weights"].to_string(), "[[ 1.5000],\n [-2.0000],\n [ 0.2500]]\nbfloat16 [3, 1]");
        assert_eq!(tensors["flags"].sum(0)?.item::<i32>()?, 2);
        assert_eq!((tensors["step"].item::<i32>()?, tensors["nothing"].shape()), (7, &[0, 4][..]));
        Ok(())
    });
}

#[test]
fn a_bad_file_is_named_with_its_fault() {
    let whole = sample();
    let faults: [(&[u8], &str); _] = [
        (&whole[..whole.len() - 1], "may be truncated"),
        (&whole[..20], "may be truncated"),
        (b"", "may be truncated"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html><title>Not found</title>", "web page"),
        (b"\x02\0\0\0\0\0\0\0[]", "not a safetensors file"),
    ];
    on_both(|device| {
        for (bytes, fault) in faults {
            let outcome = device.load_safetensors(save("bad.safetensors", bytes));
            assert_fails(outcome.clone(), ErrorKind::File, "bad.safetensors: ");
            assert_fails(outcome, ErrorKind::File, fault);
        }
        assert_fails(device.load_safetensors("no such file"), ErrorKind::File, "no such file");
        assert_fails(device.load_safetensors("."), ErrorKind::File, "directory");
        assert_eq!(device.read_safetensors(&whole)?.len(), 4);
        Ok(())
    });
}

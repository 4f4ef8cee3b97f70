//! Writing safetensors files.

use std::fs;

use wefter::{
    ErrorKind, Result,
    cases::{Data, Fill},
    nn::Weights,
    prelude::*,
    save_safetensors,
};

use super::assert_same_bits;
use crate::support::assert_fails;

#[test]
fn every_dtype_of_the_format_comes_back_and_the_others_are_refused() -> Result<()> {
    let (device, folder) = (Device::cpu(), tempfile::tempdir().unwrap());
    let (path, mut data) = (folder.path().join("all.safetensors"), Data::new(&device, "saving"));
    let mut all = Weights::from([("\"é\"".into(), data.floats(&[])?), ("empty".into(), data.floats(&[0, 2])?)]);
    for &dtype in DType::ALL {
        let one = Weights::from([(dtype.to_string(), data.view(&[3, 2], dtype, Fill::Wild)?)]);
        match save_safetensors(&path, &one) {
            Ok(()) => all.extend(one),
            refused => assert_fails(refused, ErrorKind::DType, &format!("cannot hold 6 of {dtype}")),
        }
    }
    assert_eq!(all.len(), 2 + 20);
    save_safetensors(&path, &all)?;
    assert_same_bits(&device.load_safetensors(&path)?, &all);
    Ok(())
}

#[test]
fn a_save_that_stops_halfway_leaves_the_old_file_whole() -> Result<()> {
    let (device, folder) = (Device::cpu(), tempfile::tempdir().unwrap());
    let (path, large) = (folder.path().join("weights.safetensors"), device.ones(&[1 << 16], DType::F32)?);
    save_safetensors(&path, &Weights::from([("old".into(), device.iota(5)?)]))?;
    let old = fs::read(&path).unwrap();

    // The first tensor is written before the second fails to be read.
    let broken = large.index_select(0, &device.tensor([1 << 20])?)?;
    assert_fails(
        save_safetensors(&path, &Weights::from([("a".into(), large), ("b".into(), broken)])),
        ErrorKind::Index,
        "tensor \"b\"",
    );
    assert_eq!((fs::read(&path).unwrap(), folder.path().read_dir().unwrap().count()), (old, 1));

    assert_fails(save_safetensors(folder.path(), &Weights::new()), ErrorKind::File, "not a regular file");
    assert_fails(save_safetensors(folder.path().join("no/such"), &Weights::new()), ErrorKind::File, "such");
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_save_keeps_links_and_permissions() -> Result<()> {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    save_safetensors(&link, &Weights::new())?;
    assert!(link.is_symlink() && Device::cpu().load_safetensors(&file)?.is_empty());
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    Ok(())
}

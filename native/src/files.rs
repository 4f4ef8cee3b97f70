//! Maps files into memory.

use std::{fs::File, io, path::Path};

use memmap2::Mmap;

use crate::{Error, ErrorKind, Result};

/// Lends the bytes of a file to `read`. Any error names the file.
pub(crate) fn with_contents<T>(op: &'static str, path: &Path, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let named =
        |kind: ErrorKind, cause: &dyn std::fmt::Display| Error::new(kind, op, format!("{}: {cause}", path.display()));
    let contents = map(path).map_err(|cause| named(ErrorKind::File, &cause))?;
    read(&contents).map_err(|error| named(error.kind(), &error.message()))
}

#[allow(unsafe_code)]
fn map(path: &Path) -> io::Result<Mmap> {
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    // SAFETY: the map is read-only and lives only for the one load. As with any mapped file, it
    // is up to the user not to change the file meanwhile, which the loaders' docs say.
    unsafe { Mmap::map(&File::open(path)?) }
}

//! Maps files into memory, and replaces them whole.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufWriter},
    path::Path,
};

use memmap2::Mmap;

use crate::{Error, ErrorKind, Result, Tensor, write_safetensors};

/// Lends the bytes of a file to `read`. Any error names the file.
pub(crate) fn with_contents<T>(op: &'static str, path: &Path, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let contents = map(path).map_err(|cause| unusable(op, &cause));
    contents.and_then(|contents| read(&contents)).map_err(|error| about(op, path, &error))
}

/// Writes `tensors` as a safetensors file. An old file at `path` stays whole until the new one is on
/// the disk, so a save that is interrupted loses nothing.
pub fn save_safetensors(path: impl AsRef<Path>, tensors: &BTreeMap<String, Tensor>) -> Result<()> {
    replace("safetensors", path.as_ref(), |file| pollster::block_on(write_safetensors(tensors, BufWriter::new(file))))
}

/// Has `write` fill a new file beside `path`, and then moves that into its place. Any error names the file.
pub(crate) fn replace(op: &'static str, path: &Path, write: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    let failed = |cause: io::Error| unusable(op, &cause);
    let steps = || {
        // A link keeps pointing at the file.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(failed)?;
        let old = fs::metadata(&target).ok();
        let is_replaceable = old.as_ref().is_none_or(fs::Metadata::is_file);
        let (folder, name) = (target.parent().zip(target.file_name()).filter(|_| is_replaceable))
            .ok_or_else(|| failed(io::Error::other("it is not a regular file")))?;
        let partial =
            tempfile::Builder::new().prefix(name).suffix(".part").make_in(folder, |path| File::create_new(path));
        let partial = partial.map_err(failed)?;
        if let Some(old) = old {
            partial.as_file().set_permissions(old.permissions()).map_err(failed)?;
        }
        write(partial.as_file())?;
        partial.as_file().sync_all().map_err(failed)?;
        partial.persist(&target).map(drop).map_err(|cause| failed(cause.error))
    };
    steps().map_err(|error| about(op, path, &error))
}

fn unusable(op: &'static str, cause: &io::Error) -> Error {
    Error::new(ErrorKind::File, op, cause.to_string())
}

fn about(op: &'static str, path: &Path, error: &Error) -> Error {
    Error::new(error.kind(), op, format!("{}: {}", path.display(), error.message()))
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

//! The one error type of the engine.

use std::sync::Arc;

/// The result of every fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong, for a program to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes or axes that do not fit the op.
    Shape,
    /// A dtype that the op does not take, or dtypes that differ.
    DType,
    /// Any other argument that makes no sense.
    Argument,
    /// An index outside its axis.
    Index,
    /// A size beyond what the engine or the device can hold.
    Limit,
    /// An allocation that failed.
    OutOfMemory,
    /// No adapter matches the request.
    NoAdapter,
    /// The driver rejected a kernel or a submission.
    Gpu,
    /// The device is gone; a new one has to be opened.
    DeviceLost,
    /// A file that cannot be read or is malformed.
    File,
}

/// A failure: the op that met it, the cause, and the remedy where there is one.
// One pointer: every `?` in every op moves it, which is a large part of the npm package's download.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", .0.op, .0.message)]
pub struct Error(Arc<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    op: &'static str,
    message: Arc<str>,
}

impl Error {
    /// An error of `kind`, met by the call named `op`.
    #[cold]
    pub fn new(kind: ErrorKind, op: &'static str, message: impl Into<Arc<str>>) -> Self {
        Self(Arc::new(Details { kind, op, message: message.into() }))
    }

    #[cold]
    pub(crate) fn formatted(kind: ErrorKind, op: &'static str, message: std::fmt::Arguments<'_>) -> Self {
        Self::new(kind, op, std::fmt::format(message))
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message without the name of the op.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Blames `op`, the call that the user made, for the error of a call inside it.
    #[cold]
    pub(crate) fn within(mut self, op: &'static str) -> Self {
        Arc::make_mut(&mut self.0).op = op;
        self
    }
}

/// The message itself, which is what `main` and `unwrap` print.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// Builds an [`Error`] from a kind, an op and a format string.
macro_rules! error {
    ($kind:ident, $op:expr, $($message:tt)+) => {
        $crate::Error::formatted($crate::ErrorKind::$kind, $op, format_args!($($message)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if $condition {
        } else {
            return Err($crate::error::error!($($error)+));
        }
    };
}

pub(crate) use {ensure, error};

/// The error for an index that was found out of range while computing.
pub(crate) fn index_error(index: i64, first: i64, last: i64) -> Error {
    // A 64-bit index saturates on its way to the check.
    let beyond = if index == i64::from(i32::MAX) {
        " or more"
    } else if index == i64::from(i32::MIN) {
        " or less"
    } else {
        ""
    };
    error!(Index, "index", "{index}{beyond} is out of range: this index must lie between {first} and {last}")
}

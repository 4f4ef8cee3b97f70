//! Carries the failure of asynchronous work to every read that depends on it.
//!
//! The GPU's work is cut into epochs, each ended by a read. A value remembers the epochs that it
//! depends on until they are known to have gone well, and in each of them the status slots that
//! its index checks wrote to.

use std::sync::Arc;

use futures_util::future::{BoxFuture, Shared};
use smallvec::{SmallVec, smallvec};

use crate::{Error, Result};

/// Resolves once the epoch's work has run.
pub(crate) type Epoch = Shared<BoxFuture<'static, Arc<Report>>>;

/// How an epoch went.
#[derive(Debug, Default)]
pub(crate) struct Report {
    /// A failure that puts all of the epoch's work in doubt.
    pub failure: Option<Error>,
    /// Indices out of range, by status slot.
    pub faults: Vec<(usize, Error)>,
}

impl Report {
    fn error(&self, slots: u64) -> Option<&Error> {
        let fault = || self.faults.iter().find(|(slot, _)| slots >> slot & 1 == 1).map(|(_, error)| error);
        self.failure.as_ref().or_else(fault)
    }
}

/// Whether a value can be trusted.
#[derive(Clone)]
pub(crate) enum Health {
    /// Good if these epochs turn out well; each comes with a bit set of status slots.
    Awaiting(SmallVec<[(Epoch, u64); 1]>),
    Failed(Error),
}

impl Health {
    pub fn good() -> Self {
        Self::Awaiting(SmallVec::new())
    }

    pub fn awaiting(epoch: Epoch, slots: u64) -> Self {
        Self::Awaiting(smallvec![(epoch, slots)])
    }

    /// Makes this value depend on `other` too. Epochs that have ended well are forgotten.
    pub fn inherit(&mut self, other: &Self) {
        let Self::Awaiting(own) = self else { return };
        let Self::Awaiting(theirs) = other else { return *self = other.clone() };
        for (epoch, slots) in theirs {
            if let Some(report) = epoch.peek() {
                if let Some(error) = report.error(*slots) {
                    return *self = Self::Failed(error.clone());
                }
            } else if let Some((_, known)) = own.iter_mut().find(|(known, _)| known.ptr_eq(epoch)) {
                *known |= slots;
            } else {
                own.push((epoch.clone(), *slots));
            }
        }
    }

    /// The failure that is known already, if any.
    pub fn so_far(&self) -> Result<()> {
        let mut known = Self::good();
        known.inherit(self);
        if let Self::Failed(error) = known { Err(error) } else { Ok(()) }
    }

    /// Waits for the verdict. Every epoch involved must have been ended.
    pub async fn verify(self) -> Result<()> {
        match self {
            Self::Failed(error) => Err(error),
            Self::Awaiting(epochs) => {
                for (epoch, slots) in epochs {
                    if let Some(error) = epoch.await.error(slots) {
                        return Err(error.clone());
                    }
                }
                Ok(())
            }
        }
    }
}

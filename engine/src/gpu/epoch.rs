//! Collects what goes wrong on the GPU between two reads. `memory::health` spreads the news.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use futures_channel::oneshot;
use futures_util::{FutureExt, future::BoxFuture};

use super::download::Download;
use crate::{
    Error, Result,
    error::{error, index_error},
    memory::{Epoch, Health, Report, lock},
};

/// Status slots in an epoch. Each evaluation that checks indices takes the next; once they run
/// out, the rest share the last, and a fault in one of those fails them all.
const SLOTS: usize = u64::BITS as usize;
pub(super) const STATUS_BYTES: u64 = SLOTS as u64 * 16;

/// The error, if any, that a browser will report for some calls.
type Verdict = BoxFuture<'static, Option<Error>>;

/// The epoch that new work belongs to.
pub(super) struct OpenEpoch {
    epoch: Epoch,
    end: oneshot::Sender<BoxFuture<'static, Report>>,
    verdicts: VecDeque<Verdict>,
    /// The status slots that kernels have been given, and whether the current evaluation has one.
    slots: usize,
    has_slot: bool,
}

impl OpenEpoch {
    pub fn new() -> Self {
        let (end, ended) = oneshot::channel::<BoxFuture<'static, Report>>();
        let report = async { Arc::new(if let Ok(report) = ended.await { report.await } else { Report::default() }) };
        Self { epoch: report.boxed().shared(), end, verdicts: VecDeque::new(), slots: 0, has_slot: false }
    }

    pub fn begin_evaluation(&mut self) {
        self.has_slot = false;
    }

    /// The status slot of the current evaluation.
    pub fn slot(&mut self) -> usize {
        if !std::mem::replace(&mut self.has_slot, true) {
            self.slots = SLOTS.min(self.slots + 1);
        }
        self.slots - 1
    }

    pub fn checks_indices(&self) -> bool {
        self.slots > 0
    }

    /// The health of something written now, by a kernel that reports to `slot`.
    pub fn health(&self, slot: Option<usize>) -> Health {
        Health::awaiting(self.epoch.clone(), slot.map_or(0, |slot| 1 << slot))
    }

    /// Puts all of this epoch's work in doubt.
    pub fn fail(&mut self, error: Error) {
        self.verdicts.push_back(std::future::ready(Some(error)).boxed());
    }

    /// Makes the wgpu calls of `work` and catches their errors. A native driver answers at once.
    /// A browser answers later, and then an error fails the epoch.
    pub fn guard<T>(&mut self, device: &wgpu::Device, op: &'static str, work: impl FnOnce() -> T) -> Result<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let [outer, middle, inner] = [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
        let result = work();
        let errors = [inner.pop(), middle.pop(), outer.pop()];
        let mut verdict: Verdict = Box::pin(async move {
            for error in errors {
                if let Some(error) = error.await {
                    return Some(convert(op, &error));
                }
            }
            None
        });
        match (&mut verdict).now_or_never() {
            Some(Some(error)) => return Err(error),
            Some(None) => {}
            None => self.verdicts.push_back(verdict),
        }
        self.forget_settled();
        Ok(result)
    }

    /// Drops the verdicts that are in, but for the first error. A page that draws every frame and
    /// never reads stays in one epoch, which must not grow.
    fn forget_settled(&mut self) {
        while let Some(verdict) = self.verdicts.front_mut().and_then(|verdict| verdict.now_or_never()) {
            self.verdicts.pop_front();
            if let Some(error) = verdict {
                self.verdicts.clear();
                return self.fail(error);
            }
        }
    }

    /// Ends the epoch, all of whose work has been submitted. `status` is its copy of the status
    /// buffer, and `on_failure` is called if the whole epoch turns out to have failed.
    pub fn end(self, status: Option<Download>, on_failure: impl FnOnce() + Send + 'static) -> Health {
        let health = self.health(None);
        let verdicts = self.verdicts;
        let report = async move {
            let mut report = Report::default();
            for verdict in verdicts {
                report.failure = report.failure.or(verdict.await);
            }
            if let Some(mut status) = status {
                match status.wait().await.and_then(|()| status.with_bytes(faults)) {
                    Ok(faults) => report.faults = faults,
                    Err(error) => report.failure = report.failure.or(Some(error)),
                }
            }
            if report.failure.is_some() {
                on_failure();
            }
            report
        };
        // `health` holds the receiver.
        let _ = self.end.send(report.boxed());
        health
    }
}

/// Decodes the status buffer, whose layout `wefter_shaders::binding::STATUS` gives.
fn faults(status: &[u8]) -> Vec<(usize, Error)> {
    let fault = |(slot, record): (usize, &[u8])| {
        let [flags, index, size, last]: [u32; 4] = bytemuck::pod_read_unaligned(record);
        let index = if flags & 2 == 0 { i64::from(index) } else { i64::from(index.cast_signed()) };
        (flags != 0).then(|| (slot, index_error(index, -i64::from(size), last.into())))
    };
    status.chunks_exact(16).enumerate().filter_map(fault).collect()
}

fn convert(op: &'static str, error: &wgpu::Error) -> Error {
    match error {
        wgpu::Error::OutOfMemory { .. } => {
            error!(OutOfMemory, op, "the GPU is out of memory; drop tensors or use smaller ones")
        }
        _ => error!(Gpu, op, "the driver refused: {error}"),
    }
}

/// What wgpu reports through callbacks.
#[derive(Default)]
pub(super) struct Alarms {
    /// An error outside every [`OpenEpoch::guard`]. wgpu would otherwise panic.
    uncaught: Mutex<Option<Error>>,
    lost: Mutex<Option<String>>,
}

impl Alarms {
    pub fn install(device: &wgpu::Device) -> Arc<Self> {
        let alarms = Arc::<Self>::default();
        let (on_error, on_loss) = (Arc::clone(&alarms), Arc::clone(&alarms));
        // In a browser wgpu does not panic, and an error outside the guards is the page's own.
        if cfg!(not(target_family = "wasm")) {
            device.on_uncaptured_error(Arc::new(move |error| {
                lock(&on_error.uncaught).get_or_insert_with(|| convert("gpu", &error));
            }));
        }
        device.set_device_lost_callback(move |_, reason| *lock(&on_loss.lost) = Some(reason));
        alarms
    }

    pub fn take_uncaught(&self) -> Option<Error> {
        lock(&self.uncaught).take()
    }

    /// The error for a read that came to nothing.
    pub fn read_failure(&self) -> Error {
        let reason = lock(&self.lost).clone().unwrap_or_else(|| "a buffer could not be mapped".into());
        error!(DeviceLost, "read", "the GPU was lost ({reason}); open a new device")
    }
}

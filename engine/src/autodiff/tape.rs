//! The record of what a function has done to the tensors that are being differentiated.
//!
//! The tape holds the tensors that rules need. So their values outlive any evaluation, and no update
//! overwrites them. A tensor holds only [`Marks`], which keep nothing alive once the tape has closed.

use std::{
    cell::Cell,
    sync::{Arc, Mutex},
};

use super::Backward;
use crate::{Error, ErrorKind, Result, Tensor, graph::Op, memory::lock};

thread_local! {
    /// How many functions this thread is inside whose steps are not to be kept.
    static PAUSES: Cell<usize> = const { Cell::new(0) };
}

/// One differentiation. Nested ones each have their own.
#[derive(Default)]
pub(super) struct Tape(Mutex<State>);

#[derive(Default)]
struct State {
    /// `None` while the tape is closed.
    steps: Option<Vec<Arc<Step>>>,
    slots: usize,
    /// The pauses that were in force when it opened, which do not concern it.
    pauses: usize,
}

/// One op. Each of its float outputs is the whole of a node, in some order.
pub(super) struct Step {
    pub inputs: Vec<Tensor>,
    pub outputs: Vec<Tensor>,
    pub rule: Rule,
}

/// How the gradients of a step's inputs follow from those of its outputs.
pub(super) enum Rule {
    Primitive(Op),
    Each(Box<EachRule>),
    Together(Box<TogetherRule>),
    Custom(Box<CustomRule>),
    /// By running this function again, and going back through its steps.
    Replay(Box<Function>),
}

type EachRule = dyn Fn(Backward) -> Result<Tensor> + Send + Sync;
/// Is told which inputs want a gradient.
type TogetherRule = dyn Fn(Backward, &[bool]) -> Result<Vec<Option<Tensor>>> + Send + Sync;
/// Takes the gradients of all the outputs, and gives those of all the inputs.
type CustomRule = dyn Fn(&Step, &[Tensor]) -> Result<Vec<Tensor>> + Send + Sync;
pub(super) type Function = dyn Fn() -> Result<Vec<Tensor>> + Send + Sync;

/// Where on a tape the gradient of a node goes.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Slot(usize),
    /// Nowhere: asking for it is an error of this op, with this message.
    Refused(&'static str, &'static str),
}

impl Place {
    pub fn slot(self) -> Result<usize> {
        match self {
            Self::Slot(slot) => Ok(slot),
            Self::Refused(op, why) => Err(Error::new(ErrorKind::Argument, op, why)),
        }
    }
}

/// A tensor's place on each tape that follows it. All views of a node share them.
#[derive(Clone, Default)]
pub(crate) struct Marks(Vec<(Arc<Tape>, Place)>);

impl Marks {
    /// Whether a gradient is being taken through the tensor.
    pub fn is_watched(&self) -> bool {
        self.open().next().is_some()
    }

    pub(super) fn open(&self) -> impl Iterator<Item = &(Arc<Tape>, Place)> {
        self.0.iter().filter(|(tape, _)| lock(&tape.0).steps.is_some())
    }

    pub(super) fn on(&self, tape: &Arc<Tape>) -> Option<Place> {
        self.0.iter().find(|(own, _)| Arc::ptr_eq(own, tape)).map(|&(_, place)| place)
    }

    /// Adds a place on `tape`, unless there is one.
    pub(super) fn add(&mut self, tape: &Arc<Tape>, place: Place) {
        if self.on(tape).is_none() {
            self.0.push((Arc::clone(tape), place));
        }
    }
}

impl Tape {
    /// Opens the tape while `function` runs, and gives the steps that it took.
    pub fn follow(&self, function: &mut dyn FnMut() -> Result<Vec<Tensor>>) -> Result<(Vec<Tensor>, Vec<Arc<Step>>)> {
        // An open tape and the tensors on it hold each other, so it has to close even on a panic.
        struct Open<'a>(&'a Tape);
        impl Drop for Open<'_> {
            fn drop(&mut self) {
                let steps = lock(&self.0.0).steps.take();
                drop(steps);
            }
        }
        let _open = Open(self);
        let slots = lock(&self.0).slots;
        *lock(&self.0) = State { steps: Some(Vec::new()), slots, pauses: PAUSES.get() };
        let outputs = function()?;
        Ok((outputs, lock(&self.0).steps.take().unwrap_or_default()))
    }

    pub fn new_slot(&self) -> Place {
        let mut state = lock(&self.0);
        state.slots += 1;
        Place::Slot(state.slots - 1)
    }

    fn is_paused(&self) -> bool {
        lock(&self.0).pauses < PAUSES.get()
    }
}

/// Runs `function` without keeping its steps. Its results are still marked with the tapes that they depend on.
pub(super) fn paused(function: &mut dyn FnMut() -> Result<Vec<Tensor>>) -> Result<Vec<Tensor>> {
    struct Resume(usize);
    impl Drop for Resume {
        fn drop(&mut self) {
            PAUSES.set(self.0);
        }
    }
    let _resume = Resume(PAUSES.replace(PAUSES.get() + 1));
    function()
}

/// The open tapes that follow any of the floats among `tensors`.
pub(super) fn tapes_of(tensors: &[Tensor]) -> Vec<Arc<Tape>> {
    let mut all = Marks::default();
    for tensor in tensors.iter().filter(|tensor| tensor.has_gradient()) {
        tensor.marks.open().for_each(|(tape, place)| all.add(tape, *place));
    }
    all.0.into_iter().map(|(tape, _)| tape).collect()
}

/// Notes a step on `tapes`, and gives its outputs. Whatever made those before is forgotten.
pub(super) fn note(tapes: &[Arc<Tape>], mut step: Step) -> Result<Vec<Tensor>> {
    const LEAKED: Place = Place::Refused(
        "checkpoint",
        "a tensor that the function made was used outside it, so its gradient is lost; return it from the function",
    );
    for output in step.outputs.iter_mut().filter(|output| output.has_gradient()) {
        output.marks = Marks::default();
        if !tapes.is_empty() {
            *output = output.unaliased()?;
        }
        tapes.iter().for_each(|tape| output.marks.add(tape, if tape.is_paused() { LEAKED } else { tape.new_slot() }));
    }
    let (outputs, step) = (step.outputs.clone(), Arc::new(step));
    for tape in tapes.iter().filter(|tape| !tape.is_paused()) {
        if let Some(steps) = &mut lock(&tape.0).steps {
            steps.push(Arc::clone(&step));
        }
    }
    Ok(outputs)
}

impl Tensor {
    /// Whether there is anything in the tensor to differentiate.
    pub(super) fn has_gradient(&self) -> bool {
        self.node.dtype.is_float() && !self.is_empty()
    }
}

//! Tells whether a function may be replaced by another way to compute its primitives.

use std::sync::Arc;

use super::tape::{Rule, Tape};
use crate::{Result, Tensor};

/// Whether every float that `function` works on comes from its arguments, and takes the gradient of
/// the primitive that made it.
pub(crate) fn follows_primitives(
    arguments: &[Tensor],
    function: &dyn Fn(&[Tensor]) -> Result<Vec<Tensor>>,
) -> Result<bool> {
    let (tape, mut watched) = (Arc::<Tape>::default(), arguments.to_vec());
    watched.iter_mut().filter(|x| x.has_gradient()).for_each(|x| x.marks.add(&tape, tape.new_slot()));
    let (results, steps) = tape.follow(&mut || function(&watched))?;
    let are_followed = |tensors: &[Tensor]| tensors.iter().all(|x| !x.has_gradient() || x.marks.on(&tape).is_some());
    Ok(are_followed(&results)
        && steps.iter().all(|step| matches!(step.rule, Rule::Primitive(_)) && are_followed(&step.inputs)))
}

//! What the queue does for a user's own shader.

use std::sync::Arc;

use super::{Buffer, Command, OpenEpoch, Queue, Shader};
use crate::{
    Result,
    gpu::custom::Pipeline,
    memory::{Health, Lease},
};

/// What a workgroup is taken to cost, since nothing is known of it.
const WORKGROUP_WORK: u64 = 1 << 14;

impl Queue {
    /// Runs `work` in a batch and an epoch of its own, so that its failure touches nothing else. The
    /// health is that of this epoch.
    pub fn isolated<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Health) {
        self.submit();
        let outer = std::mem::replace(&mut self.epoch, OpenEpoch::new());
        let result = work(self);
        self.submit();
        (result, std::mem::replace(&mut self.epoch, outer).end(None, || {}))
    }

    /// The health of something that is written now.
    pub fn health(&self) -> Health {
        self.epoch.health(None)
    }

    /// Clears the first of `buffers`, which the shader may not write all of, and dispatches.
    pub fn launch(
        &mut self,
        pipeline: &Arc<Pipeline>,
        buffers: &[&Lease<Buffer>],
        params: &[u32],
        grid: [u32; 3],
    ) -> Result<Health> {
        let bindings = self.bind_group(pipeline.slots, buffers)?;
        self.commands.push(Command::Clear(buffers[0].raw.clone()));
        self.record(pipeline.compiled.clone(), bindings, params, grid, &|| Shader::Custom(Arc::clone(pipeline)));
        self.add_work(grid.iter().fold(WORKGROUP_WORK, |work, &count| work.saturating_mul(count.into())));
        Ok(self.health())
    }
}

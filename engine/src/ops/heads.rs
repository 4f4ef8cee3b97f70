//! Attention on tensors whose heads lie side by side in the last axis, as a projection gives them.

use super::attention::Attention;
use crate::{Result, Tensor, error::ensure};

impl Tensor {
    /// `attention` on `[..., tokens, heads * depth]`, with a result of that form. The key and the value
    /// may have fewer heads, of the same depth.
    pub fn multi_head_attention(
        &self,
        key: &Tensor,
        value: &Tensor,
        heads: usize,
        options: Attention,
    ) -> Result<Tensor> {
        const OP: &str = "multi_head_attention";
        let depth = self.shape()[self.axis(OP, -1)?] / heads.max(1);
        let split = |tensor: &Tensor| {
            let (shape, last) = (tensor.shape(), tensor.axis(OP, -2)? + 1);
            let divides = depth > 0 && shape[last] % depth == 0 && self.shape()[self.rank() - 1] == heads * depth;
            ensure!(divides, Shape, OP, "the last axis of {shape:?} does not divide into the query's {heads} heads");
            tensor.reshaped(&[&shape[..last], &[shape[last] / depth, depth]].concat())?.transpose(-3, -2)
        };
        let mixed = split(self)?.attention(&split(key)?, &split(value)?, options).map_err(|error| error.within(OP))?;
        mixed.transpose(-3, -2)?.reshaped(self.shape())
    }
}

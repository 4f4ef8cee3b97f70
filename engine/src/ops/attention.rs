//! Attention and rotary position embedding.

use super::args::{FLOAT, keep};
use crate::{
    DType, Result, Tensor,
    error::ensure,
    graph::{AttentionShape, Inputs, Op},
    layout::Shape,
    tensor::check_shape,
};

const OP: &str = "attention";

/// The options of [`Tensor::attention`].
#[derive(Clone, Debug, Default)]
pub struct Attention {
    /// Hides later keys from each query. The last query lines up with the last key, so earlier
    /// keys, such as those of a cache, are visible to all.
    pub causal: bool,
    /// Multiplies the scores; by default `1 / sqrt(depth)`.
    pub scale: Option<f64>,
    /// Broadcasts to `[..., heads, queries, keys]`. A bool mask shows a key where it is true; a
    /// float mask is added to the scores.
    pub mask: Option<Tensor>,
    /// How many of the keys are in use: one integer, or one for each batch entry. The rest, such as
    /// the unfilled end of a cache, may hold anything.
    pub length: Option<Tensor>,
}

impl Tensor {
    /// `softmax(self @ key.t() * scale + mask) @ value`, without ever storing the scores on a GPU.
    ///
    /// The query is `[..., heads, queries, depth]`, the key `[..., key_heads, keys, depth]` and the
    /// value `[..., key_heads, keys, width]`. Consecutive query heads share a key head where there
    /// are fewer of those. A query that sees no key gives zeros.
    pub fn attention(&self, key: &Tensor, value: &Tensor, options: Attention) -> Result<Tensor> {
        self.ensure_dtype(OP, FLOAT)?;
        self.ensure_alike(OP, key)?;
        self.ensure_alike(OP, value)?;
        let sizes = attention_shape(self.shape(), key.shape(), value.shape(), options.causal)?;
        let with_last = |size: usize| self.shape()[..self.rank() - 1].iter().copied().chain([size]).collect::<Shape>();
        let shape = with_last(sizes.width);
        check_shape(OP, &shape)?;
        let length = self.key_counts(options.length.as_ref(), sizes.keys)?;
        let mask = options.mask.map(|mask| self.additive_mask(&mask)?.expand(OP, "the mask", &with_last(sizes.keys)));
        let mask = mask.transpose()?;
        if shape.contains(&0) || sizes.keys == 0 {
            return self.float_op(OP, |query| self.device().zeros(&shape, query.dtype()));
        }
        self.float_op(OP, |query| {
            let query = query.mul(options.scale.unwrap_or((sizes.depth as f64).sqrt().recip()))?;
            let inputs: Inputs = [query, key.widen()?, value.widen()?, length].into_iter().chain(mask).collect();
            let op = Op::Attention(Box::new(sizes));
            if self.device().backend().implements(&op, self.dtype().compute()) {
                Tensor::primitive(self.device(), op, inputs, &shape, self.dtype().compute())
            } else {
                spelled_out(sizes, &inputs)?.reshaped(&shape)
            }
        })
    }

    /// The checked number of keys for each head of this query.
    fn key_counts(&self, length: Option<&Tensor>, keys: usize) -> Result<Tensor> {
        let heads = &self.shape()[..self.rank() - 2];
        let Some(length) = length else { return self.device().full(heads, keys, DType::I32) };
        let batch = &heads[..heads.len().saturating_sub(1)];
        let length = self.checked(OP, length, 0, keys)?;
        if length.len() == 1 {
            return length.reshaped(&[])?.expand(OP, "the length", heads);
        }
        let column: Shape = batch.iter().copied().chain([1]).collect();
        length.expand(OP, "the length", batch)?.reshaped(&column)?.expand(OP, "the length", heads)
    }

    fn additive_mask(&self, mask: &Tensor) -> Result<Tensor> {
        if mask.dtype() == DType::Bool {
            self.device().ensure_owns(OP, mask)?;
            return mask.where_cond(self.widen()?.alike(OP, 0)?, f64::NEG_INFINITY);
        }
        self.ensure_alike(OP, mask)?;
        mask.widen()
    }

    /// Rotary position embedding as Llama has it: rotates each pair `(x[i], x[i + depth / 2])` of
    /// the last axis by an angle. `cos` and `sin` broadcast to `[..., depth / 2]`, and have this
    /// tensor's dtype or float32.
    pub fn rotary(&self, cos: &Tensor, sin: &Tensor) -> Result<Tensor> {
        self.rotate("rotary", cos, sin, -2)
    }

    /// Rotary position embedding as GPT-J has it: like `rotary`, on the pairs `(x[2i], x[2i + 1])`.
    pub fn rotary_interleaved(&self, cos: &Tensor, sin: &Tensor) -> Result<Tensor> {
        self.rotate("rotary_interleaved", cos, sin, -1)
    }

    /// Splits the last axis in two, of which `pair` is the one that runs through a pair.
    fn rotate(&self, op: &'static str, cos: &Tensor, sin: &Tensor, pair: isize) -> Result<Tensor> {
        let last = self.axis(op, -1)?;
        let (leading, depth) = (&self.shape()[..last], self.shape()[last]);
        ensure!(depth % 2 == 0, Shape, op, "the last axis of {:?} must have an even size", self.shape());
        let split = |pairs: usize, members: usize| if pair == -1 { [pairs, members] } else { [members, pairs] };
        let shape = |tail: &[usize]| leading.iter().chain(tail).copied().collect::<Shape>();
        self.float_op(op, |x| {
            let angles = |table: &Tensor, what: &str| {
                if table.dtype() != x.dtype() {
                    self.ensure_alike(op, table)?;
                }
                table.widen()?.expand(op, what, &shape(&[depth / 2]))?.reshaped(&shape(&split(depth / 2, 1)))
            };
            let (cos, sin) = (angles(cos, "cos")?, angles(sin, "sin")?);
            let x = x.reshaped(&shape(&split(depth / 2, 2)))?;
            let is_first = x.device().iota(2)?.eq(0)?.reshaped(&split(1, 2))?;
            let turned = x.flip(&[pair])?.mul(&sin)?;
            x.mul(&cos)?.add(is_first.where_cond(turned.neg()?, &turned)?)?.reshaped(self.shape())
        })
    }
}

fn attention_shape(query: &[usize], key: &[usize], value: &[usize], causal: bool) -> Result<AttentionShape> {
    let require = |holds: bool, rule: &str| {
        ensure!(holds, Shape, OP, "the query {query:?}, key {key:?} and value {value:?} do not fit: {rule}");
        Ok(())
    };
    let rank = query.len();
    require(rank >= 2 && key.len() == rank && value.len() == rank, "they need one rank, of at least 2")?;
    let (last, batch) = (rank - 1, rank.saturating_sub(3));
    require(query[last] == key[last] && query[last] > 0, "the query and key need the same last size, above 0")?;
    require(key[..last] == value[..last], "the key and value may differ only in their last size")?;
    require(query[..batch] == key[..batch], "the sizes before the heads must be equal")?;
    let (heads, key_heads) = if rank > 2 { (query[batch], key[batch]) } else { (1, 1) };
    require(heads.is_multiple_of(key_heads), "the query's heads must be a multiple of the key's")?;
    Ok(AttentionShape {
        heads: query[..rank - 2].iter().product(),
        sharing: heads / key_heads.max(1),
        queries: query[rank - 2],
        keys: key[rank - 2],
        depth: query[last],
        width: value[last],
        causal,
    })
}

/// Attention from simpler ops, on the inputs of [`Op::Attention`].
fn spelled_out(sizes: AttentionShape, inputs: &[Tensor]) -> Result<Tensor> {
    let AttentionShape { heads, sharing, queries, keys, depth, width, causal } = sizes;
    let (device, groups) = (inputs[0].device(), heads / sharing);
    // The heads that share a key are rows of one product.
    let (by_head, by_group) = ([groups, sharing, queries, keys], [groups, sharing * queries, keys]);
    let length = inputs[3].reshaped(&[groups, sharing, 1, 1])?;
    let mut scores = inputs[0].reshaped(&[groups, sharing * queries, depth])?;
    scores = scores.matmul(&inputs[1].reshaped(&[groups, keys, depth])?.t()?)?.reshaped(&by_head)?;

    let position = device.iota(keys)?;
    let mut shown = if causal {
        position.lt(length.add(device.iota(queries)?.reshaped(&[queries, 1])?)?.sub(queries - 1)?)?
    } else {
        position.lt(&length)?
    };
    if let Some(mask) = inputs.get(4) {
        let mask = mask.reshaped(&by_head)?;
        shown = shown.logical_and(mask.ne(f64::NEG_INFINITY)?)?;
        scores = scores.add(mask)?;
    }
    scores = shown.where_cond(scores, f64::NEG_INFINITY)?.reshaped(&by_group)?;

    let lowest = -scores.dtype().float_info().expect("the scores are floats").max;
    let weights = scores.sub(scores.max(keep(-1))?.maximum(lowest)?)?.exp()?;
    let total = weights.sum(keep(-1))?;
    let exists = position.reshaped(&[keys, 1])?.lt(length.select(1, 0)?)?;
    let value = exists.where_cond(inputs[2].reshaped(&[groups, keys, width])?, 0)?;
    weights.matmul(&value)?.div(total.eq(0)?.where_cond(1, &total)?)
}

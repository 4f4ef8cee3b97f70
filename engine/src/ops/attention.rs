//! Attention and rotary position embedding.

use super::{
    args::{FLOAT, keep},
    attention_gradient,
};
use crate::{
    DType, Result, Tensor,
    error::{ensure, error},
    graph::{AttentionShape, Inputs, Op},
    layout::Shape,
    tensor::check_shape,
};

const OP: &str = "attention";

/// The options of [`Tensor::attention`].
///
/// The last query stands at the position of the last key, and the others before it. So earlier
/// keys, such as those of a cache, lie behind every query.
#[derive(Clone, Debug, Default)]
pub struct Attention {
    /// Hides later keys from each query.
    pub causal: bool,
    /// Hides the keys that are this many positions from a query, or more. They cost no time.
    pub window: Option<usize>,
    /// Multiplies the scores; by default `1 / sqrt(depth)`.
    pub scale: Option<f64>,
    /// Broadcasts to `[..., heads, queries, keys]`. A bool mask shows a key where it is true; a
    /// float mask is added to the scores.
    pub mask: Option<Tensor>,
    /// Broadcasts as the mask does, and is added to the scores.
    pub bias: Option<Tensor>,
    /// ALiBi slopes, which broadcast to `[..., heads]`: a score loses its head's slope for each
    /// position between the query and the key.
    pub alibi: Option<Tensor>,
    /// How many of the keys are in use: one integer, or one for each batch entry. The rest, such as
    /// the unfilled end of a cache, may hold anything.
    pub length: Option<Tensor>,
    /// The same for the queries. The rest give zeros.
    pub query_length: Option<Tensor>,
    /// The rate of `dropout` on the weights, after the softmax. With any, a GPU stores the scores.
    pub dropout: f64,
    /// The random key that `dropout` draws from.
    pub dropout_key: Option<Tensor>,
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
        let sizes = attention_shape(self.shape(), key.shape(), value.shape(), &options)?;
        let heads = &self.shape()[..self.rank() - 2];
        let by_query = |size: usize| heads.iter().copied().chain([sizes.queries, size]).collect::<Shape>();
        let shape = by_query(sizes.width);
        check_shape(OP, &shape)?;

        let keys = self.counts(options.length.as_ref(), sizes.keys)?;
        let queries = self.counts(options.query_length.as_ref(), sizes.queries)?;
        let counts = self.device().iota(2)?.eq(0)?.where_cond(keys, queries)?;
        let mut extras = vec![counts.expand(OP, "the length", &[heads, &[2]].concat())?];
        if let Some(slopes) = &options.alibi {
            extras.push(self.widened(OP, slopes)?.expand(OP, "alibi", heads)?);
        }
        extras.extend(self.added_to_scores(&options, &by_query(sizes.keys))?);
        let dropout = (options.dropout != 0.0).then(|| {
            let missing = || error!(Argument, OP, "dropout needs a dropout_key; make one with random_key");
            options.dropout_key.as_ref().map(|key| (key, options.dropout)).ok_or_else(missing)
        });
        let dropout = dropout.transpose()?;
        if shape.contains(&0) || sizes.keys == 0 {
            return self.float_op(OP, |query| self.device().zeros(&shape, query.dtype()));
        }
        self.float_op(OP, |query| {
            let query = query.mul(options.scale.unwrap_or((sizes.depth as f64).sqrt().recip()))?;
            let inputs: Inputs = [query, key.widen()?, value.widen()?].into_iter().chain(extras).collect();
            let op = Op::Attention(Box::new(sizes));
            if dropout.is_none() && self.device().backend().implements(&op, self.dtype().compute()) {
                let result = Tensor::primitive(self.device(), op, inputs.clone(), &shape, self.dtype().compute())?;
                attention_gradient::with_gradient(result, sizes, &inputs)
            } else {
                spelled_out(sizes, &inputs, dropout)?.reshaped(&shape)
            }
        })
    }

    /// A checked count of up to `all` for each batch entry of this query, as `[..., 1, 1]`.
    fn counts(&self, length: Option<&Tensor>, all: usize) -> Result<Tensor> {
        let Some(length) = length else { return self.device().full(&[], all, DType::I32) };
        let (batch, length) = (&self.shape()[..self.rank().saturating_sub(3)], self.checked(OP, length, 0, all)?);
        if length.len() == 1 {
            return length.reshaped(&[]);
        }
        length.expand(OP, "the length", batch)?.reshaped(&[batch, &[1, 1]].concat())
    }

    /// The mask and the bias as one term of the scores, which have this `shape`.
    fn added_to_scores(&self, options: &Attention, shape: &[usize]) -> Result<Option<Tensor>> {
        let term = |what: &str, term: &Tensor| {
            term.expand(OP, what, shape)?;
            self.widened(OP, term)
        };
        let bias = options.bias.as_ref().map(|bias| term("the bias", bias)).transpose()?;
        let added = match (&options.mask, bias) {
            (Some(mask), bias) if mask.dtype() == DType::Bool => {
                self.device().ensure_owns(OP, mask)?;
                mask.expand(OP, "the mask", shape)?;
                mask.where_cond(bias.map_or_else(|| self.widen()?.alike(OP, 0), Ok)?, f64::NEG_INFINITY)?
            }
            (Some(mask), Some(bias)) => term("the mask", mask)?.add(bias)?,
            (Some(mask), None) => term("the mask", mask)?,
            (None, Some(bias)) => bias,
            (None, None) => return Ok(None),
        };
        added.expand(OP, "the mask", shape).map(Some)
    }

    /// An operand of this tensor's dtype or its compute type, in the compute type.
    pub(super) fn widened(&self, op: &'static str, operand: &Tensor) -> Result<Tensor> {
        self.device().ensure_owns(op, operand)?;
        if operand.dtype() != self.dtype().compute() {
            self.ensure_alike(op, operand)?;
        }
        operand.widen()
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
                self.widened(op, table)?.expand(op, what, &shape(&[depth / 2]))?.reshaped(&shape(&split(depth / 2, 1)))
            };
            let (cos, sin) = (angles(cos, "cos")?, angles(sin, "sin")?);
            let x = x.reshaped(&shape(&split(depth / 2, 2)))?;
            let is_first = x.device().iota(2)?.eq(0)?.reshaped(&split(1, 2))?;
            let turned = x.flip(&[pair])?.mul(&sin)?;
            x.mul(&cos)?.add(is_first.where_cond(turned.neg()?, &turned)?)?.reshaped(self.shape())
        })
    }
}

fn attention_shape(query: &[usize], key: &[usize], value: &[usize], options: &Attention) -> Result<AttentionShape> {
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
    let (queries, keys) = (query[rank - 2], key[rank - 2]);
    ensure!(options.window != Some(0), Argument, OP, "a window of 0 would hide every key; leave it out to hide none");
    let reach = options.window.unwrap_or(usize::MAX) - 1;
    Ok(AttentionShape {
        heads: query[..rank - 2].iter().product(),
        sharing: heads / key_heads.max(1),
        queries,
        keys,
        depth: query[last],
        width: value[last],
        reach: [reach.min(keys), if options.causal { 0 } else { reach.min(queries) }],
        sloped: options.alibi.is_some(),
    })
}

/// Attention from simpler ops, on the inputs of [`Op::Attention`], with the key and rate of any dropout.
pub(super) fn spelled_out(sizes: AttentionShape, inputs: &[Tensor], dropout: Option<(&Tensor, f64)>) -> Result<Tensor> {
    let AttentionShape { heads, sharing, queries, keys, depth, width, reach: [behind, ahead], sloped } = sizes;
    let (device, groups) = (inputs[0].device(), heads / sharing);
    // The heads that share a key are rows of one product.
    let (by_head, by_group) = ([groups, sharing, queries, keys], [groups, sharing * queries, keys]);
    let counts = inputs[3].reshaped(&[groups, sharing, 1, 1, 2])?;
    let (length, query_length) = (counts.select(-1, 0)?, counts.select(-1, 1)?);
    let (position, row) = (device.iota(keys)?, device.iota(queries)?.reshaped(&[queries, 1])?);
    let exists = position.reshaped(&[keys, 1])?.lt(length.select(1, 0)?)?;
    let mut query = inputs[0].reshaped(&[groups, sharing, queries, depth])?;
    let mut key = inputs[1].reshaped(&[groups, keys, depth])?;
    // What does not exist may be NaN. Its scores are hidden, but in a gradient it is a factor.
    if query.marks.is_watched() || key.marks.is_watched() {
        (query, key) = (row.lt(&query_length)?.where_cond(query, 0)?, exists.where_cond(key, 0)?);
    }
    let mut scores = query.reshaped(&[groups, sharing * queries, depth])?.matmul(&key.t()?)?.reshaped(&by_head)?;

    let own = row.add(length.sub(&query_length)?)?;
    let mut shown = position.lt(&length)?.logical_and(row.lt(&query_length)?)?;
    if behind < keys {
        shown = shown.logical_and(position.ge(own.sub(behind)?)?)?;
    }
    if ahead < queries {
        shown = shown.logical_and(position.le(own.add(ahead)?)?)?;
    }
    if sloped {
        let distance = position.sub(&own)?.abs()?.to_dtype(scores.dtype())?;
        scores = scores.sub(inputs[4].reshaped(&[groups, sharing, 1, 1])?.mul(distance)?)?;
    }
    if let Some(mask) = inputs.get(4 + usize::from(sloped)) {
        let mask = mask.reshaped(&by_head)?;
        shown = shown.logical_and(mask.ne(f64::NEG_INFINITY)?)?;
        scores = scores.add(mask)?;
    }
    scores = shown.where_cond(scores, f64::NEG_INFINITY)?.reshaped(&by_group)?;

    let lowest = -scores.dtype().float_info().expect("the scores are floats").max;
    let weights = scores.sub(scores.detached().max(keep(-1))?.maximum(lowest)?)?.exp()?;
    let total = weights.sum(keep(-1))?;
    let weights = dropout.map_or(Ok(weights.clone()), |(key, rate)| weights.dropout(key, rate))?;
    let value = exists.where_cond(inputs[2].reshaped(&[groups, keys, width])?, 0)?;
    weights.matmul(&value)?.div(total.eq(0)?.where_cond(1, &total)?)
}

//! Seeded random graphs, which test the planner: views, broadcasts, odd and empty sizes, shared
//! values and up to forty inputs.
//!
//! Every value is a small whole number, so that results are equal in whatever order they are summed.

use super::{Case, Data, Fill, Tolerance};
use crate::{
    DType::{self, BF16, F16, F32, Float8E4M3Fn, I4, I8, I32, I64},
    Result, Span, Tensor, Window, keep,
};

const MAX_INPUTS: usize = 40;
const MAX_LEN: usize = 6000;
const SIZES: [usize; 12] = [1, 1, 2, 3, 4, 4, 5, 6, 8, 12, 17, 33];

/// The graph that `seed` draws.
pub fn random_graph(seed: u64) -> Case {
    let program = |data: &mut Data| {
        let dtypes: Vec<DType> = [F32, F32, F32, F16, BF16, Float8E4M3Fn, I4, I8, I32, I64].into();
        let dtype = dtypes[data.below(dtypes.len())];
        let steps = [4, 12, 30, 70][data.below(4)];
        let mut graph = Graph { data, dtype, values: Vec::new(), inputs: 0 };
        let shape: Vec<usize> = (0..graph.data.below(4)).map(|_| graph.size()).collect();
        let mut last = graph.input(&shape)?;
        for _ in 0..steps {
            graph.values.push(last.clone());
            let x = if graph.data.below(6) == 0 { graph.earlier() } else { last.clone() };
            let next = graph.step(&x)?;
            if next.len() <= MAX_LEN && next.rank() <= 5 {
                last = next;
            }
        }
        graph.values.push(last.clone());
        Ok(vec![last, graph.earlier(), graph.earlier()])
    };
    Case { name: format!("random/{seed}"), tolerance: Tolerance::Equal, program: Box::new(program) }
}

struct Graph<'a> {
    data: &'a mut Data,
    dtype: DType,
    values: Vec<Tensor>,
    inputs: usize,
}

impl Graph<'_> {
    fn size(&mut self) -> usize {
        if self.data.below(40) == 0 { 0 } else { SIZES[self.data.below(SIZES.len())] }
    }

    fn earlier(&mut self) -> Tensor {
        self.values[self.data.below(self.values.len())].clone()
    }

    fn input(&mut self, shape: &[usize]) -> Result<Tensor> {
        self.inputs += 1;
        match self.data.below(3) {
            _ if self.inputs > MAX_INPUTS => self.data.device().full(shape, 2, self.dtype),
            0 => self.data.view(shape, self.dtype, Fill::Whole(-3, 4)),
            _ => self.data.tensor(shape, self.dtype, Fill::Whole(-3, 4)),
        }
    }

    /// A tensor that broadcasts to the shape of `x`: an earlier value if one is found, or an input.
    fn partner(&mut self, x: &Tensor) -> Result<Tensor> {
        let earlier = self.earlier();
        if earlier.len() == x.len() && self.data.below(2) == 0 {
            return earlier.reshape(x.shape());
        }
        let skipped = if self.data.below(4) == 0 { self.data.below(x.rank() + 1) } else { 0 };
        let shape: Vec<usize> =
            x.shape()[skipped..].iter().map(|&size| if self.data.below(4) == 0 { 1 } else { size }).collect();
        self.input(&shape)
    }

    fn step(&mut self, x: &Tensor) -> Result<Tensor> {
        match self.data.below(if x.rank() == 0 { 4 } else { 10 }) {
            0..=2 => self.map(x),
            3 => self.reshape(x),
            4 | 5 => self.view(x),
            6 | 7 => self.reduce(x),
            _ => self.index(x),
        }
    }

    fn map(&mut self, x: &Tensor) -> Result<Tensor> {
        let y = self.partner(x)?;
        match self.data.below(7) {
            0 | 1 => small(x.add(y)?),
            2 => small(y.mul(x)?),
            3 => x.maximum(y)?.neg(),
            4 => x.lt(&y)?.where_cond(x.abs()?, &y),
            5 => x.to_dtype(I32)?.div(2)?.to_dtype(F32)?.to_dtype(self.dtype),
            _ => small(x.sub(y)?)?.eval(),
        }
    }

    fn reshape(&mut self, x: &Tensor) -> Result<Tensor> {
        let (mut shape, mut rest) = (Vec::new(), x.len());
        for _ in 0..self.data.below(4) {
            let size = self.size();
            if size > 0 && rest % size == 0 {
                shape.push(size);
                rest /= size;
            }
        }
        shape.insert(self.data.below(shape.len() + 1), rest);
        x.reshape(&shape)
    }

    fn axis(&mut self, x: &Tensor) -> (isize, usize) {
        let axis = self.data.below(x.rank());
        (axis as isize, x.shape()[axis])
    }

    fn view(&mut self, x: &Tensor) -> Result<Tensor> {
        let (axis, size) = self.axis(x);
        match self.data.below(5) {
            0 | 1 => x.transpose(axis, -1),
            2 => x.flip(&[axis]),
            3 => x.slice(axis, Span::from(self.data.below(size / 2 + 1)..).step(1 + self.data.below(2) as isize)),
            _ => {
                let mut shape = x.shape().to_vec();
                shape.insert(axis as usize, self.size());
                x.unsqueeze(axis)?.broadcast_to(&shape)
            }
        }
    }

    fn reduce(&mut self, x: &Tensor) -> Result<Tensor> {
        let (axis, size) = self.axis(x);
        match self.data.below(if size == 0 { 3 } else { 6 }) {
            0 => small(x.sum(axis)?),
            1 => small(x.sub(x.sum(keep(-1))?)?),
            2 => {
                let shape = [x.shape()[x.rank() - 1], self.size()];
                small(x.matmul(&self.input(&shape)?)?)
            }
            3 => small(x.sub(x.max(keep(axis))?)?),
            4 => x.min(keep(axis)),
            _ => small(x.argmax(axis)?)?.to_dtype(self.dtype),
        }
    }

    fn positions(&mut self, size: usize) -> Result<Tensor> {
        let shape = [self.size()];
        self.data.tensor(&shape, I32, Fill::Whole(-(size as i32), size as i32))
    }

    fn index(&mut self, x: &Tensor) -> Result<Tensor> {
        let (axis, size) = self.axis(x);
        let len = self.data.below(size + 1);
        let start = self.data.tensor(&[], I32, Fill::Whole(0, (size - len) as i32 + 1))?;
        match self.data.below(if size == 0 { 4 } else { 9 }) {
            0 => Tensor::concat(&[x, &self.partner(x)?.broadcast_to(x.shape())?], axis),
            1 => x.narrow(axis, start, len),
            2 => x.clone().slice_update(axis, start, &x.slice(axis, ..len)?.neg()?),
            3 => x.clone().assign(&[Span::from(1..).step(2)], self.partner(&x.slice(0, Span::from(1..).step(2))?)?),
            4 => x.index_select(axis, &self.positions(size)?),
            5 => {
                let index = self.positions(size)?;
                let value = self.partner(&x.index_select(axis, &index)?)?;
                if self.data.below(2) == 0 {
                    x.clone().index_put(axis, &index, value)
                } else {
                    small(x.clone().index_add(axis, &index, value)?)
                }
            }
            6 => x.transpose(axis, -1)?.pad(&[[len as isize % 3, 1]], 1),
            7 => x.roll(&[len as isize], &[axis]),
            _ => x
                .transpose(axis, -1)?
                .reduce_window_max(&[2], Window { padding: vec![len % 2, 1], ..Window::default() }),
        }
    }
}

fn small(x: Tensor) -> Result<Tensor> {
    x.clamp(-7, 7)
}

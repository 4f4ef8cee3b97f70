//! A user's function of single elements, which is applied to whole tensors.
//!
//! It only ever sees vectors. A trial run on short stand-ins shows whether it keeps their elements
//! apart, and whether it is a formula that has a tuned kernel.

use super::each;
use crate::{
    ErrorKind, Result, Tensor,
    autodiff::follows_primitives,
    error::{ensure, error},
    graph::{Capture, Func, Graph, Node, Op},
    layout::Layout,
    tensor::check_len,
};

pub(super) type Function<'a> = dyn Fn(&[Tensor]) -> Result<Vec<Tensor>> + 'a;

/// A function of the two arguments at these positions.
pub(super) type Binary = (Func, [usize; 2]);

/// The length of a stand-in.
const LANES: usize = 7;

const NOT_ELEMENTWISE: &str = "the function is not elementwise: it may not reduce, move or read its arguments, and may capture only single elements and tables that it indexes";

pub(super) struct Body<'a> {
    op: &'static str,
    function: &'a Function<'a>,
    /// The trial run, with the vertex of each argument that it uses and of each result.
    stand_ins: Vec<Tensor>,
    pub results: Vec<Tensor>,
    graph: Graph,
    arguments: Vec<Option<usize>>,
    roots: Vec<usize>,
    /// Whether a gradient is being taken through the real arguments.
    pub is_watched: bool,
}

impl<'a> Body<'a> {
    /// Tries `function` on stand-ins with the dtypes of `like`, and refuses it unless it is elementwise.
    pub fn new(op: &'static str, like: &[Tensor], function: &'a Function<'a>) -> Result<Self> {
        let device = like[0].device();
        let stand_ins = each(like, &|x| {
            device.ensure_owns(op, x)?;
            let (dtype, (cell, count)) = (x.dtype(), x.dtype().cells());
            ensure!(dtype.is_numeric(), DType, op, "{dtype} holds no numbers");
            Ok(Tensor::new(Node::argument(device, cell, LANES * count), Layout::dense(&[LANES])).labelled(dtype))
        })?;
        let results = function(&stand_ins).map_err(|cause| match cause.kind() {
            ErrorKind::Shape => error!(Shape, op, "{NOT_ELEMENTWISE} ({cause})"),
            _ => cause,
        })?;
        ensure!(!results.is_empty(), Argument, op, "the function gives no tensors");
        results.iter().try_for_each(|result| device.ensure_owns(op, result))?;

        let turn = device.plans();
        let capture = Capture::new(results.iter().map(|result| &result.node));
        drop(turn);
        let arguments = stand_ins.iter().map(|stand_in| capture.index_of(&stand_in.node)).collect();
        let (Capture { graph, roots, .. }, is_watched) = (capture, like.iter().any(|x| x.marks.is_watched()));
        let body = Self { op, function, stand_ins, results, graph, arguments, roots, is_watched };
        ensure!(body.is_elementwise(), Shape, op, "{NOT_ELEMENTWISE}");
        Ok(body)
    }

    fn is_elementwise(&self) -> bool {
        // By vertex: whether it depends on an argument, and whether it is `LANES` rows, of which each
        // is the same function of the arguments' elements in that row.
        let mut known: Vec<(bool, bool)> = Vec::new();
        let keeps_lanes = |known: &[(bool, bool)], from: usize, layout: &Layout| {
            let ((varies, has_lanes), len) = (known[from], layout.len());
            let groups = len.is_multiple_of(LANES).then(|| layout.split(&[LANES, len / LANES])).flatten();
            groups.is_some_and(|groups| match groups[0].inner_stride() {
                0 => !varies,
                stride => has_lanes && stride * LANES as isize == self.graph[from].len as isize,
            })
        };
        for (index, vertex) in self.graph.vertices.iter().enumerate() {
            let varies = vertex.inputs.iter().any(|edge| known[edge.from].0);
            let has_lanes = matches!(vertex.op, Op::Map(_) | Op::Gather { .. } | Op::Reduce(_))
                && vertex.inputs.iter().all(|edge| keeps_lanes(&known, edge.from, &edge.layout));
            known.push(if self.arguments.contains(&Some(index)) { (true, true) } else { (varies, has_lanes) });
        }
        self.results.iter().zip(&self.roots).all(|(result, &root)| {
            let lanes = result.layout.broadcast(&[LANES]);
            lanes.is_some_and(|lanes| keeps_lanes(&known, root, &result.view(lanes).cells().layout))
        })
    }

    /// Applies the function to arguments of one shape.
    pub fn call(&self, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let shape = arguments[0].shape();
        check_len(self.op, shape)?;
        let flat = [arguments[0].len()];
        let results = (self.function)(&each(arguments, &|argument| argument.reshaped(&flat))?)?;
        let is_same = results.iter().map(Tensor::dtype).eq(self.results.iter().map(Tensor::dtype));
        ensure!(is_same, Argument, self.op, "the function has to do the same each time that it is called");
        each(&results, &|result| result.expand(self.op, "a result", &flat)?.reshaped(shape))
    }

    /// For each result, the one function of two arguments that it is; if they all are, and have its
    /// gradient. Where `through_casts`, an argument may be converted first.
    pub fn binaries(&self, through_casts: bool) -> Result<Option<Vec<Binary>>> {
        let binary = |(result, &root): (&Tensor, &usize)| {
            let (Op::Map(func), [a, b]) = (&self.graph[root].op, &self.graph[root].inputs[..]) else { return None };
            let argument = |vertex: usize| {
                let is_cast = through_casts && self.graph[vertex].op == Op::Map(Func::Cast);
                let source = if is_cast { self.graph[vertex].inputs[0].from } else { vertex };
                let position = self.arguments.iter().position(|&argument| argument == Some(source))?;
                (!self.stand_ins[position].dtype().has_cells()).then_some(position)
            };
            Some((*func, [argument(a.from)?, argument(b.from)?])).filter(|_| !result.dtype().has_cells())
        };
        let binaries: Option<Vec<_>> = self.results.iter().zip(&self.roots).map(binary).collect();
        // `stop_gradient` and `custom_vjp` leave no trace in the graph.
        let is_plain = binaries.is_none() || !self.is_watched || follows_primitives(&self.stand_ins, self.function)?;
        Ok(binaries.filter(|_| is_plain))
    }

    /// The two arguments, if the one result is their product.
    pub fn factors(&self) -> Result<Option<[usize; 2]>> {
        Ok(if let Some(&[(Func::Mul, factors)]) = self.binaries(true)?.as_deref() { Some(factors) } else { None })
    }
}

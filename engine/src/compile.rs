//! Records a function once and replays its plan.

use std::{
    num::NonZeroUsize,
    sync::{Arc, Mutex},
};

use lru::LruCache;
use rustc_hash::FxBuildHasher;

use crate::{
    DType, Device, Result, Tensor,
    error::ensure,
    graph::{self, Capture, Node, Plan},
    layout::{Layout, Shape},
    memory::{Value, lock},
    scalar::Bits,
};

const RECORDINGS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// Wraps `function` so that it runs once for each set of argument shapes and dtypes. Later calls
/// replay the recorded kernels, and build no graph.
///
/// Whatever changes between calls has to be an argument: tensors and numbers that the function
/// captures are recorded as constants. Reading a value that depends on an argument is an error.
///
/// ```
/// # use wefter_engine::{Device, compile};
/// # let device = Device::cpu();
/// let step = compile(|x| Ok(vec![x[0].mul(&x[1])?.add(1)?]));
/// let y = step.call([device.tensor([1f32, 2.0])?, device.tensor([3f32, 4.0])?])?;
/// assert_eq!(y[0].to_string(), "[4.0, 9.0]\nfloat32 [2]");
/// # Ok::<(), wefter_engine::Error>(())
/// ```
pub fn compile<F: Fn(&[Tensor]) -> Result<Vec<Tensor>>>(function: F) -> Compiled<F> {
    Compiled { function, recordings: Mutex::new(LruCache::with_hasher(RECORDINGS, FxBuildHasher)) }
}

/// A function wrapped by [`compile`].
pub struct Compiled<F> {
    function: F,
    recordings: Mutex<LruCache<Signature, Arc<Recording>, FxBuildHasher>>,
}

type Signature = (Device, Vec<(DType, Shape)>);

impl<F: Fn(&[Tensor]) -> Result<Vec<Tensor>>> Compiled<F> {
    /// Runs the function. The arguments are consumed, so that one which nothing else holds, such
    /// as a cache, is updated in place.
    pub fn call(&self, arguments: impl IntoIterator<Item = Tensor>) -> Result<Vec<Tensor>> {
        self.call_taking(&mut arguments.into_iter().collect())
    }

    /// [`call`](Self::call), which leaves the arguments where they are unless the kernels come to run.
    pub(crate) fn call_taking(&self, arguments: &mut Vec<Tensor>) -> Result<Vec<Tensor>> {
        // Inside another recording or a gradient, this function becomes part of that. Text is worked
        // on by the host, so there is nothing to replay.
        let needs_graph = |x: &Tensor| x.node.traced || x.marks.is_watched() || x.dictionary.is_some();
        if arguments.is_empty() || arguments.iter().any(needs_graph) {
            return (self.function)(arguments);
        }
        let device = arguments[0].device().clone();
        arguments.iter().try_for_each(|argument| device.ensure_owns("compile", argument))?;
        let signature = (device.clone(), arguments.iter().map(|x| (x.dtype(), x.layout.shape.clone())).collect());
        let known = lock(&self.recordings).get(&signature).cloned();
        let recording = match known {
            Some(recording) => recording,
            None => {
                let recording = Arc::new(Recording::new(&signature, &self.function)?);
                lock(&self.recordings).put(signature, Arc::clone(&recording));
                recording
            }
        };
        recording.replay(&device, arguments)
    }
}

struct Recording {
    plan: Arc<Plan>,
    /// By vertex: the captured tensors, the captured numbers, and whether it is a result.
    constants: Vec<Option<Value>>,
    scalars: Vec<Bits>,
    keep: Vec<bool>,
    /// The vertex of each argument that the results depend on.
    arguments: Vec<Option<usize>>,
    results: Vec<Outcome>,
}

enum Outcome {
    Constant(Tensor),
    /// The tensor is `like` this one, over the value of `vertex`.
    Computed {
        vertex: usize,
        like: Tensor,
    },
}

impl Recording {
    fn new((device, types): &Signature, function: &dyn Fn(&[Tensor]) -> Result<Vec<Tensor>>) -> Result<Self> {
        let stand_in = |(dtype, shape): &(DType, Shape)| match shape.iter().product() {
            0 => device.from_bytes(&[], shape, *dtype),
            len => {
                let node = Node::argument(device, dtype.cells().0, dtype.count_cells("compile", len)?);
                Ok(Tensor::new(node, Layout::dense(shape)).labelled(*dtype))
            }
        };
        let arguments: Vec<Tensor> = types.iter().map(stand_in).collect::<Result<_>>()?;
        let results = function(&arguments)?;
        results.iter().try_for_each(|result| device.ensure_owns("compile", result))?;
        ensure!(
            !results.iter().any(|result| result.marks.is_watched()),
            Argument,
            "compile",
            "the function captures a tensor that is being differentiated; pass that as an argument"
        );
        let (capture, plan) = plan_variable_part(device, &results)?;

        // A buffer that the device cannot have is refused now, while the arguments are whole.
        plan.largest_buffer().map(|bytes| device.backend().allocate(bytes)).transpose()?;

        let vertices: Vec<_> = arguments.iter().map(|argument| capture.index_of(&argument.node)).collect();
        let is_foreign = |(vertex, node): (usize, &Arc<Node>)| {
            node.traced && !node.is_pending() && !vertices.contains(&Some(vertex))
        };
        ensure!(
            !capture.nodes.iter().enumerate().any(is_foreign),
            Argument,
            "compile",
            "the function uses a tensor from another recording; pass that as an argument"
        );
        let mut keep = vec![false; capture.nodes.len()];
        capture.roots.iter().for_each(|&root| keep[root] = true);
        let outcome = |result: Tensor| match capture.index_of(&result.node).filter(|_| result.node.traced) {
            Some(vertex) => {
                let node = Node::argument(device, result.node.dtype, result.node.len);
                Outcome::Computed { vertex, like: result.with_node(node) }
            }
            None => Outcome::Constant(result),
        };
        Ok(Self {
            plan,
            constants: capture.nodes.iter().map(|node| node.value()).collect(),
            keep,
            arguments: vertices,
            results: results.into_iter().map(outcome).collect(),
            scalars: capture.scalars,
        })
    }

    fn replay(&self, device: &Device, arguments: &mut Vec<Tensor>) -> Result<Vec<Tensor>> {
        let used = arguments.iter().zip(&self.arguments).filter_map(|(argument, vertex)| Some((argument, (*vertex)?)));
        let used: Vec<_> =
            used.map(|(argument, vertex)| Ok((argument.contiguous()?, vertex))).collect::<Result<_>>()?;
        device.eval(used.iter().map(|(argument, _)| argument))?;
        arguments.clear();
        let mut values = self.constants.clone();
        for (argument, vertex) in used {
            values[vertex] = argument.node.value();
        }
        {
            let _turn = device.plans();
            self.plan.run(device, &mut values, &self.keep, &self.scalars)?;
        }
        let result = |outcome: &Outcome| match outcome {
            Outcome::Constant(tensor) => tensor.clone(),
            Outcome::Computed { vertex, like } => {
                let value = values[*vertex].clone().expect("a plan keeps its results");
                like.clone().with_node(Node::ready(device, like.node.dtype, like.node.len, value))
            }
        };
        Ok(self.results.iter().map(result).collect())
    }
}

/// Plans the results that depend on an argument. Kernels that depend on none, such as one that
/// joins two weights, run here once and not at every call.
fn plan_variable_part(device: &Device, results: &[Tensor]) -> Result<(Capture, Arc<Plan>)> {
    loop {
        let mut plans = device.plans();
        let capture = Capture::new(results.iter().map(|result| &result.node).filter(|node| node.traced));
        let plan = plans.get(device, &capture.graph)?;
        drop(plans);
        // Only those that variable work reads: keeping a constant's own steps would stop them from working in place.
        let variable = capture.graph.vertices.iter().zip(&capture.nodes).filter(|(_, node)| node.traced);
        let mut frontier: Vec<usize> = variable.flat_map(|(vertex, _)| &vertex.inputs).map(|edge| edge.from).collect();
        let mut seen = vec![false; capture.nodes.len()];
        let mut constants = Vec::new();
        while let Some(vertex) = frontier.pop() {
            let (node, inputs) = (&capture.nodes[vertex], &capture.graph[vertex].inputs);
            if node.traced || inputs.is_empty() || std::mem::replace(&mut seen[vertex], true) {
                continue;
            }
            if plan.stores(vertex) {
                constants.push(Arc::clone(node));
            } else {
                frontier.extend(inputs.iter().map(|edge| edge.from));
            }
        }
        if constants.is_empty() {
            return Ok((capture, plan));
        }
        drop(capture);
        graph::evaluate("compile", device, &constants.iter().collect::<Vec<_>>())?;
    }
}

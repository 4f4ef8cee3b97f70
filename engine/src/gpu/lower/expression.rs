//! Translates the terms of a site into shader instructions. This is where dtypes meet codecs.

use wefter_shaders::{Address, Codec, Instruction, Lanes, Type, Value};

use super::{
    Context, Source,
    builder::{Builder, Call},
};
use crate::{
    DType,
    gpu::fuse::{self, Term},
    graph::{Func, Op, Reducer},
};

/// How a dtype lies in GPU memory.
pub(super) fn codec(dtype: DType) -> Codec {
    let (name, compute) = match dtype {
        DType::Bool => ("bool", Type::Bool),
        DType::I32 => ("i32", Type::I32),
        DType::U32 => ("u32", Type::U32),
        DType::F16 => ("f16", Type::F32),
        DType::BF16 => ("bf16", Type::F32),
        DType::F32 => ("f32", Type::F32),
    };
    Codec { name, bits: dtype.bits() as u32, compute }
}

/// The library function that rounds a computed value to a narrower dtype.
fn rounding(dtype: DType) -> Option<&'static str> {
    match dtype {
        DType::F16 => Some("round_f16"),
        DType::BF16 => Some("round_bf16"),
        DType::Bool | DType::I32 | DType::U32 | DType::F32 => None,
    }
}

/// The library function that converts another compute type for a cast to `to`.
fn conversion(from: DType, to: DType) -> &'static str {
    match codec(to).compute {
        Type::F32 if from.is_integer() && to != to.compute() => "to_narrow_float",
        Type::F32 | Type::F16 => "to_f32",
        Type::I32 => "to_i32",
        Type::U32 => "to_u32",
        Type::Bool => "to_bool",
    }
}

pub(super) fn combining(reducer: Reducer) -> &'static str {
    match reducer {
        Reducer::Sum => "add",
        Reducer::Prod => "mul",
        Reducer::Max => "max",
        Reducer::Min => "min",
    }
}

pub(super) struct Expression {
    pub values: Vec<Value>,
    /// By term.
    positions: Vec<usize>,
}

impl Expression {
    pub fn new(builder: &mut Builder<'_>, call: &Call, site: usize, supplied: Option<usize>) -> Self {
        let context = builder.context;
        let mut expression = Self { values: Vec::new(), positions: vec![0; context.fused.terms.len()] };
        // Terms were added from the result down, and a shared one may precede some of its readers.
        // Each is placed after its operands, in an order that depends on the structure alone.
        let mut is_placed = vec![false; context.fused.terms.len()];
        let mut stack: Vec<usize> = context.terms(site).map(|(index, _)| index).collect();
        stack.reverse();
        while let Some(&index) = stack.last() {
            let term = &context.fused.terms[index];
            if let Some(&operand) = operands(term).iter().find(|&&operand| !is_placed[operand]) {
                stack.push(operand);
                continue;
            }
            stack.pop();
            if !std::mem::replace(&mut is_placed[index], true) {
                expression.positions[index] = expression.translate(builder, call, index, Some(index) == supplied);
            }
        }
        expression
    }

    pub fn value_of(&self, term: usize) -> usize {
        self.positions[term]
    }

    fn push(&mut self, ty: Type, varies: bool, instruction: Instruction) -> usize {
        self.values.push(Value { ty, varies, instruction });
        self.values.len() - 1
    }

    fn translate(&mut self, builder: &mut Builder<'_>, call: &Call, index: usize, is_supplied: bool) -> usize {
        let context @ Context { graph, fused, .. } = builder.context;
        let term = &fused.terms[index];
        let vertex = &graph[term.vertex];
        let ty = codec(vertex.dtype).compute;
        let varies = |address: &Address| address.lanes != Lanes::Same;
        let load = |builder: &mut Builder<'_>, from: usize, address: Address| {
            (
                varies(&address),
                Instruction::Load(builder.input(Source::Vertex(from), reading_codec(context, from)), address),
            )
        };
        let (varies, instruction) = match (&term.source, &vertex.op) {
            _ if is_supplied => (true, Instruction::Argument),
            (fuse::Source::Core, _) => (true, Instruction::Argument),
            (fuse::Source::Leaf, Op::Scalar) => (false, Instruction::Scalar(builder.scalar(term.vertex))),
            (fuse::Source::Leaf, op) => {
                let address = builder.address(call, &term.walk, None);
                if *op == Op::Iota {
                    (varies(&address), Instruction::Position(address))
                } else {
                    load(builder, term.vertex, address)
                }
            }
            (fuse::Source::Gather { walk, index }, Op::Gather { stride }) => {
                let index = self.positions[*index];
                let address = builder.address(call, walk, Some((index, self.values[index].varies, *stride)));
                load(builder, vertex.inputs[0].from, address)
            }
            (fuse::Source::Row(terms), Op::Reduce(reducer)) => {
                (false, Instruction::Reduce(combining(*reducer), self.positions[*terms]))
            }
            (fuse::Source::Map(args), Op::Map(func)) => {
                // Storing rounds anyway.
                let is_only_stored = index == fused.sites[0].result && fused.start.is_none();
                let args = args.iter().map(|&arg| self.positions[arg]).collect();
                return self.apply(*func, args, graph[vertex.inputs[0].from].dtype, vertex.dtype, !is_only_stored);
            }
            (_, op) => unreachable!("{op:?} is not absorbed in this way"),
        };
        self.push(ty, varies, instruction)
    }

    /// Applies `func` for a vertex of the dtype `to` whose first input has the dtype `from`.
    fn apply(&mut self, func: Func, args: Vec<usize>, from: DType, to: DType, rounds: bool) -> usize {
        let ty = codec(to).compute;
        let value = match func {
            Func::Cast if from.compute() == to.compute() => args[0],
            Func::Cast => self.call(ty, codec(from).compute, conversion(from, to), args),
            Func::Select => self.call(ty, ty, func.name(), args),
            _ => self.call(ty, codec(from).compute, func.name(), args),
        };
        let is_exact = if func == Func::Cast { from == to } else { func.is_exact() };
        rounding(to).filter(|_| rounds && !is_exact).map_or(value, |round| self.call(ty, ty, round, vec![value]))
    }

    fn call(&mut self, result: Type, ty: Type, name: &'static str, args: Vec<usize>) -> usize {
        let varies = args.iter().any(|&arg| self.values[arg].varies);
        self.push(result, varies, Instruction::Call { ty, name, args, checks: name == Func::Index.name() })
    }
}

fn operands(term: &Term) -> &[usize] {
    match &term.source {
        fuse::Source::Map(args) => args,
        fuse::Source::Gather { index: operand, .. } | fuse::Source::Row(operand) => std::slice::from_ref(operand),
        fuse::Source::Leaf | fuse::Source::Core => &[],
    }
}

/// The codec through which a kernel reads a stored vertex: the quicker one for float16 that is only
/// ever multiplied.
fn reading_codec(Context { graph, fused, .. }: Context<'_>, vertex: usize) -> Codec {
    let exact = codec(graph[vertex].dtype);
    let multiplies = fused.core.is_some_and(|core| matches!(graph[core].op, Op::Matmul(_) | Op::Attention(_)));
    let reads = |term: &Term| {
        term.vertex == vertex || graph[term.vertex].inputs.first().is_some_and(|edge| edge.from == vertex)
    };
    let is_quick = graph[vertex].dtype == DType::F16
        && multiplies
        && !fused.terms.iter().any(|term| term.site == 0 && !matches!(term.source, fuse::Source::Core) && reads(term));
    if is_quick { Codec { name: "f16_operand", ..exact } } else { exact }
}

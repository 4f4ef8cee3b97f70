//! Translates the terms of a site into shader instructions.

use wefter_shaders::{Codec, Instruction, Lanes, Type, Value};

use super::{
    Context, Source,
    builder::{Builder, Call},
    codec::{F16_OPERAND, codec, compute_type, conversion},
};
use crate::{
    DType,
    gpu::fuse::{self, Term},
    graph::{Func, Op, Reducer, WindowAxis},
    layout::Layout,
};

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
    /// Translates `results` and what they need. The template supplies the value of the core, and of
    /// the term `supplied`.
    pub fn new(builder: &mut Builder<'_>, call: &Call, results: &[usize], supplied: Option<usize>) -> Self {
        let context = builder.context;
        let expression = Self { values: Vec::new(), positions: vec![0; context.fused.terms.len()] };
        let mut translator = Translator { builder, call, expression };
        // Each term is placed after its operands, in an order that depends on the structure alone.
        let mut is_placed = vec![false; context.fused.terms.len()];
        let mut stack: Vec<usize> = results.iter().rev().copied().collect();
        while let Some(&index) = stack.last() {
            let term = &context.fused.terms[index];
            if let Some(&operand) = operands(term).iter().find(|&&operand| !is_placed[operand]) {
                stack.push(operand);
                continue;
            }
            stack.pop();
            if !std::mem::replace(&mut is_placed[index], true) {
                translator.expression.positions[index] = translator.term(index, Some(index) == supplied);
            }
        }
        translator.expression
    }

    pub fn value_of(&self, term: usize) -> usize {
        self.positions[term]
    }

    /// The value of a term as a float16, which can hold it.
    pub fn half_of(&mut self, term: usize) -> usize {
        let mut value = self.positions[term];
        for (to, name) in [(Type::F32, "to_f32"), (Type::F16, "to_f16")] {
            let Value { ty, varies, .. } = self.values[value];
            if ty != to && ty != Type::F16 {
                let instruction = Instruction::Call { ty, name, args: vec![value], checks: false };
                self.values.push(Value { ty: to, varies, instruction });
                value = self.values.len() - 1;
            }
        }
        value
    }

    /// The value of a term as a shift of addresses by `stride`.
    pub fn shift(&self, term: usize, stride: isize) -> Shift {
        Shift { value: self.positions[term], varies: self.values[self.positions[term]].varies, stride }
    }
}

/// Moves an address by a value of the expression times a stride.
#[derive(Clone, Copy)]
pub(super) struct Shift {
    pub value: usize,
    pub varies: bool,
    pub stride: isize,
}

fn operands(term: &Term) -> &[usize] {
    match &term.source {
        fuse::Source::Map(args) => args,
        fuse::Source::Moved { operand, .. } | fuse::Source::Row(operand) => std::slice::from_ref(operand),
        fuse::Source::Leaf | fuse::Source::Core => &[],
    }
}

/// Each method adds instructions, and gives the position of their result.
struct Translator<'a, 'b> {
    builder: &'a mut Builder<'b>,
    call: &'a Call,
    expression: Expression,
}

impl Translator<'_, '_> {
    fn term(&mut self, index: usize, is_supplied: bool) -> usize {
        let Context { graph, fused, .. } = self.builder.context;
        let term = &fused.terms[index];
        let (vertex, args) =
            (&graph[term.vertex], operands(term).iter().map(|&arg| self.expression.positions[arg]).collect::<Vec<_>>());
        let ty = compute_type(vertex.dtype);
        match (&term.source, &vertex.op) {
            _ if is_supplied => self.push(ty, true, Instruction::Argument),
            (fuse::Source::Core, _) => self.push(ty, true, Instruction::Argument),
            (fuse::Source::Leaf, Op::Scalar) => {
                let words = self.builder.scalar(term.vertex, if ty.is_wide() { 2 } else { 1 });
                let value = self.push(ty, false, Instruction::Scalar(words));
                if self.keeps_half(term.vertex) { self.call(Type::F16, ty, "to_f16", [value]) } else { value }
            }
            (fuse::Source::Leaf, Op::Iota) => self.position(&term.walk),
            (fuse::Source::Leaf, _) => self.load(term.vertex, &term.walk, None),
            (fuse::Source::Moved { walks, operand }, Op::Gather { stride }) => {
                self.load(vertex.inputs[0].from, &walks[0], Some(self.expression.shift(*operand, *stride)))
            }
            (fuse::Source::Moved { walks, .. }, Op::Window(axes)) => {
                self.window(vertex.inputs[0].from, walks, axes, args[0])
            }
            (fuse::Source::Row(_), Op::Reduce(reducer)) => {
                self.push(ty, false, Instruction::Reduce(combining(*reducer), args[0]))
            }
            (fuse::Source::Map(_), Op::Map(func)) => {
                // Storing rounds anyway.
                let is_only_stored = index == fused.sites[0].result && fused.start.is_none();
                self.apply(*func, args, graph[vertex.inputs[0].from].dtype, vertex.dtype, !is_only_stored)
            }
            (_, op) => unreachable!("{op:?} is not absorbed in this way"),
        }
    }

    fn push(&mut self, ty: Type, varies: bool, instruction: Instruction) -> usize {
        self.expression.values.push(Value { ty, varies, instruction });
        self.expression.values.len() - 1
    }

    /// Calls the library's function `name` of `ty`.
    fn call(&mut self, result: Type, ty: Type, name: &'static str, args: impl Into<Vec<usize>>) -> usize {
        let args = args.into();
        let varies = args.iter().any(|&arg| self.expression.values[arg].varies);
        self.push(result, varies, Instruction::Call { ty, name, args, checks: name == Func::Index.name() })
    }

    /// Whether a leaf goes to matrix units as it is. What lies between can only move it.
    fn keeps_half(&self, vertex: usize) -> bool {
        self.call.is_half && self.builder.context.graph[vertex].dtype == DType::F16
    }

    fn position(&mut self, walk: &Layout) -> usize {
        let address = self.builder.address(self.call, walk, None);
        self.push(Type::I32, address.lanes != Lanes::Same, Instruction::Position(address))
    }

    fn load(&mut self, vertex: usize, walk: &Layout, shift: Option<Shift>) -> usize {
        let codec =
            if self.keeps_half(vertex) { Codec::plain(Type::F16) } else { reading_codec(self.builder.context, vertex) };
        let (address, input) =
            (self.builder.address(self.call, walk, shift), self.builder.input(Source::Vertex(vertex), codec));
        self.push(codec.compute, address.lanes != Lanes::Same, Instruction::Load(input, address))
    }

    /// Reads whatever lies at a window's address, and then discards it if that was in the padding.
    fn window(&mut self, source: usize, walks: &[Layout], axes: &[WindowAxis], fill: usize) -> usize {
        // Moving in fours keeps quads aligned.
        let unit = if axes.iter().all(|axis| axis.stride % 4 == 0) { 4 } else { 1 };
        let mut found = None;
        for (axis, walk) in axes.iter().zip(&walks[1..]) {
            let mut position =
                self.position(&Layout { offset: walk.offset.wrapping_add_signed(-axis.padding), ..walk.clone() });
            if axis.dilation > 1 {
                position = self.with_param(Type::I32, "undilate", position, "dilation", axis.dilation as isize);
            }
            let moved = self.with_param(Type::I32, "mul", position, "stride", axis.stride / unit);
            let inside = self.with_param(Type::Bool, "is_within", position, "size", axis.size as isize);
            found = Some(found.map_or([moved, inside], |[total, all]: [usize; 2]| {
                [
                    self.call(Type::I32, Type::I32, "add", [total, moved]),
                    self.call(Type::Bool, Type::Bool, "and", [all, inside]),
                ]
            }));
        }
        let [value, inside] = found.expect("a window has an axis");
        let element = self.load(
            source,
            &walks[0],
            Some(Shift { value, varies: self.expression.values[value].varies, stride: unit }),
        );
        let ty = self.expression.values[element].ty;
        self.call(ty, ty, "select", [inside, element, fill])
    }

    /// Calls a function of an int32 value and a number that is known when planning.
    fn with_param(
        &mut self,
        result: Type,
        name: &'static str,
        value: usize,
        role: &'static str,
        number: isize,
    ) -> usize {
        let param = self.builder.param(role, number);
        let param = self.push(Type::I32, false, Instruction::Scalar(vec![param]));
        self.call(result, Type::I32, name, [value, param])
    }

    /// Applies `func` for a vertex of the dtype `to` whose first input has the dtype `from`.
    fn apply(&mut self, func: Func, args: Vec<usize>, from: DType, to: DType, rounds: bool) -> usize {
        let (ty, operand) = (compute_type(to), compute_type(from));
        let value = match func {
            Func::Bitcast if from.is_float() => return self.encode(from, args[0]),
            Func::Bitcast => return self.decode(to, args[0]),
            Func::Cast if from == to => return args[0],
            Func::Cast if ty == operand => args[0],
            Func::Cast => self.call(ty, operand, conversion(from, to), args),
            Func::Dequantize => self.dequantize(operand, &args),
            Func::Select => self.call(ty, ty, func.name(), args),
            _ => self.call(ty, operand, func.name(), args),
        };
        if !rounds || func.is_exact() || to == to.compute() {
            return value;
        }
        let code = self.encode(to, value);
        self.decode(to, code)
    }

    fn dequantize(&mut self, codes: Type, args: &[usize]) -> usize {
        let mut float = |value| if codes == Type::F32 { value } else { self.call(Type::F32, codes, "to_f32", [value]) };
        let (mut value, zero) = (float(args[0]), args.get(2).copied().map(float));
        if let Some(zero) = zero {
            value = self.call(Type::F32, Type::F32, "sub", [value, zero]);
        }
        self.call(Type::F32, Type::F32, "mul", [value, args[1]])
    }

    fn encode(&mut self, dtype: DType, value: usize) -> usize {
        self.push(codec(dtype).code(), self.expression.values[value].varies, Instruction::Encode(codec(dtype), value))
    }

    fn decode(&mut self, dtype: DType, code: usize) -> usize {
        self.push(compute_type(dtype), self.expression.values[code].varies, Instruction::Decode(codec(dtype), code))
    }
}

/// The codec through which a kernel reads a stored vertex. It is the same wherever the kernel reads
/// it, so that the buffer is bound once.
fn reading_codec(context @ Context { graph, fused, .. }: Context<'_>, vertex: usize) -> Codec {
    let multiplies = fused.core.is_some_and(|core| {
        matches!(graph[core].op, Op::Matmul(_) | Op::GroupedMatmul(_) | Op::Attention(_) | Op::AttentionGradient(..))
    });
    // The scale of small weights may well be subnormal.
    let has_scales = fused.terms.iter().any(|term| graph[term.vertex].op == Op::Map(Func::Dequantize));
    let is_operand_only =
        multiplies && !has_scales && context.terms(0).all(|(_, term)| term.reads(graph) != Some(vertex));
    if graph[vertex].dtype == DType::F16 && is_operand_only { F16_OPERAND } else { codec(graph[vertex].dtype) }
}

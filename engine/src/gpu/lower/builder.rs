//! Builds one dispatch: a shader's description, side by side with the values of its params.

use wefter_shaders::{
    Address, Codec, Constant, Digit, Function, Input, Instruction, Kernel, Lanes, Param, Role, RowTeam, Team, Template,
    Type, Value,
};

use super::{
    Context, Dispatch, Parts, ScalarWord, Source,
    codec::{codec, compute_type},
    expression::{Expression, Shift},
};
use crate::{DType, graph::Op, layout::Layout};

/// The widest grid that WebGPU promises.
const MAX_GRID_WIDTH: usize = 65_535;

/// How a template calls one of its functions.
#[derive(Clone)]
pub(super) struct Call {
    pub name: &'static str,
    pub extents: Vec<usize>,
    /// The coordinate that quads run along, and whether they start at multiples of four.
    pub along: usize,
    pub aligned: bool,
    /// For each coordinate, whether going past its extent has to give padding.
    pub guarded: Vec<bool>,
    pub padding: &'static str,
    pub team: Option<RowTeam>,
    /// Whether it gives float16, for matrix units.
    pub is_half: bool,
}

impl Call {
    /// Aligned quads along the last coordinate, and zeros past every extent.
    pub fn new(name: &'static str, extents: &[usize]) -> Self {
        let (along, guarded) = (extents.len() - 1, vec![true; extents.len()]);
        Self {
            name,
            extents: extents.to_vec(),
            along,
            aligned: true,
            guarded,
            padding: "add",
            team: None,
            is_half: false,
        }
    }

    /// Guards only the given coordinate, if any.
    pub fn guarding(mut self, coordinate: Option<usize>) -> Self {
        self.guarded.iter_mut().enumerate().for_each(|(index, guarded)| *guarded = Some(index) == coordinate);
        self
    }
}

pub(super) struct Builder<'a> {
    pub context: Context<'a>,
    shader: Kernel,
    params: Vec<u32>,
    scalars: Vec<ScalarWord>,
    inputs: Vec<Source>,
    output: Source,
    /// A vertex that is read from the output buffer.
    pub in_place: Option<usize>,
}

impl<'a> Builder<'a> {
    pub fn new(context: Context<'a>, template: Template, threads: usize, element: DType) -> Self {
        let shader = Kernel {
            template,
            element: compute_type(element),
            constants: vec![("THREADS", Constant::Number(threads as u32))],
            params: Vec::new(),
            inputs: Vec::new(),
            output: codec(context.graph[context.fused.root].dtype),
            functions: Vec::new(),
            teams: Vec::new(),
            subgroup: 1,
            hardware_f64: context.capabilities.hardware_f64,
        };
        Self {
            context,
            shader,
            params: Vec::new(),
            scalars: Vec::new(),
            inputs: Vec::new(),
            output: Source::Output,
            in_place: None,
        }
    }

    pub fn numbers<const N: usize>(&mut self, constants: [(&'static str, usize); N]) {
        self.shader.constants.extend(constants.map(|(name, value)| (name, Constant::Number(value as u32))));
    }

    pub fn flags<const N: usize>(&mut self, constants: [(&'static str, bool); N]) {
        self.shader.constants.extend(constants.map(|(name, value)| (name, Constant::Flag(value))));
    }

    /// Adds params that the template names.
    pub fn params<const N: usize>(&mut self, params: [(&'static str, usize); N]) {
        for (name, value) in params {
            self.shader.params.push(Param { name, number: None });
            self.params.push(value as u32);
        }
    }

    pub fn parts(&mut self, parts: Parts) {
        self.params([("parts", parts.count), ("span", parts.span)]);
    }

    /// Adds a param for generated code. A negative value wraps, as the shader's addresses do.
    pub fn param(&mut self, name: &'static str, value: isize) -> Param {
        let param = Param { name, number: Some(self.params.len() as u16) };
        self.shader.params.push(param);
        self.params.push(value as u32);
        param
    }

    /// The params that hold the scalar of `vertex` at each run.
    pub fn scalar(&mut self, vertex: usize, words: usize) -> Vec<Param> {
        self.scalars.extend((0..words).map(|word| ScalarWord { param: self.params.len() + word, vertex, word }));
        (0..words).map(|_| self.param("scalar", 0)).collect()
    }

    /// Numbers the threads by subgroup, and lets teams use shuffles.
    pub fn use_subgroups(&mut self) {
        self.shader.subgroup = self.context.capabilities.subgroup;
    }

    pub fn team(&mut self, name: &'static str, combine: &'static str, threads: usize, spacing: usize) {
        self.use_subgroups();
        self.shader.teams.push(Team {
            name,
            ty: self.shader.element,
            combine,
            threads: threads as u32,
            spacing: spacing as u32,
        });
    }

    /// The index of the input that reads `source` through `codec`.
    pub fn input(&mut self, source: Source, codec: Codec) -> usize {
        let input = Input { codec, in_place: self.in_place.map(Source::Vertex) == Some(source) };
        self.inputs.iter().zip(&self.shader.inputs).position(|known| known == (&source, &input)).unwrap_or_else(|| {
            self.inputs.push(source);
            self.shader.inputs.push(input);
            self.inputs.len() - 1
        })
    }

    /// The address that `walk` gives the coordinates of `call`.
    pub fn address(&mut self, call: &Call, walk: &Layout, shift: Option<Shift>) -> Address {
        let groups = walk.split(&call.extents).expect("a walk splits into the extents of its site");
        let group = &groups[call.along];
        // Whether a quad stays within the innermost axis, and what moves the start of that axis.
        let is_straight = call.aligned && (group.rank() == 1 || group.shape.last().is_some_and(|size| size % 4 == 0));
        let others = groups
            .iter()
            .enumerate()
            .flat_map(|(index, group)| group.strides.iter().rev().skip(usize::from(index == call.along)));
        let mut moves = others.copied().chain([walk.offset as isize]).chain(shift.map(|shift| shift.stride));
        let lanes = match group.inner_stride() {
            _ if shift.is_some_and(|shift| shift.varies) => Lanes::Each,
            0 if is_straight || group.rank() <= 1 => Lanes::Same,
            1 if is_straight && moves.all(|distance| distance % 4 == 0) => Lanes::Packed,
            _ => Lanes::Each,
        };
        let offset = self.param("offset", walk.offset as isize);
        let coordinates = groups.iter().map(|group| self.digits(group)).collect();
        Address {
            offset,
            coordinates,
            shift: shift.map(|shift| (shift.value, self.param("stride", shift.stride))),
            lanes,
        }
    }

    /// An extent of 1 gets a digit too, so that it needs no shader of its own.
    fn digits(&mut self, group: &Layout) -> Vec<Digit> {
        let mut digits = Vec::new();
        for (size, stride) in group.axes().skip(1).rev() {
            digits.push(Digit { size: Some(self.param("size", size as isize)), stride: self.param("stride", stride) });
        }
        digits.push(Digit { size: None, stride: self.param("stride", group.strides.first().copied().unwrap_or(0)) });
        digits
    }

    fn function(&mut self, call: &Call, values: Vec<Value>, result: usize, role: Role) {
        let bound = |(&extent, &guarded): (&usize, &bool)| guarded.then(|| self.param("extent", extent as isize));
        let bounds = call.extents.iter().zip(&call.guarded).map(bound).collect();
        if values.iter().any(|value| matches!(value.instruction, Instruction::Reduce(..))) {
            self.use_subgroups();
        }
        self.shader.functions.push(Function {
            name: call.name,
            bounds,
            along: call.along,
            values,
            result,
            role,
            team: call.team,
        });
    }

    /// Adds the function that gives a site's value.
    pub fn operand(&mut self, call: &Call, site: usize) {
        self.term(call, self.context.fused.sites[site].result);
    }

    /// Adds the function that gives one term of a site.
    pub fn term(&mut self, call: &Call, term: usize) {
        let mut expression = Expression::new(self, call, &[term], None);
        let result = if call.is_half { expression.half_of(term) } else { expression.value_of(term) };
        self.function(call, expression.values, result, Role::Operand { padding: call.padding });
    }

    /// Adds `name(code)`, whose first lane is the float32 that a code of `dtype` stands for.
    pub fn code_values(&mut self, name: &'static str, dtype: DType) {
        let (call, ty) = (Call::new(name, &[1 << dtype.bits()]).guarding(None), compute_type(dtype));
        let address = self.address(&call, &Layout::dense(&call.extents), None);
        let convert = |ty, name, value| Instruction::Call { ty, name, args: vec![value], checks: false };
        let steps = [
            (Type::I32, Instruction::Position(address)),
            (Type::U32, convert(Type::I32, "to_u32", 0)),
            (ty, Instruction::Decode(codec(dtype), 1)),
            (Type::F32, convert(ty, "to_f32", 2)),
        ];
        let values = steps.map(|(ty, instruction)| Value { ty, varies: false, instruction });
        self.function(&call, values.into(), if ty == Type::F32 { 2 } else { 3 }, Role::Operand { padding: "add" });
    }

    /// Adds a function that only reads a buffer.
    pub fn plain_operand(&mut self, call: &Call, source: Source, codec: Codec, walk: &Layout) {
        let address = self.address(call, walk, None);
        let load = Value {
            ty: codec.compute,
            varies: address.lanes != Lanes::Same,
            instruction: Instruction::Load(self.input(source, codec), address),
        };
        self.function(call, vec![load], 0, Role::Operand { padding: call.padding });
    }

    /// Adds the function that computes and stores the kernel's result. The template supplies the
    /// value of the core, or of the term `supplied`.
    pub fn store(&mut self, call: &Call, supplied: Option<usize>) {
        let Context { graph, fused, .. } = self.context;
        let results: Vec<usize> = [fused.sites[0].result].into_iter().chain(fused.start).collect();
        let expression = Expression::new(self, call, &results, supplied);
        let mut address = match &graph[fused.root].op {
            Op::Update { region, stride } => {
                self.address(call, region, fused.start.map(|start| expression.shift(start, *stride)))
            }
            _ => self.address(call, &Layout::dense(&call.extents), None),
        };
        // A packed store writes all four lanes. Past the end of a new buffer that lands in padding.
        let overruns = fused.target.is_some() && !call.extents[call.along].is_multiple_of(4);
        if overruns || address.lanes == Lanes::Same {
            address.lanes = Lanes::Each;
        }
        let result = expression.value_of(fused.sites[0].result);
        self.function(call, expression.values, result, Role::Store(address));
    }

    /// Adds `store(position, count, quad)` for a core whose results come in rows of `width`, and in
    /// `parts` partial results of `len` each. Where there are several, they go to scratch.
    pub fn store_core(&mut self, width: Option<usize>, len: usize, parts: usize) {
        let mut call = Call::new("store", &[len * parts]).guarding(None);
        call.aligned = width.is_some_and(|width| width % 4 == 0 || width == len * parts);
        if parts == 1 {
            return self.store(&call, None);
        }
        let ty = self.shader.element;
        (self.output, self.shader.output) = (Source::Scratch, Codec::plain(ty));
        let address = self.address(&call, &Layout::dense(&call.extents), None);
        self.function(
            &call,
            vec![Value { ty, varies: true, instruction: Instruction::Argument }],
            0,
            Role::Store(address),
        );
    }

    pub fn finish(mut self, groups: usize, work: u64) -> Dispatch {
        let height = groups.div_ceil(MAX_GRID_WIDTH);
        let width = groups.div_ceil(height);
        self.params([("groups", groups), ("grid_width", width), ("zero", 0)]);
        let status_word = self.shader.checks_indices().then_some(self.params.len());
        if status_word.is_some() {
            self.params([("status_slot", 0)]);
        }
        let bound =
            self.inputs.iter().zip(&self.shader.inputs).filter(|(_, input)| !input.in_place).map(|(&source, _)| source);
        let buffers = [self.output].into_iter().chain(bound).collect();
        Dispatch {
            shader: self.shader,
            buffers,
            params: self.params,
            scalars: self.scalars,
            status_word,
            grid: [width as u32, height as u32],
            work,
        }
    }
}

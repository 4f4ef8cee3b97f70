//! Writes a fused expression as WGSL.

use crate::{Address, Function, Instruction, Lanes, Role, RowTeam, Team, emit};

pub(crate) fn write(text: &mut String, function: &Function, subgroup: u32) {
    let writer = Writer { function, held: held(function) };
    for (index, value) in function.values.iter().enumerate() {
        if let Instruction::Position(address) | Instruction::Load(_, address) = &value.instruction {
            writer.address(text, index, address);
        }
    }
    if let Some(team) = function.team {
        writer.prepare(text, team, subgroup);
    }
    match &function.role {
        Role::Operand { padding } => writer.operand(text, function.name, function.result, padding),
        Role::Store(address) => writer.store(text, address),
    }
}

/// Marks `targets` and what they are computed from, without looking behind the values in `known`.
fn needed(function: &Function, targets: &[usize], known: &[bool]) -> Vec<bool> {
    let mut needed = vec![false; function.values.len()];
    targets.iter().for_each(|&target| needed[target] = true);
    for (index, value) in function.values.iter().enumerate().rev() {
        if needed[index] && !known[index] {
            value.instruction.operands().into_iter().for_each(|operand| needed[operand] = true);
        }
    }
    needed
}

/// The position, combining function and terms of each reduction.
fn reductions(function: &Function) -> impl Iterator<Item = (usize, &'static str, usize)> {
    function.values.iter().enumerate().filter_map(|(index, value)| match value.instruction {
        Instruction::Reduce(combine, terms) => Some((index, combine, terms)),
        _ => None,
    })
}

/// The loads that stay in registers from one sweep over the row to the next.
fn held(function: &Function) -> Vec<bool> {
    let none = vec![false; function.values.len()];
    if !function.team.is_some_and(|team| team.holds) {
        return none;
    }
    let terms: Vec<usize> = reductions(function).map(|(_, _, terms)| terms).collect();
    let values = function.values.iter().zip(needed(function, &terms, &none));
    let is_plain_load =
        |instruction: &Instruction| matches!(instruction, Instruction::Load(_, Address { shift: None, .. }));
    values.map(|(value, needed)| needed && value.varies && is_plain_load(&value.instruction)).collect()
}

struct Writer<'a> {
    function: &'a Function,
    held: Vec<bool>,
}

impl Writer<'_> {
    /// Joins what `each` makes of every coordinate's number.
    fn coordinates(&self, each: impl Fn(usize) -> String) -> String {
        (0..self.function.bounds.len()).map(each).collect::<Vec<_>>().join(", ")
    }

    fn lane(&self, index: usize, lane: u32) -> String {
        if self.function.values[index].varies { format!("v{index}[{lane}]") } else { format!("v{index}") }
    }

    fn quad(&self, index: usize) -> String {
        let value = &self.function.values[index];
        if value.varies { format!("v{index}") } else { value.ty.quad_of(|_| format!("v{index}")) }
    }

    fn address(&self, text: &mut String, label: impl std::fmt::Display, address: &Address) {
        let mut sum = address.offset.to_string();
        for (coordinate, digits) in address.coordinates.iter().enumerate() {
            let mut rest = format!("c{coordinate}");
            for digit in digits {
                match digit.size {
                    Some(size) => {
                        sum += &format!(" + {rest} % {size} * {}", digit.stride);
                        rest += &format!(" / {size}");
                    }
                    None => sum += &format!(" + {rest} * {}", digit.stride),
                }
            }
        }
        let (name, parameters) = (self.function.name, self.coordinates(|c| format!("c{c}: u32")));
        emit!(text, "fn {name}_at_{label}({parameters}) -> u32 {{\n    return {sum};\n}}\n");
    }

    /// The position of one lane.
    fn at(&self, label: impl std::fmt::Display, address: &Address, lane: u32) -> String {
        let Function { name, along, .. } = self.function;
        let arguments =
            self.coordinates(|c| if c == *along && lane > 0 { format!("c{c} + {lane}u") } else { format!("c{c}") });
        let shift = address.shift.map(|(value, stride)| format!(" + u32({}) * {stride}", self.lane(value, lane)));
        format!("{name}_at_{label}({arguments}){}", shift.unwrap_or_default())
    }

    fn value(&self, index: usize) -> String {
        let (name, value) = (self.function.name, &self.function.values[index]);
        let lanes = |lane: &dyn Fn(u32) -> String| if value.varies { value.ty.quad_of(lane) } else { lane(0) };
        match &value.instruction {
            _ if self.held[index] => format!("{name}_held_{index}[chunk]"),
            Instruction::Argument => "computed".to_owned(),
            Instruction::Scalar(words) => match words[..] {
                [low, high] => format!("vec2u({low}, {high})"),
                _ => format!("{}_decode({})", value.ty, words[0]),
            },
            Instruction::Encode(codec, arg) => {
                lanes(&|lane| format!("{}_encode({})", codec.name, self.lane(*arg, lane)))
            }
            Instruction::Decode(codec, arg) => {
                lanes(&|lane| format!("{}_decode({})", codec.name, self.lane(*arg, lane)))
            }
            Instruction::Position(address) => lanes(&|lane| format!("i32({})", self.at(index, address, lane))),
            Instruction::Load(input, address) if address.lanes == Lanes::Packed => {
                format!("read_quad_{input}({})", self.at(index, address, 0))
            }
            Instruction::Load(input, address) => {
                lanes(&|lane| format!("read_{input}({})", self.at(index, address, lane)))
            }
            Instruction::Call { ty, name, args, checks } => lanes(&|lane| {
                let args =
                    args.iter().map(|&arg| self.lane(arg, lane)).chain(checks.then(|| format!("count > {lane}u")));
                format!("{ty}_{name}({})", args.collect::<Vec<_>>().join(", "))
            }),
            Instruction::Reduce(..) => format!("{name}_reduced_{index}"),
        }
    }

    fn body(&self, text: &mut String, targets: &[usize]) {
        let needed = needed(self.function, targets, &self.held);
        (0..needed.len())
            .filter(|&index| needed[index])
            .for_each(|index| emit!(text, "    let v{index} = {};", self.value(index)));
    }

    fn operand(&self, text: &mut String, name: &str, result: usize, padding: &str) {
        let Function { bounds, along, .. } = self.function;
        let ty = self.function.values[result].ty;
        let bounded = || bounds.iter().enumerate().filter_map(|(c, bound)| Some((c, (*bound)?)));
        let parameters = self.coordinates(|c| format!("{}{c}: u32", if bounds[c].is_some() { "any" } else { "c" }));
        emit!(text, "fn {name}({parameters}) -> {} {{", ty.quad());
        // No branch guards the loads, so that the compiler can have several in flight.
        let inside: Vec<String> = bounded().map(|(c, bound)| format!("(any{c} < {bound})")).collect();
        if inside.is_empty() {
            emit!(text, "    let count = 4u;");
            self.body(text, &[result]);
            return emit!(text, "    return {};\n}}\n", self.quad(result));
        }
        let left = bounds[*along].map_or("4u".to_owned(), |bound| format!("{bound} - any{along}"));
        emit!(text, "    let count = select(0u, {left}, {});", inside.join(" & "));
        bounded().for_each(|(c, bound)| emit!(text, "    let c{c} = min(any{c}, {bound} - 1u);"));
        self.body(text, &[result]);
        emit!(text, "    let padding = {ty}_{padding}_identity();");
        let padded = ty.quad_of(|lane| format!("{ty}_select(count > {lane}u, {}, padding)", self.lane(result, lane)));
        emit!(text, "    return {padded};\n}}\n");
    }

    fn store(&self, text: &mut String, address: &Address) {
        let Function { name, values, result, .. } = self.function;
        self.address(text, "out", address);
        let argument = values.iter().find(|value| value.instruction == Instruction::Argument);
        let argument = argument.map(|value| format!(", computed: {}", value.ty.quad())).unwrap_or_default();
        emit!(text, "fn {name}({}, count: u32{argument}) {{", self.coordinates(|c| format!("c{c}: u32")));
        let targets: Vec<usize> = address.shift.iter().map(|&(value, _)| value).chain([*result]).collect();
        self.body(text, &targets);
        let is_wanted = |lane: u32| {
            let has_place = address.shift.map(|(value, _)| format!(" && {} >= 0", self.lane(value, lane)));
            format!("count > {lane}u{}", has_place.unwrap_or_default())
        };
        if address.lanes == Lanes::Packed {
            emit!(
                text,
                "    if {} {{ write_quad({}, {}); }}",
                is_wanted(0),
                self.at("out", address, 0),
                self.quad(*result)
            );
        } else {
            for lane in 0..4 {
                let (at, value) = (self.at("out", address, lane), self.lane(*result, lane));
                emit!(text, "    if {} {{ write_one({at}, {value}); }}", is_wanted(lane));
            }
        }
        emit!(text, "}}\n");
    }

    /// Writes `{name}_prepare`, which runs the row's reductions in order and keeps their results.
    fn prepare(&self, text: &mut String, team: RowTeam, subgroup: u32) {
        let Function { name, values, bounds, .. } = self.function;
        let RowTeam { threads, chunks, holds } = team;
        let columns = bounds[1].expect("a team knows the length of its row");
        let mut body = String::new();
        let sweep = |body: &mut String, indent: &str, statement: &dyn Fn(u32, String) -> String| {
            for chunk in 0..chunks {
                emit!(body, "{indent}{}", statement(chunk, format!("row, column + {}u", 4 * threads * chunk)));
            }
        };
        emit!(body, "    var column = thread % {threads}u * 4u;");

        let loader = Writer { function: self.function, held: vec![false; values.len()] };
        for index in (0..values.len()).filter(|&index| self.held[index]) {
            emit!(text, "var<private> {name}_held_{index}: array<{}, {chunks}>;\n", values[index].ty.quad());
            loader.operand(text, &format!("{name}_load_{index}"), index, "add");
            sweep(&mut body, "    ", &|chunk, at| format!("{name}_held_{index}[{chunk}] = {name}_load_{index}({at});"));
        }
        for (index, combine, terms) in reductions(self.function) {
            let (ty, team, total) = (values[index].ty, format!("{name}_team_{index}"), format!("total_{index}"));
            emit!(text, "var<private> {name}_reduced_{index}: {};\n", ty.one());
            Team { name, ty, combine, threads, spacing: 1 }.write(text, &team, subgroup);
            self.operand(text, &format!("{name}_terms_{index}"), terms, combine);

            emit!(body, "    var {total} = {};", ty.quad_of(|_| format!("{team}_identity()")));
            let add = |at: String| format!("{total} = {team}_combine({total}, {name}_terms_{index}({at}));");
            if holds {
                sweep(&mut body, "    ", &|chunk, at| format!("chunk = {chunk}u; {}", add(at)));
            } else {
                let step = 4 * threads * chunks;
                emit!(body, "    for (column = thread % {threads}u * 4u; column < {columns}; column += {step}u) {{");
                sweep(&mut body, "        ", &|_, at| add(at));
                emit!(body, "    }}");
            }
            emit!(body, "    {name}_reduced_{index} = {team}_fold({total}, thread);");
        }
        emit!(text, "fn {name}_prepare(row: u32, thread: u32) {{\n{body}}}\n");
    }
}

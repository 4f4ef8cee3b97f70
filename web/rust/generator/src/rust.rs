//! Writes the dispatcher: the functions through which JavaScript calls every op.
//!
//! Arguments are decoded once for each signature, so another op of a known signature adds only a
//! function pointer to the module.

use crate::model::{Api, Choice, Member, Op, Options, Receiver, Type};

pub fn dispatcher(api: &Api) -> String {
    let (main, extra) = api.ops.split_at(api.ops.partition_point(|op| !op.is_extra));
    let decoders: String = api.options.iter().map(options).chain(api.choices.iter().map(choice)).collect();
    dispatch("dispatch", main, 0) + &dispatch("dispatch_extra", extra, main.len()) + &decoders
}

/// The function `name`, which runs `ops`. They are numbered from `first`.
fn dispatch(name: &str, ops: &[Op], mut first: usize) -> String {
    let mut arms = String::new();
    // A future's type is its op's own, so async ops cannot share a table.
    for ops in ops.chunk_by(|a, b| a.signature == b.signature && !a.signature.is_async) {
        arms += &arm(first, ops);
        first += ops.len();
    }
    format!(
        "pub fn {name}(op: usize, words: &mut Words<'_>) -> Result<JsValue> {{
    match op {{
{arms}        _ => unreachable!(),
    }}
}}
"
    )
}

/// Runs `ops`, which have one signature and are numbered from `first`.
fn arm(first: usize, ops: &[Op]) -> String {
    let signature = &ops[0].signature;
    let (owner, receiver) = match signature.receiver {
        Receiver::Tensor => ("Tensor", Some(("Tensor", "&"))),
        Receiver::OwnedTensor => ("Tensor", Some(("Tensor", ""))),
        Receiver::Device => ("Device", Some(("Device", "&"))),
        Receiver::None => ("Tensor", None),
    };
    let (mut body, mut names, mut types, mut values) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    if let Some((ty, borrow)) = receiver {
        body.push(format!("let this: {ty} = words.take();"));
        names.push("this".to_owned());
        types.push(format!("{borrow}{ty}"));
        values.push(format!("{borrow}this"));
    }
    for (position, ty) in signature.parameters.iter().enumerate() {
        let name = format!("a{position}");
        body.push(format!("let {name}: {} = words.take();", spell(ty, true)));
        types.push(spell(ty, false));
        values.push(lend(ty, &name));
        names.push(name);
    }
    if let Some(axes) = signature.reduced_axes() {
        body.push(format!("let a{axes} = if words.take() {{ keep(a{axes}) }} else {{ a{axes} }};"));
    }
    let [names, types, values] = [names, types, values].map(|list| list.join(", "));
    if signature.is_async {
        let name = &ops[0].name;
        body.push(format!("Ok(promise(async move {{ {owner}::{name}({values}).await.map(Output::into_js) }}))"));
    } else {
        let calls: String =
            ops.iter().map(|op| format!("\n                |{names}| {owner}::{}({names}),", op.name)).collect();
        let output = spell(&signature.output, true);
        body.push(format!("const OPS: &[fn({types}) -> Result<{output}>] = &[{calls}\n            ];"));
        body.push(format!("OPS[op - {first}]({values}).map(Output::into_js)"));
    }
    let (last, body) = (first + ops.len() - 1, body.join("\n            "));
    format!("        {first}..={last} => {{\n            {body}\n        }}\n")
}

/// The type as the op takes it or, if `owned`, as it is decoded.
fn spell(ty: &Type, owned: bool) -> String {
    let of = |ty: &Type| spell(ty, owned);
    match ty {
        _ if owned && ty.is("str") => "String".to_owned(),
        Type::Leaf(leaf) => leaf.rust.to_owned(),
        Type::Options(name) | Type::Choice(name) => format!("wefter_engine::{name}"),
        Type::Reference(target) if owned => of(target),
        Type::Reference(target) => format!("&{}", of(target)),
        Type::Option(item) => format!("Option<{}>", of(item)),
        Type::Slice(item) if !owned => format!("[{}]", of(item)),
        Type::Slice(item) | Type::Vec(item) => format!("Vec<{}>", of(item)),
        Type::Array(item, len) => format!("[{}; {len}]", of(item)),
        Type::Tuple(items) => format!("({})", items.iter().map(of).collect::<Vec<_>>().join(", ")),
    }
}

/// The expression that turns the decoded `name` into what the op takes.
fn lend(ty: &Type, name: &str) -> String {
    match ty {
        Type::Reference(target) => match &**target {
            Type::Slice(item) if matches!(**item, Type::Reference(_)) => format!("&{name}.iter().collect::<Vec<_>>()"),
            _ => format!("&{name}"),
        },
        Type::Option(item) => match &**item {
            Type::Reference(target) if matches!(**target, Type::Slice(_)) => format!("{name}.as_deref()"),
            Type::Reference(_) => format!("{name}.as_ref()"),
            _ => name.to_owned(),
        },
        _ => name.to_owned(),
    }
}

fn options(Options { name, fields, .. }: &Options) -> String {
    let names = fields.iter().map(|(field, _)| &field.name);
    let fields: String = names.map(|field| format!("        words.replace(&mut options.{field});\n")).collect();
    decoder(name, &format!("let mut options = Self::default();\n{fields}        options"))
}

fn choice(Choice { name, variants, .. }: &Choice) -> String {
    let arm = |(position, variant): (usize, &Member)| format!("{position} => Self::{}, ", variant.name);
    let arms: String = variants.iter().enumerate().map(arm).collect();
    decoder(name, &format!("match words.take::<usize>() {{ {arms}_ => unreachable!() }}"))
}

fn decoder(name: &str, body: &str) -> String {
    format!(
        "
impl Decode for wefter_engine::{name} {{
    fn decode(words: &mut Words<'_>) -> Self {{
        {body}
    }}
}}
"
    )
}

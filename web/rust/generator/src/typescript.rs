//! Writes the op table, from which the package builds its methods, and their types.

use heck::{ToLowerCamelCase, ToSnakeCase};

use crate::{
    docs::comment,
    model::{Api, Choice, Member, Op, Options, Receiver, Type},
};

/// The arguments that JavaScript may leave out although Rust, which has no such thing, asks for
/// them: the op (`*` for any), the parameter, and its value. [`Parameter::new`] has the rules by type.
const DEFAULTS: &[(&str, &str, &str)] = &[
    ("*", "ddof", "0"),
    ("*", "diagonal", "0"),
    ("arange", "step", "1"),
    ("chunk", "axis", "0"),
    ("pack_tiles", "padding", "0"),
    ("compact", "fill", "0"),
    ("unbind", "axis", "0"),
    ("concat", "axis", "0"),
    ("split", "axis", "0"),
    ("stack", "axis", "0"),
    ("softmax", "axis", "-1"),
    ("log_softmax", "axis", "-1"),
    ("layer_norm", "eps", "1e-5"),
    ("rms_norm", "eps", "1e-5"),
    ("elu", "alpha", "1"),
    ("leaky_relu", "slope", "0.01"),
    ("celu", "alpha", "1"),
    ("hardshrink", "threshold", "0.5"),
    ("softplus_with", "threshold", "20"),
    ("huber_loss", "delta", "1"),
    ("batch_norm_training", "momentum", "0.1"),
    ("uniform", "low", "0"),
    ("uniform", "high", "1"),
    ("uniform", "dtype", r#""float32""#),
    ("normal", "mean", "0"),
    ("normal", "std", "1"),
    ("normal", "dtype", r#""float32""#),
    ("randint", "dtype", r#""int32""#),
    ("split_key", "count", "2"),
];

/// Words that Rust allows as a parameter's name and JavaScript does not.
const RESERVED: &[&str] = &["case", "class", "default", "delete", "function", "new", "switch", "var", "with"];

const UPDATE_NOTE: &str =
    "The tensor stays usable. Dispose of it before the result is computed, and it is updated in place.";

pub fn ops(api: &Api) -> String {
    let declare = |receivers: &[Receiver], declaration: &dyn Fn(&Op, String) -> String| -> String {
        let ops = api.ops.iter().filter(|op| receivers.contains(&op.signature.receiver));
        ops.map(|op| declaration(op, camel(&op.name))).collect()
    };
    let method = |op: &Op, name: String| format!("{}  {name}{};\n", docs(api, op, "  "), call(api, op, ":"));
    let function = |op: &Op, name: String| {
        let (docs, ty) = (docs(api, op, ""), call(api, op, " =>"));
        format!("{docs}export const {name} = functions.{name} as {ty};\n")
    };
    let types: String = api.choices.iter().map(union).chain(api.options.iter().map(interface)).collect();
    let rows: String = api.ops.iter().map(|op| row(api, op)).collect();
    let first_extra = api.ops.partition_point(|op| !op.is_extra);
    let tensor = declare(&[Receiver::Tensor, Receiver::OwnedTensor], &method);
    let device = declare(&[Receiver::Device], &method);
    let functions = declare(&[Receiver::Device, Receiver::None], &function);
    format!(
        r#"import {{ bind }} from "../bind.js";
import type {{ DType }} from "../dtype.js";
import * as encode from "../encode.js";
import type {{ Tensor }} from "../tensor.js";

const functions = bind([
{rows}], {first_extra});

{types}/** The ops of a tensor. Each checks its operands at once, and computes nothing until a result is needed. */
export interface TensorOps {{
{tensor}}}

/** The ops that make a tensor on a device. Each is also a function, on the device of `init`. */
export interface DeviceOps {{
{device}}}

{functions}"#
    )
}

/// The types that follow from the rest of the engine.
pub fn engine(error_kind: &Choice, stats: &[Member]) -> String {
    let names: Vec<String> = stats.iter().map(|stat| format!("{:?}", camel(&stat.name))).collect();
    let field =
        |stat: &Member| format!("{}  readonly {}: number;\n", comment(&stat.docs, &[], "  "), camel(&stat.name));
    let kinds: Vec<String> = error_kind.variants.iter().map(|kind| format!("{:?}", kind.name)).collect();
    let meanings: Vec<String> =
        error_kind.variants.iter().map(|kind| format!("- `{}`: {}", kind.name, kind.docs)).collect();
    format!(
        "{}export type ErrorKind = {};\n\nexport const COUNTERS = [{}] as const;\n\nexport interface Counters {{\n{}}}\n",
        comment(&error_kind.docs, &meanings, ""),
        kinds.join(" | "),
        names.join(", "),
        stats.iter().map(field).collect::<String>(),
    )
}

struct Parameter {
    name: String,
    ty: String,
    encoder: String,
    /// What stands in for a missing argument.
    default: Option<String>,
    /// Whether the encoder itself takes `undefined`.
    may_be_absent: bool,
}

impl Parameter {
    fn new(api: &Api, op: &Op, name: &str, ty: &Type) -> Self {
        let listed = DEFAULTS.iter().find(|(owner, known, _)| (*owner == "*" || *owner == op.name) && *known == name);
        let default = match ty {
            Type::Option(_) => None,
            Type::Choice(name) => {
                let choice = find_choice(api, name);
                choice.default.map(|position| literal(&choice.variants[position]))
            }
            _ if ty.is("bool") => Some("false".to_owned()),
            _ if ty.is("DType") && op.signature.receiver == Receiver::Device => Some(r#""float32""#.to_owned()),
            _ => listed.map(|(.., value)| (*value).to_owned()),
        };
        let target = if let Type::Reference(target) = ty { target } else { ty };
        let may_be_absent = matches!(target, Type::Option(_) | Type::Options(_)) || ty.is("Axes");
        let name = camel(name) + if RESERVED.contains(&name) { "_" } else { "" };
        Self { name, ty: spell(ty, "readonly "), encoder: encoder(api, ty), default, may_be_absent }
    }

    fn keep_dims() -> Self {
        let [name, ty, encoder, default] = ["keepDims", "boolean", "encode.boolean", "false"].map(str::to_owned);
        Self { name, ty, encoder, default: Some(default), may_be_absent: false }
    }

    fn is_optional(&self) -> bool {
        self.may_be_absent || self.default.is_some()
    }
}

fn parameters(api: &Api, op: &Op) -> Vec<Parameter> {
    let declared = op.parameter_names.iter().zip(&op.signature.parameters);
    let keep_dims = op.signature.reduced_axes().map(|_| Parameter::keep_dims());
    declared.map(|(name, ty)| Parameter::new(api, op, name, ty)).chain(keep_dims).collect()
}

/// The op's row of the table that `bind` takes.
fn row(api: &Api, op: &Op) -> String {
    let receiver = match op.signature.receiver {
        Receiver::Tensor | Receiver::OwnedTensor => "tensor",
        Receiver::Device => "device",
        Receiver::None => "none",
    };
    let field = |Parameter { name, encoder, default, .. }| match default {
        Some(default) => format!("{name}: encode.orElse({encoder}, {default})"),
        None => format!("{name}: {encoder}"),
    };
    let fields: Vec<String> = parameters(api, op).into_iter().map(field).collect();
    format!("  [{:?}, {receiver:?}, {{ {} }}],\n", camel(&op.name), fields.join(", "))
}

fn docs(api: &Api, op: &Op, indent: &str) -> String {
    let note = |Parameter { name, ty, default, .. }| match (&*name, default) {
        ("keepDims", _) => Some("@param keepDims - Leaves the reduced axes in the result, with size 1.".to_owned()),
        (_, Some(default)) => Some(format!("@param {name} - By default `{default}`.")),
        _ => (ty == "encode.Axes").then(|| format!("@param {name} - By default all of them.")),
    };
    let update = (op.signature.receiver == Receiver::OwnedTensor).then(|| UPDATE_NOTE.to_owned());
    let extra = op.is_extra.then(|| r#"@remarks In a browser, it needs `import "wefter/full"`."#.to_owned());
    let notes: Vec<String> =
        update.into_iter().chain(extra).chain(parameters(api, op).into_iter().filter_map(note)).collect();
    comment(&op.docs, &notes, indent)
}

/// The parameter list, `separator`, and the result's type.
fn call(api: &Api, op: &Op, separator: &str) -> String {
    let parameters = parameters(api, op);
    let required = parameters.iter().rposition(|parameter| !parameter.is_optional()).map_or(0, |last| last + 1);
    let declare = |(position, parameter): (usize, &Parameter)| {
        let Parameter { name, ty, .. } = parameter;
        match (position < required, parameter.is_optional()) {
            (false, _) => format!("{name}?: {ty}"),
            (true, true) => format!("{name}: {ty} | undefined"),
            (true, false) => format!("{name}: {ty}"),
        }
    };
    let list: Vec<String> = parameters.iter().enumerate().map(declare).collect();
    let output = spell(&op.signature.output, "");
    let output = if op.signature.is_async { format!("Promise<{output}>") } else { output };
    format!("({}){separator} {output}", list.join(", "))
}

/// The type in TypeScript, with `modifier` before each array.
fn spell(ty: &Type, modifier: &str) -> String {
    let of = |ty: &Type| spell(ty, modifier);
    match ty {
        Type::Leaf(leaf) => leaf.typescript.to_owned(),
        Type::Options(name) => interface_name(name),
        Type::Choice(name) => name.clone(),
        Type::Reference(target) => of(target),
        Type::Option(item) => format!("{} | null", of(item)),
        Type::Slice(item) | Type::Vec(item) if of(item).contains(' ') => format!("{modifier}({})[]", of(item)),
        Type::Slice(item) | Type::Vec(item) => format!("{modifier}{}[]", of(item)),
        Type::Array(item, len) => of(&Type::Tuple(vec![(**item).clone(); *len])),
        Type::Tuple(items) => format!("{modifier}[{}]", items.iter().map(of).collect::<Vec<_>>().join(", ")),
    }
}

fn encoder(api: &Api, ty: &Type) -> String {
    let of = |ty: &Type| encoder(api, ty);
    let combine = |combinator: &str, parts: Vec<String>| format!("encode.{combinator}({})", parts.join(", "));
    match ty {
        Type::Leaf(leaf) => format!("encode.{}", leaf.encoder),
        Type::Options(name) => {
            let options = api.options.iter().find(|options| options.name == *name).expect("it was parsed");
            let field = |(field, ty): &(Member, Type)| {
                let encoder = if is_sizes(ty) { combine("oneOrMore", vec![of(ty)]) } else { of(ty) };
                format!("{}: {encoder}", camel(&field.name))
            };
            format!("encode.options({{ {} }})", options.fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        Type::Choice(name) => combine("choice", find_choice(api, name).variants.iter().map(literal).collect()),
        Type::Reference(target) => of(target),
        Type::Option(item) => combine("optional", vec![of(item)]),
        Type::Slice(item) | Type::Vec(item) => combine("list", vec![of(item)]),
        Type::Array(item, len) => combine("tuple", vec![of(item); *len]),
        Type::Tuple(items) => combine("tuple", items.iter().map(of).collect()),
    }
}

/// Whether an option is a list of sizes, such as a stride, for which one number will do.
fn is_sizes(ty: &Type) -> bool {
    matches!(ty, Type::Vec(item) if item.is("usize"))
}

fn interface(Options { name, docs, fields }: &Options) -> String {
    let field = |(Member { name, docs }, ty): &(Member, Type)| {
        let spelled = [if is_sizes(ty) { "number | " } else { "" }, &spell(ty, "readonly ")].concat();
        format!("{}  readonly {}?: {spelled} | undefined;\n", comment(docs, &[], "  "), camel(name))
    };
    let fields: String = fields.iter().map(field).collect();
    format!("{}export interface {} {{\n{fields}}}\n\n", comment(docs, &[], ""), interface_name(name))
}

fn interface_name(name: &str) -> String {
    format!("{}Options", name.trim_end_matches("Options"))
}

fn union(Choice { name, docs, variants, .. }: &Choice) -> String {
    let meanings = variants.iter().map(|variant| format!("\n- {}: {}", literal(variant), variant.docs));
    let docs = comment(&format!("{docs}{}", meanings.collect::<String>()), &[], "");
    format!("{docs}export type {name} = {};\n\n", variants.iter().map(literal).collect::<Vec<_>>().join(" | "))
}

fn find_choice<'a>(api: &'a Api, name: &str) -> &'a Choice {
    api.choices.iter().find(|choice| choice.name == name).expect("it was parsed")
}

/// The string that stands for a variant, spelled as dtypes are.
fn literal(variant: &Member) -> String {
    format!("{:?}", variant.name.to_snake_case())
}

fn camel(name: &str) -> String {
    name.trim_start_matches("r#").to_lower_camel_case()
}

#[cfg(test)]
mod tests {
    use anyhow::Result;

    fn bind(source: &str) -> Result<String> {
        Ok(super::ops(&crate::parse::api(&syn::parse_file(source)?.items, usize::MAX)?))
    }

    #[test]
    fn every_kind_of_signature_has_a_typescript_form() -> Result<()> {
        let text = bind(
            "pub enum PadMode { #[default] Constant, EdgeValue }
            pub struct Window { pub step_sizes: Vec<usize>, pub mode: Option<PadMode> }
            impl Tensor {
                pub fn pad(&self, widths: &[(usize, usize)], mode: PadMode) -> Result<Tensor> {}
                pub fn pool(&self, window: &Window, crop: &[[isize; 2]]) -> Result<(Tensor, Tensor)> {}
                pub fn non_zero(&self) -> impl Future<Output = Result<Tensor>> + Send + use<> {}
                pub(crate) fn hidden(&self, f: fn()) {}
            }",
        )?;
        for expected in [
            r#"export type PadMode = "constant" | "edge_value";"#,
            "readonly stepSizes?: number | readonly number[] | undefined;",
            "pad(widths: readonly (readonly [number, number])[], mode?: PadMode): Tensor;",
            r#"mode: encode.orElse(encode.choice("constant", "edge_value"), "constant")"#,
            "pool(window: WindowOptions | undefined, crop: readonly (readonly [number, number])[]): [Tensor, Tensor];",
            "nonZero(): Promise<Tensor>;",
        ] {
            assert!(text.contains(expected), "{expected} is not in\n{text}");
        }
        assert!(!text.contains("hidden"));
        Ok(())
    }

    #[test]
    fn a_signature_that_cannot_be_bound_is_an_error_that_names_the_op() {
        for (op, cause) in [
            ("pub fn odd(&self, name: &Path) -> Result<Tensor> {}", "the type `Path` has no JavaScript form"),
            ("pub fn odd(&self) -> Result<f64> {}", "an op has to return a tensor"),
            ("pub fn odd(&mut self) -> Result<Tensor> {}", "an op cannot take"),
        ] {
            let error = format!("{:#}", bind(&format!("impl Tensor {{ {op} }}")).unwrap_err());
            assert!(error.starts_with(&format!("cannot bind Tensor::odd: {cause}")), "{error}");
        }
    }
}

//! Reads the op list from the engine's source.

use anyhow::{Context, Result, anyhow, bail, ensure};
use quote::ToTokens;
use syn::{Attribute, FnArg, GenericArgument, ImplItem, Item, PathArguments, Visibility, parse::ParseStream};

use crate::model::{Api, Choice, LEAVES, Member, Op, Options, Receiver, Signature, Type};

/// The ops that take host data. `web/src/device.ts` binds them, as `tensor` and `fromBytes`.
const TAKE_HOST_DATA: [&str; 3] = ["tensor", "from_slice", "from_bytes"];

/// Every public function of `Tensor` and `Device` among `items`, with the types that they use. Those
/// from the item `first_extra` on are extra.
pub fn api(items: &[Item], first_extra: usize) -> Result<Api> {
    let mut parser = Parser { items, api: Api { ops: Vec::new(), options: Vec::new(), choices: Vec::new() } };
    for (position, item) in items.iter().enumerate() {
        let Item::Impl(block) = item else { continue };
        let owner = text(&block.self_ty);
        if block.trait_.is_some() || !matches!(&*owner, "Tensor" | "Device") {
            continue;
        }
        for member in &block.items {
            match member {
                ImplItem::Fn(op) if is_public(&op.vis) && !TAKE_HOST_DATA.contains(&&*text(&op.sig.ident)) => {
                    let parsed = parser.op(&owner, op, position >= first_extra);
                    parser.api.ops.push(parsed.with_context(|| format!("cannot bind {owner}::{}", op.sig.ident))?);
                }
                ImplItem::Macro(call) => bail!("cannot see the ops that {}! may define", text(&call.mac.path)),
                _ => {}
            }
        }
    }
    parser.api.ops.sort_by(|a, b| (a.is_extra, &a.signature).cmp(&(b.is_extra, &b.signature)));
    Ok(parser.api)
}

/// The enum `ErrorKind`.
pub fn error_kind(items: &[Item]) -> Result<Choice> {
    let Some(Item::Enum(item)) = declaration(items, "ErrorKind") else { bail!("there is no enum ErrorKind") };
    choice(item)
}

/// The counters that the `stats!` macro declares.
pub fn stats(items: &[Item]) -> Result<Vec<Member>> {
    let call = items.iter().find_map(|item| match item {
        Item::Macro(item) if item.mac.path.is_ident("stats") => Some(&item.mac),
        _ => None,
    });
    let counter = |input: ParseStream<'_>| {
        let attributes = input.call(Attribute::parse_outer)?;
        Ok(member(&input.parse()?, &attributes))
    };
    let counters = |input: ParseStream<'_>| {
        syn::punctuated::Punctuated::<_, syn::Token![,]>::parse_terminated_with(input, counter)
    };
    Ok(call.context("there is no call of stats!")?.parse_body_with(counters)?.into_iter().collect())
}

struct Parser<'a> {
    items: &'a [Item],
    api: Api,
}

impl Parser<'_> {
    fn op(&mut self, owner: &str, op: &syn::ImplItemFn, is_extra: bool) -> Result<Op> {
        let (mut receiver, mut parameters, mut parameter_names) = (Receiver::None, Vec::new(), Vec::new());
        for input in &op.sig.inputs {
            match input {
                FnArg::Receiver(own) => {
                    receiver = match (owner, &own.kind) {
                        ("Tensor", syn::ReceiverKind::Value) => Receiver::OwnedTensor,
                        ("Tensor", syn::ReceiverKind::Reference(_, _, None)) => Receiver::Tensor,
                        ("Device", syn::ReceiverKind::Reference(_, _, None)) => Receiver::Device,
                        _ => bail!("an op cannot take `{}`", text(own)),
                    }
                }
                FnArg::Typed(input) => {
                    let syn::Pat::Ident(name) = &*input.pat else { bail!("`{}` needs a name", text(&input.pat)) };
                    parameter_names.push(text(&name.ident));
                    parameters.push(self.ty(&input.ty)?);
                }
            }
        }
        ensure!(owner == "Tensor" || receiver == Receiver::Device, "an op of Device has to take `&self`");
        let syn::ReturnType::Type(_, returned) = &op.sig.output else { bail!("an op has to return tensors") };
        let awaited = bound(returned, "Future");
        let output = self.output(awaited.unwrap_or(returned))?;
        let is_async = awaited.is_some() || op.sig.asyncness.is_some();
        let Member { name, docs } = member(&op.sig.ident, &op.attrs);
        Ok(Op {
            name,
            docs,
            signature: Signature { receiver, parameters, output, is_async },
            parameter_names,
            is_extra,
        })
    }

    fn output(&mut self, returned: &syn::Type) -> Result<Type> {
        let output = self.ty(argument(returned, "Result").context("an op has to return a Result")?)?;
        let is_tensors = match &output {
            Type::Vec(item) | Type::Array(item, _) => item.is("Tensor"),
            Type::Tuple(items) => items.iter().all(|item| item.is("Tensor")),
            single => single.is("Tensor"),
        };
        ensure!(is_tensors, "an op has to return a tensor, or a Vec, array or tuple of them");
        Ok(output)
    }

    fn ty(&mut self, ty: &syn::Type) -> Result<Type> {
        if let Some(target) = bound(ty, "Into").or_else(|| bound(ty, "TryInto")) {
            return self.ty(target);
        }
        let mut boxed = |ty: &syn::Type| self.ty(ty).map(Box::new);
        Ok(match (ty, argument(ty, "Option"), argument(ty, "Vec")) {
            (_, Some(item), _) => Type::Option(boxed(item)?),
            (_, _, Some(item)) => Type::Vec(boxed(item)?),
            (syn::Type::Reference(reference), ..) => Type::Reference(boxed(&reference.elem)?),
            (syn::Type::Slice(slice), ..) => Type::Slice(boxed(&slice.elem)?),
            (syn::Type::Array(array), ..) => {
                let len = text(&array.len).parse().with_context(|| format!("`{}` needs a literal length", text(ty)))?;
                Type::Array(boxed(&array.elem)?, len)
            }
            (syn::Type::Tuple(tuple), ..) => {
                Type::Tuple(tuple.elems.iter().map(|item| self.ty(item)).collect::<Result<_>>()?)
            }
            _ => self.named(text(ty))?,
        })
    }

    /// A leaf, or a struct or enum that is declared beside the ops, which joins the API.
    fn named(&mut self, name: String) -> Result<Type> {
        let name = if name == "Self" { "Tensor".to_owned() } else { name };
        if let Some(leaf) = LEAVES.iter().find(|leaf| leaf.rust == name) {
            return Ok(Type::Leaf(leaf));
        }
        match declaration(self.items, &name) {
            Some(Item::Struct(item)) => {
                if self.api.options.iter().all(|known| known.name != name) {
                    let options = self.options(item)?;
                    self.api.options.push(options);
                }
                Ok(Type::Options(name))
            }
            Some(Item::Enum(item)) => {
                if self.api.choices.iter().all(|known| known.name != name) {
                    self.api.choices.push(choice(item)?);
                }
                Ok(Type::Choice(name))
            }
            _ => Err(anyhow!("the type `{name}` has no JavaScript form; see docs/bindings.md")),
        }
    }

    fn options(&mut self, item: &syn::ItemStruct) -> Result<Options> {
        let Member { name, docs } = member(&item.ident, &item.attrs);
        let field = |field: &syn::Field| {
            let ident = field.ident.as_ref().filter(|_| is_public(&field.vis));
            let ident = ident.with_context(|| format!("the fields of {name} have to be named and public"))?;
            Ok((member(ident, &field.attrs), self.ty(&field.ty)?))
        };
        let fields = item.fields.iter().map(field).collect::<Result<_>>()?;
        Ok(Options { name, docs, fields })
    }
}

fn choice(item: &syn::ItemEnum) -> Result<Choice> {
    let Member { name, docs } = member(&item.ident, &item.attrs);
    ensure!(item.variants.iter().all(|variant| variant.fields.is_empty()), "the variants of {name} cannot have fields");
    let is_default =
        |variant: &syn::Variant| variant.attrs.iter().any(|attribute| attribute.path().is_ident("default"));
    let variants = item.variants.iter().map(|variant| member(&variant.ident, &variant.attrs)).collect();
    Ok(Choice { name, docs, variants, default: item.variants.iter().position(is_default) })
}

fn declaration<'a>(items: &'a [Item], name: &str) -> Option<&'a Item> {
    items.iter().find(|item| match item {
        Item::Struct(item) => item.ident == name && is_public(&item.vis),
        Item::Enum(item) => item.ident == name && is_public(&item.vis),
        _ => false,
    })
}

fn member(ident: &syn::Ident, attributes: &[Attribute]) -> Member {
    let line = |attribute: &Attribute| {
        let pair = attribute.meta.require_name_value().ok().filter(|pair| pair.path.is_ident("doc"))?;
        let line = syn::parse2::<syn::LitStr>(pair.value.to_token_stream()).ok()?.value();
        Some(line.strip_prefix(' ').unwrap_or(&line).to_owned())
    };
    Member { name: text(ident), docs: attributes.iter().filter_map(line).collect::<Vec<_>>().join("\n") }
}

/// The `T` of `name<T>`.
fn argument<'a>(ty: &'a syn::Type, name: &str) -> Option<&'a syn::Type> {
    let syn::Type::Path(path) = ty else { return None };
    first_argument(&path.path, name)
}

/// The `T` of `impl name<T>` or `impl name<Output = T>`.
fn bound<'a>(ty: &'a syn::Type, name: &str) -> Option<&'a syn::Type> {
    let syn::Type::ImplTrait(opaque) = ty else { return None };
    opaque.bounds.iter().find_map(|bound| match bound {
        syn::TypeParamBound::Trait(bound) => first_argument(&bound.path, name),
        _ => None,
    })
}

fn first_argument<'a>(path: &'a syn::Path, name: &str) -> Option<&'a syn::Type> {
    let segment = path.segments.last().filter(|segment| segment.ident == name)?;
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    match arguments.args.first()? {
        GenericArgument::Type(ty) | GenericArgument::AssocType(syn::AssocType { ty, .. }) => Some(ty),
        _ => None,
    }
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn text(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string()
}

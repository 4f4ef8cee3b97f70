//! Ops whose scalar body is the user's closure, as in MLIR's `linalg.generic`.
//!
//! There is no second expression language. Indexing [`maps`] turn the inputs into views over the
//! iteration space, and the [`body`] applies ordinary ops to those. So it runs on every backend,
//! fuses and has a gradient. A [`combiner`] reduces or scans the results.

mod body;
mod combiner;
mod maps;
mod product;

use std::cell::OnceCell;

use self::{
    body::{Body, Function},
    combiner::Combiner,
    maps::Space,
};
use crate::{
    Axes, Result, Tensor, Tree,
    autodiff::{leaves, refilled},
    error::ensure,
    graph::Func,
    layout::Shape,
};

/// The options of [`scan`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Scan {
    /// Leaves each element out of its own result, so that the first result is the initial value.
    pub exclusive: bool,
    /// Runs from the end of the axis to its start.
    pub reverse: bool,
}

/// Applies `body` to the matching elements of `inputs`, which broadcast.
///
/// The body is written for one element, with elementwise ops. It may capture tensors of one element,
/// and tables that it indexes. It is called more than once, and has to do the same each time.
///
/// ```
/// # use wefter_engine::{Device, map};
/// let x = Device::cpu().tensor([-2f32, 3.0])?;
/// let y = map(&x, |x| x.lt(0)?.where_cond(x.neg()?, x.square()?))?;
/// assert_eq!(y.to_string(), "[2.0, 9.0]\nfloat32 [2]");
/// # Ok::<(), wefter_engine::Error>(())
/// ```
pub fn map<T: Tree, Out: Tree>(inputs: &T, body: impl Fn(&T) -> Result<Out>) -> Result<Out> {
    let form = OnceCell::new();
    let results = apply("map", &broadcast("map", leaves(inputs))?, &on_lists(inputs, &form, body))?;
    Ok(refilled(traced(&form), &results))
}

/// [`map`] over the elements that affine indexing maps pick: one list of indices for each input,
/// and one of iterators for the results.
///
/// ```
/// # use wefter_engine::{Device, generic};
/// let x = Device::cpu().tensor([1f32, 4.0, 9.0])?;
/// let steps = generic("[i + 1], [i] -> [i]", &[x.clone(), x], |[next, x]| next.sub(x))?;
/// assert_eq!(steps.to_string(), "[3.0, 5.0]\nfloat32 [2]");
/// # Ok::<(), wefter_engine::Error>(())
/// ```
pub fn generic<T: Tree, Out: Tree>(maps: &str, inputs: &T, body: impl Fn(&T) -> Result<Out>) -> Result<Out> {
    let form = OnceCell::new();
    let results =
        apply("generic", &Space::new(maps, &leaves(inputs))?.all_parallel()?, &on_lists(inputs, &form, body))?;
    Ok(refilled(traced(&form), &results))
}

/// [`generic`] with reduction iterators, which are those that the results do not list. Along them,
/// the results of `body` are combined as by [`reduce`].
///
/// ```
/// # use wefter_engine::{Device, generic_reduce};
/// let roads = Device::cpu().tensor([[0f32, 9.0, 1.0], [9.0, 0.0, 2.0], [1.0, 2.0, 0.0]])?;
/// let maps = "[i, k], [k, j] -> [i, j]";
/// let shortest = generic_reduce(maps, &[roads.clone(), roads], |[a, b]| a.add(b), None, |a, b| a.minimum(b))?;
/// assert_eq!(shortest.select(0, 0)?.to_string(), "[0.0, 3.0, 1.0]\nfloat32 [3]");
/// # Ok::<(), wefter_engine::Error>(())
/// ```
pub fn generic_reduce<T: Tree, Out: Tree>(
    maps: &str,
    inputs: &T,
    body: impl Fn(&T) -> Result<Out>,
    initial: Option<&Out>,
    combine: impl Fn(&Out, &Out) -> Result<Out>,
) -> Result<Out> {
    let (space, form) = (Space::new(maps, &leaves(inputs))?, OnceCell::new());
    let combine = |both: &[Tensor]| on_halves(traced(&form), &combine)(both);
    let results = contract(&space, &on_lists(inputs, &form, body), initial.map(leaves), &combine)?;
    Ok(refilled(traced(&form), &results))
}

/// Combines the elements of `inputs`, which broadcast, along `axes`, after `initial` if there is one.
///
/// `combine` is a body as for [`map`]. It has to be associative, and need not commute: its first
/// argument always stands for earlier elements than its second.
///
/// ```
/// # use wefter_engine::{Device, reduce};
/// let x = Device::cpu().tensor([12, 18, 27])?;
/// assert_eq!(reduce(&x, 0, None, |a, b| a.gcd(b))?.to_string(), "3\nint32 []");
/// # Ok::<(), wefter_engine::Error>(())
/// ```
pub fn reduce<T: Tree>(
    inputs: &T,
    axes: impl Into<Axes>,
    initial: Option<&T>,
    combine: impl Fn(&T, &T) -> Result<T>,
) -> Result<T> {
    Ok(refilled(inputs, &reduce_lists(leaves(inputs), &axes.into(), initial.map(leaves), &on_halves(inputs, combine))?))
}

/// At each position of `axis`, the [`reduce`] of the elements up to it.
///
/// ```
/// # use wefter_engine::{Device, Scan, scan};
/// let x = Device::cpu().tensor([2, 1, 5, 3])?;
/// let records = scan(&x, 0, Scan::default(), None, |a, b| a.maximum(b))?;
/// assert_eq!(records.to_string(), "[2, 2, 5, 5]\nint32 [4]");
/// # Ok::<(), wefter_engine::Error>(())
/// ```
pub fn scan<T: Tree>(
    inputs: &T,
    axis: isize,
    options: Scan,
    initial: Option<&T>,
    combine: impl Fn(&T, &T) -> Result<T>,
) -> Result<T> {
    let (terms, combine) = (broadcast("scan", leaves(inputs))?, on_halves(inputs, combine));
    Ok(refilled(inputs, &Combiner::new("scan", &terms, initial.map(leaves), &combine)?.scan(&terms, axis, options)?))
}

/// `body` as a function of lists. Its first call leaves the form of its results in `form`.
fn on_lists<T: Tree, Out: Tree>(
    inputs: &T,
    form: &OnceCell<Out>,
    body: impl Fn(&T) -> Result<Out>,
) -> impl Fn(&[Tensor]) -> Result<Vec<Tensor>> {
    move |arguments| {
        let results = body(&refilled(inputs, arguments))?;
        form.get_or_init(|| results.clone());
        Ok(leaves(&results))
    }
}

/// `combine` as a function of one list, which holds both of its arguments.
fn on_halves<T: Tree>(form: &T, combine: impl Fn(&T, &T) -> Result<T>) -> impl Fn(&[Tensor]) -> Result<Vec<Tensor>> {
    move |both| {
        let (earlier, later) = both.split_at(both.len() / 2);
        Ok(leaves(&combine(&refilled(form, earlier), &refilled(form, later))?))
    }
}

fn traced<Out>(form: &OnceCell<Out>) -> &Out {
    form.get().expect("the body has been traced")
}

fn broadcast(op: &'static str, inputs: Vec<Tensor>) -> Result<Vec<Tensor>> {
    ensure!(!inputs.is_empty(), Argument, op, "there are no inputs");
    Tensor::broadcast(op, inputs)
}

fn apply(op: &'static str, views: &[Tensor], body: &Function<'_>) -> Result<Vec<Tensor>> {
    Body::new(op, views, body)?.call(views)
}

fn contract(
    space: &Space,
    body: &Function<'_>,
    initial: Option<Vec<Tensor>>,
    combine: &Function<'_>,
) -> Result<Vec<Tensor>> {
    const OP: &str = "generic";
    let body = Body::new(OP, &space.views, body)?;
    let is_watched = body.is_watched;
    let combiner = Combiner::new(OP, &body.results, initial, combine)?.watched(is_watched);
    if let (Some(factors), Some(&[Func::Add])) = (body.factors()?, combiner.primitives()?.as_deref())
        && let Some(product) = product::of(space, factors, body.results[0].dtype())?
    {
        return combiner.after_initial(vec![product]);
    }
    combiner.reduce(&body.call(&space.views)?, space.parallel)
}

fn reduce_lists(
    inputs: Vec<Tensor>,
    axes: &Axes,
    initial: Option<Vec<Tensor>>,
    combine: &Function<'_>,
) -> Result<Vec<Tensor>> {
    const OP: &str = "reduce";
    let inputs = broadcast(OP, inputs)?;
    let (reduced, mut kept) = (axes.resolve(OP, &inputs[0])?, inputs[0].layout.shape.clone());
    let order: Shape = (0..kept.len()).filter(|axis| !reduced.contains(axis)).chain(reduced.iter().copied()).collect();
    let terms = each(&inputs, &|x| Ok(x.view(x.layout.permute(&order))))?;
    let totals = Combiner::new(OP, &terms, initial, combine)?.reduce(&terms, kept.len() - reduced.len())?;
    reduced.iter().for_each(|&axis| kept[axis] = 1);
    if axes.keep { each(&totals, &|total| total.reshaped(&kept)) } else { Ok(totals) }
}

fn each(tensors: &[Tensor], function: &dyn Fn(&Tensor) -> Result<Tensor>) -> Result<Vec<Tensor>> {
    tensors.iter().map(function).collect()
}

//! Collections of tensors.

use std::collections::BTreeMap;

use crate::Tensor;

/// A tensor, or tensors nested in vectors, arrays, tuples, options and maps. A gradient has the form
/// of what it is taken for.
///
/// ```
/// # use wefter_engine::{Tensor, Tree};
/// #[derive(Clone)]
/// struct Affine {
///     weight: Tensor,
///     bias: Option<Tensor>,
/// }
///
/// impl Tree for Affine {
///     fn visit(&mut self, visit: &mut dyn FnMut(&mut Tensor)) {
///         self.weight.visit(visit);
///         self.bias.visit(visit);
///     }
/// }
/// ```
pub trait Tree: Clone {
    /// Calls `visit` on each tensor, always in the same order.
    fn visit(&mut self, visit: &mut dyn FnMut(&mut Tensor));
}

/// The tensors of `tree`, in order.
pub(crate) fn leaves(tree: &impl Tree) -> Vec<Tensor> {
    let mut leaves = Vec::new();
    tree.clone().visit(&mut |tensor| leaves.push(tensor.clone()));
    leaves
}

/// `tree` with `leaves` in the places of its own.
pub(crate) fn refilled<T: Tree>(tree: &T, leaves: &[Tensor]) -> T {
    let (mut tree, mut leaves) = (tree.clone(), leaves.iter());
    tree.visit(&mut |tensor| leaves.next().into_iter().for_each(|leaf| *tensor = leaf.clone()));
    tree
}

impl Tree for Tensor {
    fn visit(&mut self, visit: &mut dyn FnMut(&mut Tensor)) {
        visit(self);
    }
}

macro_rules! collections {
    ($([$($generics:tt)*] $collection:ty: $items:ident,)*) => {$(
        impl<T: Tree, $($generics)*> Tree for $collection {
            fn visit(&mut self, visit: &mut dyn FnMut(&mut Tensor)) {
                self.$items().for_each(|item| item.visit(visit));
            }
        }
    )*};
}

collections! {
    [] Option<T>: iter_mut,
    [] Vec<T>: iter_mut,
    [const N: usize] [T; N]: iter_mut,
    [K: Clone] BTreeMap<K, T>: values_mut,
}

macro_rules! tuples {
    ($(($($item:ident $position:tt),*))*) => {$(
        impl<$($item: Tree),*> Tree for ($($item,)*) {
            fn visit(&mut self, visit: &mut dyn FnMut(&mut Tensor)) {
                $(self.$position.visit(visit);)*
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

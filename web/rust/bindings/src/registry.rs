//! The values that JavaScript holds by number.

use std::{cell::RefCell, thread::LocalKey};

use slab::Slab;
use wefter_engine::{DType, Device, Tensor};

/// A type whose values JavaScript holds. Each access is over before other code runs, so a callback
/// may call the module again.
pub trait Held: Clone + 'static {
    fn table() -> &'static LocalKey<RefCell<Slab<Self>>>;

    /// Hands the value to JavaScript.
    fn hold(self) -> usize {
        Self::table().with_borrow_mut(|table| table.insert(self))
    }

    fn held(handle: usize) -> Self {
        Self::table().with_borrow(|table| table[handle].clone())
    }

    /// Takes the value back. Its number will be given out again.
    fn release(handle: usize) -> Self {
        Self::table().with_borrow_mut(|table| table.remove(handle))
    }

    /// The number of an equal value, which is added if there is none.
    fn intern(self) -> usize
    where
        Self: PartialEq,
    {
        let known = Self::table().with_borrow(|table| table.iter().find(|(_, held)| **held == self).map(|(at, _)| at));
        known.unwrap_or_else(|| self.hold())
    }
}

macro_rules! held {
    ($($type:ty),*) => {$(
        impl Held for $type {
            fn table() -> &'static LocalKey<RefCell<Slab<Self>>> {
                thread_local!(static TABLE: RefCell<Slab<$type>> = const { RefCell::new(Slab::new()) });
                &TABLE
            }
        }
    )*};
}

held!(Tensor, Device, DType);

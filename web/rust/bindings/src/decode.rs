//! Reads an op's arguments from the numbers that `web/src/encode.ts` wrote. Each decoder here has
//! its encoder there.

use wefter_engine::{Axes, DType, Device, Operand, Scalar, Span, Tensor};

use crate::registry::Held;

pub struct Words<'a>(pub std::slice::Iter<'a, f64>);

pub trait Decode {
    fn decode(words: &mut Words<'_>) -> Self;
}

impl Words<'_> {
    pub fn take<T: Decode>(&mut self) -> T {
        T::decode(self)
    }

    /// Sets the field of an options struct, if JavaScript gave it.
    pub fn replace<T: Decode>(&mut self, field: &mut T) {
        if let Some(value) = self.take() {
            *field = value;
        }
    }
}

macro_rules! decoders {
    ($($type:ty => |$words:ident| $value:expr;)*) => {$(
        impl Decode for $type {
            fn decode($words: &mut Words<'_>) -> Self {
                $value
            }
        }
    )*};
}

decoders! {
    f64 => |words| *words.0.next().expect("the encoder writes every word");
    isize => |words| words.take::<f64>() as _;
    usize => |words| words.take::<f64>() as _;
    i32 => |words| words.take::<f64>() as _;
    u32 => |words| words.take::<f64>() as _;
    bool => |words| words.take::<f64>() != 0.0;
    char => |words| Self::from_u32(words.take()).unwrap_or(Self::REPLACEMENT_CHARACTER);
    String => |words| (0..words.take::<usize>()).map(|_| words.take::<char>()).collect();
    Tensor => |words| Self::held(words.take());
    Device => |words| Self::held(words.take());
    DType => |words| Self::held(words.take());
    Operand => |words| if words.take() { Self::Tensor(words.take()) } else { Self::Scalar(words.take()) };
    Scalar => |words| match words.take::<usize>() {
        0 => Self::Float(words.take()),
        1 => Self::Bool(words.take()),
        3 => Self::Complex(words.take(), words.take()),
        _ => Self::Int(i128::from(words.take::<f64>() as i64) << 32 | i128::from(words.take::<u32>())),
    };
    Axes => |words| words.take::<Option<Vec<isize>>>().map_or(Self::from(..), |axes| axes[..].into());
    // A bound beyond an isize saturates, which is past the end of any axis.
    Span => |words| Self { start: words.take(), end: words.take(), step: words.take() };
}

impl<T: Decode> Decode for Option<T> {
    fn decode(words: &mut Words<'_>) -> Self {
        words.take::<bool>().then(|| words.take())
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn decode(words: &mut Words<'_>) -> Self {
        (0..words.take::<usize>()).map(|_| words.take()).collect()
    }
}

impl<T: Decode, const N: usize> Decode for [T; N] {
    fn decode(words: &mut Words<'_>) -> Self {
        std::array::from_fn(|_| words.take())
    }
}

impl<A: Decode, B: Decode> Decode for (A, B) {
    fn decode(words: &mut Words<'_>) -> Self {
        (words.take(), words.take())
    }
}

impl<A: Decode, B: Decode, C: Decode> Decode for (A, B, C) {
    fn decode(words: &mut Words<'_>) -> Self {
        (words.take(), words.take(), words.take())
    }
}

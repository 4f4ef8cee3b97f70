//! The ops on tensors of MLIR's other dialects, against NumPy. `tests/oracle/mlir.py` makes the fixture.

use wefter::{
    Accumulator,
    DType::{F32, I8},
    Result,
    cases::Tolerance,
    prelude::*,
    reduce,
};

use super::{Fixture, fixture, rows};
use crate::support::{CORE, assert_all_pass};

struct Operands<'a>(&'a Device, [&'a Tensor; 13], Accumulator);

impl<'a> Operands<'a> {
    fn new(device: &'a Device, fixture: &'a Fixture, _: &str) -> Result<Self> {
        let names = ["x", "y", "z", "i", "j", "u", "v", "a", "b", "init", "base", "mask", "index"];
        let onto = Accumulator { dtype: None, initial: Some(fixture["init"].clone()) };
        Ok(Self(device, names.map(|name| &fixture[name]), onto))
    }
}

rows! {
    Operands(device, [x, y, z, i, j, u, v, a, b, init, base, mask, index], onto) = Operands;

    "arith.addf" => x.add(y);
    "arith.addi" => i.add(j);
    "arith.andi" => i.bitwise_and(j);
    "arith.ceildivsi" => i.ceil_divide(j);
    "arith.cmpf" => x.ge(y)?.logical_not();
    "arith.cmpi" => i.le(j);
    "arith.constant" => device.tensor([[1, 2], [3, 4]]);
    "arith.divf" => x.div(y);
    "arith.divsi" => i.div(j);
    "arith.divui" => u.div(v);
    "arith.floordivsi" => i.floor_divide(j);
    "arith.maxf" => x.maximum(y);
    "arith.maxsi" => i.maximum(j);
    "arith.maxui" => u.maximum(v);
    "arith.minf" => x.minimum(y);
    "arith.minsi" => i.minimum(j);
    "arith.minui" => u.minimum(v);
    "arith.mulf" => x.mul(y);
    "arith.muli" => i.mul(j);
    "arith.negf" => x.neg();
    "arith.ori" => i.bitwise_or(j);
    "arith.remf" => x.fmod(y);
    "arith.remsi" => i.fmod(j);
    "arith.remui" => u.fmod(v);
    "arith.shli" => i.left_shift(3);
    "arith.shrsi" => i.right_shift(3);
    "arith.shrui" => u.right_shift(3);
    "arith.subi" => i.sub(j);
    "arith.xori" => i.bitwise_xor(j);
    "bufferization.clone" => Ok(x.clone());
    "math.absf" => x.abs();
    "math.absi" => i.abs();
    "math.atan" => x.atan();
    "math.atan2" => x.atan2(y);
    "math.ceil" => x.ceil();
    "math.copysign" => x.copysign(y);
    "math.cos" => x.cos();
    "math.ctlz" => i.count_leading_zeros();
    "math.ctpop" => i.bitwise_count();
    "math.cttz" => i.count_trailing_zeros();
    "math.exp" => x.exp();
    "math.exp2" => x.exp2();
    "math.expm1" => x.expm1();
    "math.floor" => x.floor();
    "math.fma" => x.fma(y, z);
    "math.fpowi" => x.pow(j.to_dtype(x.dtype())?);
    "math.ipowi" => i.pow(3);
    "math.log" => x.ln();
    "math.log10" => x.log10();
    "math.log1p" => x.log1p();
    "math.log2" => x.log2();
    "math.powf" => x.pow(y);
    "math.round" => x.round_half_away();
    "math.roundeven" => x.round();
    "math.rsqrt" => x.rsqrt();
    "math.sqrt" => x.sqrt();
    "math.tan" => x.tan();
    "math.tanh" => x.tanh();
    "memref.alloc" => device.zeros(&[2, 3], F32);
    "memref.copy" => y.clone().assign(&[], x);
    "memref.tensor_store" => y.clone().assign(&[], x);
    "tensor.collapse_shape" => a.reshape(&[12]);
    "tensor.dim" => device.tensor(a.shape()[1] as i32);
    "tensor.empty" => device.zeros(&[2, 3], F32);
    "tensor.expand_shape" => a.reshape(&[3, 2, 2]);
    "tensor.extract" => a.select(0, 2)?.select(0, 1);
    "tensor.from_elements" => Tensor::stack(&[&x.select(0, 5)?, &y.select(0, 1)?], 0);
    "tensor.insert" => a.clone().assign(&[(2..3).into(), (1..2).into()], 7);
    "tensor.pack" => a.pack_tiles(&[1, 0], &[3, 2], 0)?.permute(&[1, 0, 2, 3]);
    "tensor.rank" => device.tensor(a.rank() as i32);
    "tensor.splat" => device.full(&[2, 3], 1.5, F32);
    "tensor.unpack" => a.unpack_tiles(&[0], &[10]);
    "vector.bitcast" => i.bitcast(I8);
    "vector.broadcast" => x.broadcast_to(&[2, 8]);
    "vector.compressstore" => base.clone().slice_update(0, 3, &x.compact(mask, base.narrow(0, 3, 8)?)?);
    "vector.contract" => Tensor::contract("ik,jk->ij", &[a, b], onto);
    "vector.contract <maxf>" => a.unsqueeze(1)?.mul(b)?.max(-1)?.maximum(init);
    "vector.extract_strided_slice" => a.slice(0, 1..3)?.slice(1, 2..4);
    "vector.flat_transpose" => x.reshape(&[4, 2])?.t()?.flatten();
    "vector.fma" => x.fma(y, z);
    "vector.gather" => mask.where_cond(base.index_select(0, &mask.where_cond(index, 0)?)?, x);
    "vector.matrix_multiply" => Tensor::einsum("km,nk->nm", &[&y.reshape(&[4, 2])?, &z.reshape(&[2, 4])?])?.flatten();
    "vector.multi_reduction" => a.sum([1])?.add(init.select(1, 0)?);
    "vector.outerproduct" => Tensor::einsum("i,j->ij", &[x, y])?.add(z);
    "vector.reduction" => j.prod(..);
    "vector.reduction <xor>" => reduce(i, .., None, |a, b| a.bitwise_xor(b));
    "vector.scatter" => base.pad(&[[0, 1]], 0)?.index_put(0, &mask.where_cond(index, -1)?, x)?.slice(0, ..-1);
    "vector.shuffle" => Tensor::concat(&[x, y], 0)?.index_select(0, &device.tensor([9, 0, 15])?);
    "vector.splat" => device.full(&[2, 3], 1.5, F32);
    "vector.transpose" => a.permute(&[1, 0]);
}

#[test]
fn every_op_matches_numpy() {
    // The others are single ops, which the op table runs on the GPU.
    for (device, prefix) in [(&Device::cpu(), ""), (&*CORE, "vector.")] {
        let fixture = fixture(device, "mlir");
        let rows = ROWS.iter().filter(|row| row.name.starts_with(prefix));
        assert_all_pass(rows.map(|row| row.check(device, &fixture, Tolerance::Absolute)));
    }
}

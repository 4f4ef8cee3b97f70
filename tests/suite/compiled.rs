//! `compile`.

use std::cell::{Cell, RefCell};

use wefter::{ErrorKind, prelude::*};

use crate::support::{assert_fails, count, on_both};

#[test]
fn a_function_runs_once_for_each_signature() {
    on_both(|device| {
        let runs = Cell::new(0);
        let double = compile(|x| {
            runs.set(runs.get() + 1);
            Ok(vec![x[0].add(&x[1])?.t()?])
        });
        for round in 0..5 {
            let x = device.tensor([[round, 1], [2, 3]])?;
            assert_eq!(double.call([x.clone(), x.t()?])?[0].to_vec::<i32>()?, [2 * round, 3, 3, 6]);
        }
        assert_eq!(runs.get(), 1);
        let empty = device.zeros(&[0, 3], DType::I32)?;
        assert_eq!(double.call([empty.clone(), empty])?[0].shape(), [3, 0]);
        assert_eq!(runs.get(), 2);
        Ok(())
    });
}

#[test]
fn results_may_be_arguments_constants_and_repeats() {
    on_both(|device| {
        let constant = device.tensor([7])?;
        let function = compile(|x| {
            let y = x[0].neg()?;
            Ok(vec![x[0].clone(), constant.add(1)?, y.clone(), y])
        });
        for value in 1..3 {
            let mut results = function.call([device.tensor([value, value])?, device.tensor(true)?])?;
            let changed = results.remove(3).assign(&[(..1).into()], 0)?;
            let values: Vec<_> =
                [&changed].into_iter().chain(&results).map(|x| x.to_vec::<i32>()).collect::<Result<_, _>>()?;
            assert_eq!(values, [vec![0, -value], vec![value, value], vec![8], vec![-value, -value]]);
        }
        Ok(())
    });
}

#[test]
fn a_consumed_argument_is_updated_in_place_and_a_kept_one_is_not() {
    on_both(|device| {
        let write = compile(|x| Ok(vec![x[0].clone().slice_update(0, &x[1], &x[1].add(10)?)?]));
        let mut cache = device.zeros(&[4], DType::I32)?;
        for position in 0..3 {
            cache = write.call([cache, device.tensor([position])?])?.remove(0);
        }
        assert_eq!(device.stats().copies, 0);
        let next = write.call([cache.clone(), device.tensor([3])?])?.remove(0);
        assert_eq!((cache.to_vec::<i32>()?, next.to_vec::<i32>()?), (vec![10, 11, 12, 0], vec![10, 11, 12, 13]));
        Ok(())
    });
}

#[test]
fn captured_work_is_done_once_and_keeps_its_value() {
    on_both(|device| {
        let weight = RefCell::new(device.tensor([[1f32; 12]; 12])?);
        let function = compile(|x| Ok(vec![x[0].matmul(&weight.borrow().matmul(&weight.borrow())?)?]));
        let x = device.tensor([1f32; 12])?;
        function.call([x.clone()])?;
        weight.replace(weight.replace(x.clone()).assign(&[(..1).into()], 0)?.eval()?);
        assert_eq!(count(device, |stats| stats.dispatches, || function.call([x.clone()])), 1);
        assert_eq!(function.call([x])?[0].to_vec::<f32>()?, [144.0; 12]);
        Ok(())
    });
}

#[test]
fn compiled_functions_nest() {
    on_both(|device| {
        let inner = compile(|x| Ok(vec![x[0].mul(3)?]));
        let outer = compile(|x| inner.call([x[0].add(1)?]));
        assert_eq!(outer.call([device.tensor([1])?])?[0].item::<i32>()?, 6);
        Ok(())
    });
}

#[test]
fn an_argument_has_no_value_while_it_is_recorded() {
    on_both(|device| {
        let leaked = RefCell::new(None);
        let peek = compile(|x| {
            leaked.replace(Some(x[0].clone()));
            x[0].add(1)?.item::<i32>().map(|_| Vec::new())
        });
        assert_fails(
            peek.call([device.tensor([1])?]),
            ErrorKind::Argument,
            "read: this tensor depends on an argument that compile is recording",
        );
        let other = compile(|x| Ok(vec![x[0].add(leaked.take().unwrap())?]));
        assert_fails(other.call([device.tensor([1])?]), ErrorKind::Argument, "a tensor from another recording");
        Ok(())
    });
}

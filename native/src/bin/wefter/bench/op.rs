//! Times one of the engine's cases.

use serde_json::{Value, json};
use wefter::{
    cases::{Bench, Fill, Input, Pace, Work},
    prelude::*,
};

use super::{
    Case, Untimed,
    timing::{Measurement, measure, timed},
};

const BATCH_LIMIT: u32 = 1 << 14;

impl Case for Bench {
    fn name(&self) -> String {
        self.name()
    }

    fn work(&self) -> Work {
        self.work
    }

    fn describe(&self) -> Value {
        let input = |Input { shape, dtype, fill, scale }: &Input| {
            let below = if let Fill::Whole(_, end) = fill { Some(end) } else { None };
            json!({ "shape": shape, "dtype": dtype.to_string(), "scale": scale, "below": below })
        };
        let pace = format!("{:?}", self.pace).to_lowercase();
        json!({ "op": self.op, "pace": pace, "inputs": self.inputs.iter().map(input).collect::<Value>() })
    }

    fn measure(&self, device: &Device) -> Result<Measurement, Untimed> {
        let on_host = self.operands()?;
        let mut operands: Vec<Tensor> = on_host.iter().map(|x| x.to_device(device)).collect::<Result<_, _>>()?;
        let (result, first) = timed(device, || self.call(&mut operands))?;
        if device.adapter().is_some() {
            pollster::block_on(self.verify(&on_host, &result)).map_err(Untimed::Failed)?;
        }
        drop((on_host, result));
        Ok(measure(device, first, BATCH_LIMIT, || {
            let result = self.call(&mut operands)?;
            if self.pace == Pace::Read { result.to_bytes().map(drop) } else { Ok(()) }
        })?)
    }
}
